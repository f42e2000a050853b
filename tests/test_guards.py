"""No route through `run` puts a score on seen data on a leaderboard, in any task."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import deconarena
from deconarena import (
    Bulk,
    Cohort,
    Dataset,
    InputError,
    Method,
    Split,
    Suite,
    Training,
    Truth,
    build,
)
from deconarena.tasks.response.signatures import built_in
from deconarena_datasets.plates.simulated import plates
from deconarena_datasets.response.demo import demo_response
from deconarena_datasets.simulated.demo import even

#: For each task, a small dataset and a method that does well on it.
TASKS = {
    "fractions": (even, "nnls"),
    "dpeak": (lambda: plates(kind="shrna", wells=24, barcodes=12, truth="exact"), "barcode-median"),
    "response": (lambda: demo_response(effect=1), "signature-mean"),
}


@pytest.fixture(scope="module", params=TASKS)
def task(request):
    return request.param


@pytest.fixture(scope="module")
def split(task):
    whole = TASKS[task][0]()[0]
    train = replace(whole.train, cohorts=[renamed(whole.train.cohorts[0], "a")])
    return Split("test", train, renamed(whole.test, "b"))


def renamed(cohort, prefix, rows=range(24)):
    """Those samples under new ids, each its own donor, in no study."""
    rows, ids = np.array(rows), [f"{prefix}{number}" for number in range(len(rows))]
    truth = Truth(cohort.truth.values.iloc[rows].set_axis(ids), context=cohort.truth.context)
    return Cohort(cohort.input.take(rows).renamed(ids), truth)


def disguised(cohort, rows=range(24)):
    """Under new ids; expression is also rescaled, logged, rounded and reordered."""
    copy = renamed(cohort, "copy", rows)
    if not isinstance(bulk := copy.input, Bulk):
        return copy
    logs = replace(bulk, values=np.round(np.log2(3 * bulk.values + 1), 3), unit="log2")
    return replace(copy, input=logs.take_genes(np.arange(len(bulk.genes))[::-1]))


def mirrored(values):
    return values.max() + values.min() - values


def wrapper(task, name="wrapped", **declared):
    """The task's good method, which can be made to claim a study or to answer backwards."""
    inner = TASKS[task][1]

    class Wrapped:
        def __init__(self, backwards=False, came_from=None):
            self.backwards, self.came_from = backwards, came_from

        def fit(self, train):
            self.studies = [self.came_from] if self.came_from else []
            self.model = build(inner, task=task).fit(getattr(train, "training", train))

        def predict(self, input):
            values = self.model.predict(input).values
            return values.max() + values.min() - values if self.backwards else values

    return Method(name, task, Wrapped, **declared)


def run(folder, task, datasets, methods=(), plugins=(), **suite):
    records = [
        Dataset(name, task, lambda data=data: data, study=name) for name, data in datasets.items()
    ]
    chosen = Suite("guards", list(datasets), methods, **suite)
    board = deconarena.run(chosen, plugins=[*records, *plugins], out=folder, jobs=1)
    return board.set_index("method")


def test_a_split_that_trains_on_its_test_samples_is_refused(tmp_path, task, split):
    leaky = replace(split, train=replace(split.train, cohorts=[split.test]))
    with pytest.raises(InputError, match="both scored and trained on"):
        run(tmp_path, task, {"mine": [leaky]})
    assert not (tmp_path / "leaderboard.parquet").exists()


def test_a_donor_on_both_sides_is_refused(tmp_path, task, split):
    (train,) = split.train.cohorts
    train = replace(train, truth=replace(train.truth, groups=["b3", *train.input.samples[1:]]))
    with pytest.raises(InputError, match="donors b3 are both"):
        run(tmp_path, task, {"mine": [replace(split, train=Training([train]))]})


def test_one_sample_under_another_name_is_caught_by_its_content(tmp_path, task, split):
    cohorts = [*split.train.cohorts, disguised(split.test, [5])]
    with pytest.raises(InputError, match="b5 is copy0"):
        run(tmp_path, task, {"mine": [replace(split, train=Training(cohorts))]})


@pytest.mark.parametrize("protocol", ["transfer", "pairwise"])
def test_a_cohort_that_returns_as_another_study_is_refused(tmp_path, task, split, protocol):
    datasets = {"first": split.test, "second": disguised(split.test)}
    with pytest.raises(InputError, match="under other names"):
        run(tmp_path, task, datasets, protocol=protocol, pool=list(datasets))


def test_a_sample_that_a_cohort_holds_twice_is_refused_in_cross_validation(tmp_path, task, split):
    twice = renamed(split.test, "c", np.arange(24) % 12)
    with pytest.raises(InputError, match="under other names"):
        run(tmp_path, task, {"mine": twice}, protocol="cv", folds=3)


@pytest.fixture(scope="module")
def board(tmp_path_factory, task, split):
    """A run whose test truth is mirrored, so that only there answering backwards is better."""
    truth = replace(split.test.truth, values=mirrored(split.test.truth.values))
    contrary = replace(split, test=replace(split.test, truth=truth))
    plugins = [wrapper(task), wrapper(task, "declared", studies=["mine"])]
    methods = ["wrapped[came_from=other]", "wrapped[came_from=mine]", "declared"]
    methods += ["wrapped[backwards=true|false]", "wrapped[backwards=true]"]
    return run(tmp_path_factory.mktemp("run"), task, {"mine": [contrary]}, methods, plugins)


def test_a_method_is_not_ranked_or_scored_on_the_study_that_it_came_from(board):
    rows = board.loc[["wrapped[came_from=other]", "wrapped[came_from=mine]", "declared"]]
    assert rows["rank"].notna().tolist() == [True, False, False]
    assert rows[rows["ranked_by"].iloc[0]].notna().tolist() == [True, False, False]
    assert rows["note"][1:].str.contains("mine").all()


def test_a_grid_is_chosen_on_the_training_side_even_if_the_test_side_disagrees(board):
    rank = board["rank"]
    assert rank["wrapped[backwards=true]"] < rank["wrapped[backwards=true|false]"]
    assert rank["wrapped[backwards=true|false]"] == rank["wrapped[came_from=other]"]


def test_built_in_signatures_are_not_ranked_on_their_sources_even_from_a_file(shared, tmp_path):
    (tmp_path / "mine.txt").write_text("\n".join(built_in()["ImmuneCells.Sig"].genes))
    signatures = ["IFNG.Sig", "ImmuneCells.Sig", "IPRES.Sig", tmp_path / "mine.txt"]
    methods = [*(f"signature-mean[signature={name}]" for name in signatures), "abis"]
    suite = Suite("guards", ["GSE78220", "monaco"], methods)
    board = deconarena.run(suite, out=tmp_path / "run", jobs=1).set_index("method").loc[methods]
    assert set(pd.read_parquet(tmp_path / "run/jobs.parquet").query("~control")["status"]) == {"ok"}
    assert board["rank"].notna().tolist() == [True, False, False, False, False]
    assert board[["auc", "rmse"]][1:].isna().all(axis=None)
