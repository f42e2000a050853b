from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena import InputError, Split, Suite, Training
from deconarena.contract.registry import Registry
from deconarena.runner.folds import grouped_folds
from deconarena.runner.leaks import refuse_leaks
from deconarena.runner.loading import Loader
from deconarena.runner.splits import Splitter


@given(
    st.lists(st.integers(0, 15), min_size=2, max_size=60), st.integers(2, 10), st.integers(0, 99)
)
def test_folds_keep_each_donor_whole_and_leave_none_empty(donors, count, seed):
    donors = np.array(donors)
    folds = grouped_folds(donors, count, seed, strata=donors % 3)
    assert all(len(set(folds[donors == donor])) == 1 for donor in donors)
    assert set(folds) == set(range(min(count, len(set(donors)))))


@given(st.integers(5, 30), st.integers(5, 30), st.integers(0, 99))
def test_folds_are_balanced_on_strata(first, second, seed):
    strata = np.repeat([0, 1], [first, second])
    folds = grouped_folds(np.arange(len(strata)), 5, seed, strata)
    assert all(np.ptp(np.bincount(folds[strata == kind], minlength=5)) <= 1 for kind in (0, 1))


@pytest.fixture
def splitter(toy):
    registry = Registry([toy()])
    return lambda name: Splitter(registry.entry("suite", name).record, Loader(registry))


def studies(split):
    return {cohort.study for cohort in split.train.cohorts}


def test_transfer_trains_on_other_studies_and_validates_among_them(splitter):
    maker = splitter("toy")
    (recipe,) = maker.recipes("one", 0)
    assert studies(recipe.make()) == {"two", "three"}
    inner = [r.make() for r in maker.validation(recipe, [], 0)]
    assert [(s.test.study, studies(s)) for s in inner] == [("two", {"three"}), ("three", {"two"})]
    assert {split.role for split in inner} == {"validation"}


def test_cross_validation_scores_each_sample_once_and_validates_inside_the_rest(splitter):
    maker = splitter("toy-cv")
    recipes = maker.recipes("one", 0)
    scored = [sample for recipe in recipes for sample in recipe.make().test.input.samples]
    assert sorted(scored) == sorted(f"one-{number}" for number in range(12))
    for recipe in recipes:
        held = set(recipe.make().test.truth.donors)
        inner = [r.make() for r in maker.validation(recipe, [], 0)]
        assert len(inner) == 3
        for split in inner:
            trained, validated = (
                set(split.train.cohorts[0].truth.donors),
                set(split.test.truth.donors),
            )
            assert not trained & validated
            assert not held & (trained | validated)
    other = [sample for r in maker.recipes("one", 1) for sample in r.make().test.input.samples]
    assert other != scored


def test_pairwise_trains_on_one_cohort_at_a_time(splitter):
    (recipe,) = splitter("toy-pairs").recipes("one", 0)
    assert (recipe.dataset, studies(recipe.make())) == ("two > one", {"two"})


def test_a_sample_or_donor_on_both_sides_is_refused(toy):
    registry = Registry([toy()])
    cohort, rules = Loader(registry).load("one").cohort, registry.task("fractions").logic

    def check(train, test):
        refuse_leaks("one", Split("s", Training([train]), test), rules)

    check(cohort.take(np.arange(4)), cohort.take(np.arange(4, 12)))
    with pytest.raises(InputError, match="samples one-3 are both"):
        check(cohort.take(np.arange(4)), cohort.take(np.arange(3, 12)))
    with pytest.raises(InputError, match="donors one-donor1 are both"):
        check(cohort.take(np.arange(3)), cohort.take(np.arange(3, 12)))


def test_undeclared_studies_may_not_share_a_donor(toy):
    source = Loader(Registry([toy()]))
    whole = source.load("one").cohort
    halves = [replace(whole.take(np.arange(n, 12, 2)), name="", study="") for n in (0, 1)]
    records = [
        replace(source.record("one"), name=name, study="", load=lambda half=half: half)
        for name, half in zip("xy", halves, strict=True)
    ]
    with pytest.raises(InputError, match="both have the donors one-donor0"):
        Splitter(Suite("s", pool=["x", "y"]), Loader(Registry(records))).recipes("x", 0)


def test_a_grid_is_chosen_on_validation_data_not_on_the_test(toy, run):
    plugin = toy("""
        class Offset(Exact):
            def __init__(self, by=0):
                self.by = by
            def predict(self, bulk):
                return super().predict(bulk) - self.by / 100
        @hookimpl
        def deconarena_datasets():
            shifts = {"one": 9, "two": 3, "three": 3}
            return [Dataset(s, "fractions", partial(cohort, s, shift=shifts[s])) for s in STUDIES]
    """)
    jobs = run(plugin, methods=["offset[by=0|3|9]"])
    assert jobs.loc["offset[by=0|3|9]", ["role", "settings"]].tolist() == ["test", "offset[by=3]"]


def test_no_built_in_suite_trains_on_the_study_that_it_scores(shared):
    registry = Registry()
    maker = Splitter(registry.entry("suite", "blood").record, Loader(registry))
    train = maker.recipes("cmipb2020", 0)[0].make().train
    assert {"sdy420", "monaco"} <= {cohort.name for cohort in train.cohorts}
    assert not {"cmipb2020", "cmipb2021"} & {cohort.name for cohort in train.cohorts}
    train = maker.recipes("monaco", 0)[0].make().train
    assert "sorted_abis" not in {reference.name for reference in train.references}
