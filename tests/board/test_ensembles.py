import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import deconarena
from deconarena.contract.combining import Blend
from deconarena.runner.folder import RunFolder

#: `Over` and `Under` cancel at weights 1:2. `Lucky` is right on the test cohort alone.
MEMBERS = """
class Over(Exact):
    by = 0.1
    def predict(self, bulk):
        return super().predict(bulk) + self.by
class Under(Over):
    by = -0.05
class Lucky(Exact):
    def predict(self, bulk):
        return super().predict(bulk) + (0 if len(bulk.samples) == 20 else 0.5)
@hookimpl
def deconarena_datasets():
    return [Dataset(s, "fractions", partial(cohort, s, 20 if s == "one" else 12)) for s in STUDIES]
"""


@given(st.integers(1, 10), st.integers(0, 99))
def test_means_and_medians_match_numpy(count, seed):
    arrays = np.random.default_rng(seed).random((count, 4, 3)).round(1)
    values = dict(zip("abcdefghij", arrays, strict=False))
    for rule, expected in (("mean", np.mean), ("median", np.median)):
        np.testing.assert_allclose(Blend(tuple(values), rule).of(values), expected(arrays, axis=0))


def test_the_ensemble_is_chosen_on_validation_joins_the_board_and_predicts(toy, tmp_path):
    options = {"plugins": [toy(MEMBERS)]}
    run = tmp_path / "run"
    deconarena.run("toy", methods=["over", "under", "lucky"], out=run, **options)
    table = deconarena.ensemble(run, **options)
    pd.testing.assert_frame_equal(table, pd.read_parquet(run / "ensembles.parquet"))
    assert table.query("rule == 'mean'")["size"].value_counts().to_dict() == {1: 3, 2: 3, 3: 1}
    by_rule = table.set_index(["rule", "members"])["rmse"]
    assert by_rule["mean", "over+under"] == pytest.approx(0.025)
    assert by_rule["mean", "lucky"] == pytest.approx(0)
    assert by_rule["best single", "under"] == pytest.approx(0.05)
    chosen = table.iloc[-1]
    assert "lucky" not in chosen["members"]
    assert deconarena.board(run).set_index("method").loc["ensemble", "rmse"] == pytest.approx(
        chosen["rmse"]
    )
    assert chosen["rmse"] < 0.001

    folder = RunFolder(run)
    job = folder.table("jobs").set_index("method").loc["ensemble"]
    truth = folder.truth(job["truth"]).values
    bulk = deconarena.Bulk(100 * truth.to_numpy(), truth.index, truth.columns, "linear")
    deconarena.fit(job["settings"], datasets=["two"], out=tmp_path / "model", **options)
    predicted = deconarena.predict(tmp_path / "model", bulk, **options)
    np.testing.assert_allclose(predicted, folder.prediction(job["key"]).values, atol=1e-9)


def test_each_fold_has_its_own_choice_and_the_command_prints_both_scores(toy, cli):
    plugin = toy(MEMBERS)
    cli("run", "toy-cv", "-m", "over", "-m", "under", "--plugin", plugin)
    printed = cli("ensemble", "runs/toy-cv", "--plugin", plugin).stdout
    assert all(words in printed for words in ("best single", "stacking", "1 (1-1)  ensemble"))


def test_a_run_stays_whole_when_no_ensemble_can_be_chosen(toy, tmp_path):
    deconarena.run("toy", methods=["over", "under"], plugins=[toy(MEMBERS)], out=tmp_path / "run")
    with pytest.raises(deconarena.InputError, match="not the data that this run saw"):
        deconarena.ensemble(tmp_path / "run", plugins=[toy(MEMBERS.replace("else 12", "else 14"))])
    assert deconarena.board(tmp_path / "run")["method"].iloc[0] == "under"
