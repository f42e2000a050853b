from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconarena
from deconarena.board.text import board_text, table_text
from deconarena.contract.registry import Registry
from deconarena.tasks.statistics import donor_weights

METHODS = """

class Biased(Exact):
    def predict(self, bulk):
        return super().predict(bulk) + (0.3 if len(bulk.samples) == 6 else 0.0)
class Twin(Exact):
    pass
class SkipsType(Exact):
    def predict(self, bulk):
        return super().predict(bulk)[["A", "B"]]
class SkipsDataset(Exact):
    declared = {"min_samples": 7}
class Ranker(Exact):
    declared = {"gives": "scores"}
class Insider(Exact):
    declared = {"studies": ["two"]}

@hookimpl
def deconarena_datasets():
    sizes = {"one": 60, "two": 12, "three": 6}
    return [Dataset(s, "fractions", partial(cohort, s, sizes[s]), study=s) for s in STUDIES]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranking")
    (folder / "toy.py").write_text(
        (Path(__file__).parents[1] / "toy_plugin.py").read_text() + METHODS
    )
    return deconarena.run("toy-all", plugins=[folder / "toy.py"], out=folder / "run").attrs["run"]


def board(run, **options):
    return deconarena.board(run, **options).set_index("method")


def test_each_dataset_weighs_the_same(run):
    assert board(run).loc["biased", "rmse"] == pytest.approx(0.3 / 3)


def test_no_method_gains_by_skipping_a_dataset_or_a_type(run):
    rows = board(run)
    unranked = rows[rows["rank"].isna()]
    assert unranked["note"].str.split(";").str[0].to_dict() == {
        "skipstype": "does not predict C",
        "skipsdataset": "skipped on three",
        "insider": "came from the study of two",
        "ranker": "gives scores, so has no rmse",
    }
    assert unranked.drop("ranker")["covered"].tolist() == pytest.approx([2 / 3] * 3)


def test_a_score_on_a_methods_own_study_is_marked_as_training(run):
    scores = pd.read_parquet(run / "scores.parquet").query("method == 'insider'")
    assert scores.groupby("dataset")["role"].first().to_dict() == {
        "one": "test",
        "two": "training",
        "three": "test",
    }


def test_equal_methods_tie_and_controls_are_on_the_board(run):
    rows = board(run)
    assert rows.loc[["exact", "twin"], ["rank", "rank_low", "rank_high"]].eq(1).all(axis=None)
    assert rows.loc[["exact", "random"], "verdict"].tolist() == ["better", "worse"]
    assert rows.loc["exact", "versus"] == "prior-mean"


def test_another_metric_admits_scores_and_common_admits_partial_entries(run):
    assert board(run, by="pearson").loc["ranker", "rank"] == 1
    common = board(run, common=True)
    assert common.loc[["skipstype", "skipsdataset", "insider", "biased"], "rank"].eq(1).all()


def test_a_difference_has_the_interval_of_a_plain_paired_bootstrap(run):
    from deconarena.runner.folder import RunFolder

    folder, generator, draws = RunFolder(run), np.random.default_rng(0), []
    for _, jobs in folder.table("jobs").groupby("dataset"):
        jobs = jobs.set_index("method")
        truth = folder.truth(jobs.loc["random", "truth"]).values
        errors = [
            folder.prediction(jobs.loc[m, "key"]).values - truth for m in ("random", "prior-mean")
        ]
        by_donor = [(error.to_numpy() ** 2).reshape(-1, 6).mean(axis=1) for error in errors]
        picks = generator.integers(len(truth) // 2, size=(20_000, len(truth) // 2))
        draws.append(
            np.sqrt(by_donor[0][picks].mean(axis=1)) - np.sqrt(by_donor[1][picks].mean(axis=1))
        )
    expected = np.quantile(np.mean(draws, axis=0), [0.025, 0.975])
    found = board(run, versus="random").loc["prior-mean", ["difference_high", "difference_low"]]
    np.testing.assert_allclose(-found.to_numpy(float), expected, atol=0.004)


def test_a_donors_samples_are_drawn_together():
    weights = donor_weights(["a", "b", "a", "c"], "study", 50)
    assert (weights[:, 0] == weights[:, 2]).all()
    assert (weights[:, [0, 1, 3]].sum(axis=1) == 3).all()


def test_the_printed_board_says_how_methods_stand_to_the_control(run):
    text = board_text(deconarena.board(run), Registry())
    assert "prior-mean (control)" in text
    assert "clearly better than the control prior-mean" in text
    assert text.index("Not ranked:") < text.index("skipstype")


@pytest.mark.parametrize(
    ("style", "expected"),
    [("markdown", r"\<b\>a\|\_b\&"), ("latex", r"a|\_b\&"), ("terminal", "<b>a|_b& [31m")],
)
def test_names_stay_text_in_every_style(style, expected):
    text = table_text(pd.DataFrame({"method": ["<b>a|_b&\x1b[31m", "007"]}), style)
    assert expected in text
    assert "007" in text
    assert "\x1b" not in text
