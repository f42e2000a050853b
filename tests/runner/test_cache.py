"""A cached answer is reused when nothing has changed, and only then."""

import pandas as pd
import pytest

SCALED = """
import pathlib
class Scaled(Exact):
    def __init__(self, extra=0.0, file=""):
        self.extra, self.file = extra, file
    def predict(self, bulk):
        from helpers.numbers import OFFSET
        weight = float((pathlib.Path(__file__).parent / "weight.txt").read_text())
        return super().predict(bulk) + OFFSET + weight + self.extra
"""


def error_of(tmp_path, method):
    return pd.read_parquet(tmp_path / "run/leaderboard.parquet").set_index("method")["rmse"][method]


def test_editing_a_helper_module_or_a_file_that_is_read_reruns_the_job(toy, write, run, tmp_path):
    plugin = toy(SCALED)
    write("helpers/__init__.py", "")
    for offset, weight, cached in [
        (0.1, 0.1, False),
        (0.1, 0.1, True),
        (0.2, 0.1, False),
        (0.2, 0.3, False),
    ]:
        write("helpers/numbers.py", f"OFFSET = {offset}")
        write("weight.txt", str(weight))
        assert run(plugin).loc["scaled", "cached"] == cached
        assert error_of(tmp_path, "scaled") == pytest.approx(offset + weight)


def test_data_settings_named_files_and_seeds_are_in_the_key(toy, write, run):
    plugin, named = toy(SCALED), write("named.txt", "a")
    write("helpers/numbers.py", "OFFSET = 0")
    write("weight.txt", "0")
    method = f"scaled[extra=0.1,file={named}]"
    run(plugin, methods=[method])
    jobs = run(plugin, methods=["scaled[extra=0.2]", method], seeds=2)
    assert not jobs.loc["scaled[extra=0.2]", "cached"].any()
    assert jobs.loc[method].set_index("seed")["cached"].to_dict() == {0: True, 1: False}
    write("named.txt", "b")
    assert not run(plugin, methods=[method]).loc[method, "cached"]


def test_changed_data_under_the_same_name_is_run_again(toy, write, run, tmp_path):
    source = """
        import pathlib
        SHIFT = pathlib.Path(__file__).with_name("shift.txt")
        @hookimpl
        def deconarena_datasets():
            load = lambda study: cohort(study, shift=float(SHIFT.read_text()))
            return [Dataset(study, "fractions", partial(load, study)) for study in STUDIES]
    """
    plugin = toy(source)
    for shift in (1, 5):
        write("shift.txt", str(shift))
        run(plugin)
        assert error_of(tmp_path, "exact") == pytest.approx(shift / 100)


def test_a_failure_or_a_damaged_prediction_is_never_reused(toy, run, tmp_path):
    plugin = toy(f"""
        import os
        class Flaky(Exact):
            def fit(self, train):
                super().fit(train)
                assert os.path.exists("{tmp_path}/mended")
    """)
    first = run(plugin)
    assert first.loc["flaky", "status"] == "error"
    (tmp_path / "mended").touch()
    stored = tmp_path / f"run/predictions/{first.loc['exact', 'key']}.safetensors"
    stored.write_bytes(stored.read_bytes()[:-10])
    again = run(plugin)
    assert (again["status"] == "ok").all()
    assert again.loc[["flaky", "exact", "random"], "cached"].tolist() == [False, False, True]


def test_a_new_metric_reruns_no_method(toy, write, run, tmp_path):
    import deconarena

    plugin = toy()
    run(plugin)
    metric = write(
        "metric.py",
        """
        from deconarena import Metric, hookimpl, per_target
        @hookimpl
        def deconarena_metrics():
            worst = per_target(lambda truth, predicted: abs(truth - predicted).max())
            return [Metric("worst", "fractions", worst, best="low")]
        """,
    )
    board = deconarena.run("toy", plugins=[plugin, metric], out=tmp_path / "run")
    assert pd.read_parquet(tmp_path / "run/jobs.parquet")["cached"].all()
    assert board.set_index("method")["worst"]["exact"] == pytest.approx(0)
    assert board.set_index("method")["worst"]["random"] > 0.1
