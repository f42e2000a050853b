from xml.etree import ElementTree

import pytest

import deconarena
from deconarena.formats.parquet import read_parquet, write_parquet

NOISY = """
class Noisy(Exact):
    def __init__(self, seed=0):
        self.generator = np.random.default_rng({seed})
    def predict(self, bulk):
        exact = super().predict(bulk)
        return exact + {size} * (0.05 + self.generator.normal(0, 0.01, exact.shape))
"""
WOBBLY = """
class Wobbly(Noisy):
    def predict(self, bulk):
        return Exact.predict(self, bulk) + {size} * self.generator.uniform(0.05, 0.1)
"""


@pytest.fixture
def gated(toy, tmp_path):
    """Runs a version of the plugin and gates it; the first becomes the baseline."""

    def gated(size=1, seed="seed", extra="", seeds=1, **options):
        plugin, baseline = (
            toy(NOISY.format(size=size, seed=seed) + extra),
            tmp_path / "base.parquet",
        )
        deconarena.run(
            "toy", plugins=[plugin], out=tmp_path / "run", seeds=seeds, jobs=1, **options
        )
        table = deconarena.gate(tmp_path / "run", baseline=baseline, update=not baseline.exists())
        return table.attrs["passed"], table.set_index("method")["verdict"]

    return gated


def test_a_five_percent_rise_fails_until_it_is_accepted(gated, cli, tmp_path):
    gated()
    passed, verdicts = gated(size=1.05)
    assert (passed, verdicts["noisy"], verdicts["exact"]) == (False, "worse", "ok")
    cli("gate", "run", "--baseline", "base.parquet", "--junit", "out.xml", code=1)
    failures = ElementTree.parse(tmp_path / "out.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failures] == ["noisy"]
    assert "1 of 4 methods fail" in (tmp_path / "run/gate.md").read_text()
    cli("gate", "run", "--baseline", "base.parquet", "--update")
    assert gated(size=1.05)[0]


def test_twenty_reruns_of_unchanged_code_pass(gated, tmp_path):
    gated()
    for _ in range(20):
        for file in (tmp_path / "run/predictions").iterdir():
            file.unlink()
        assert gated()[0]


def test_a_change_within_seed_noise_passes_and_one_beyond_it_fails(gated):
    gated(extra=WOBBLY.format(size=1), seeds=4)
    assert gated(extra=WOBBLY.format(size=1.05), seeds=4)[1]["wobbly"] == "ok"
    assert gated(extra=WOBBLY.format(size=2), seeds=4)[1]["wobbly"] == "worse"


def test_a_method_that_failed_or_vanished_and_changed_data_never_pass(gated):
    gated()
    assert gated(size="undefined")[1]["noisy"] == "failed"
    assert gated(methods=["exact"])[1]["noisy"] == "vanished"
    passed, verdicts = gated(extra="_old = cohort\ncohort = lambda study: _old(study, 14)\n")
    assert (passed, set(verdicts)) == (False, {"not comparable"})


def test_runtime_is_a_ratio_so_a_slower_machine_passes(gated, tmp_path):
    gated()

    def verdicts(before, now):
        for file, seconds in (("base.parquet", before), ("run/leaderboard.parquet", now)):
            board, facts = read_parquet(tmp_path / file)
            board["seconds"] = board["method"].map(seconds).fillna(seconds["exact"])
            write_parquet(board, tmp_path / file, facts)
        table = deconarena.gate(tmp_path / "run", baseline=tmp_path / "base.parquet")
        return table.set_index("method")["verdict"]["noisy"]

    assert verdicts({"exact": 1, "noisy": 5}, {"exact": 4, "noisy": 20}) == "ok"
    assert verdicts({"exact": 4, "noisy": 20}, {"exact": 1, "noisy": 20}) == "slower"
    assert verdicts({"exact": 0.004, "noisy": 20}, {"exact": 0.001, "noisy": 20}) == "ok"


def test_data_that_another_processor_rounds_differently_is_still_comparable(gated):
    gated()
    assert gated(extra="cohort = partial(cohort, shift=1e-13)\n")[0]
    assert not gated(extra="cohort = partial(cohort, shift=0.1)\n")[0]
