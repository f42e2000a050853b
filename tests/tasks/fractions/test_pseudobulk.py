import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from deconarena import InputError, Reference
from deconarena.tasks.fractions import pseudobulk
from deconarena.tasks.fractions.partition import deal
from deconarena.tasks.fractions.scenarios import Design, simulated_split
from deconarena_datasets.simulated.demo import synthetic_reference


def tagged(donors=4, types="abc", each=3):
    """Each cell has one count of a gene of its own, so a mixture shows which cells it holds."""
    labels = np.tile(np.repeat(list(types), each), max(donors, 1))
    people = np.arange(donors).repeat(len(types) * each).astype(str) if donors else None
    ids = pd.Index([f"c{number}" for number in range(len(labels))])
    return Reference(sparse.eye_array(len(ids), format="csr"), ids, labels, people, ids)


@given(st.integers(1, 150), st.integers(1, 40), st.sampled_from([1, 300, 0.37]), st.booleans())
def test_sums_equal_the_obvious_loop(monkeypatch, genes, cells, scale, kernel):
    monkeypatch.setattr(pseudobulk, "_KERNEL_FROM", 0 if kernel else np.inf)
    monkeypatch.setattr(pseudobulk, "_BLOCK", 2000)
    rng = np.random.default_rng(genes)
    dense = rng.integers(0, 20, (30, genes)) * (rng.random(genes) < 0.8) * scale
    counts, draws = sparse.csr_array(dense), rng.integers(0, 30, (70, cells), np.int32)
    expected = [dense[row].sum(axis=0) for row in draws]
    np.testing.assert_allclose(pseudobulk.sum_cells(counts, draws), expected, rtol=1e-5)
    np.testing.assert_array_equal(counts.toarray(), dense)


@given(st.sampled_from([0, 2, 3, 7]), st.floats(0.05, 0.95), st.integers(0, 99))
def test_the_sides_share_no_cell_or_donor_and_truth_counts_the_cells(donors, share, seed):
    cells = tagged(donors)
    split = simulated_split(cells, Design(30, 30, cells=17, test_share=share, seed=seed))
    train, test = split.train.cohorts[0], split.test
    tested = test.input.values.any(axis=0)
    assert not (train.input.values.any(axis=0) & tested).any()
    assert not split.train.references[0].cells.isin(cells.cells[tested]).any()
    assert not set(train.truth.donors) & set(test.truth.donors)
    if donors:
        assert not set(cells.donors[tested]) & set(split.train.references[0].donors)
    for side in (train, test):
        counted = side.input.frame().T.groupby(cells.labels).sum().T / 17
        np.testing.assert_allclose(side.truth.values, counted, atol=1e-6)
        np.testing.assert_allclose(side.truth.values.sum(axis=1), 1)


def test_a_sample_holds_the_cells_of_its_own_donor():
    cells = tagged()
    test = simulated_split(cells, Design(0, 20, test_share=0.5)).test
    for row, donor in zip(test.input.values, test.truth.donors, strict=True):
        assert set(cells.donors[row > 0]) == {donor}


def test_a_type_of_one_donor_stays_in_training(caplog):
    cells = tagged()
    cells = cells.take(np.flatnonzero((cells.labels != "c") | (cells.donors == "0")))
    for seed in range(8):
        assert "c" in simulated_split(cells, Design(0, 5, seed=seed)).train.references[0].labels
    assert "No test cell is c" in caplog.text


@given(st.integers(2, 9), st.integers(2, 5))
def test_folds_keep_donors_whole(donors, folds):
    cells = tagged(donors)
    fold = pd.Series(deal(cells, folds, np.random.default_rng(0)))
    assert fold.groupby(cells.donors).nunique().max() == 1
    assert fold.nunique() == min(donors, folds)


def test_fractions_have_the_dirichlets_moments():
    shares = pseudobulk.dirichlet(list("abcd"), 20_000, np.random.default_rng(0), concentration=2)
    np.testing.assert_allclose(shares.mean(), 1 / 4, atol=0.005)
    np.testing.assert_allclose(shares.var(), (1 / 4) * (3 / 4) / (8 + 1), rtol=0.05)


def under(scenario, **settings):
    design = Design(0, 100, scenario=scenario, **settings)
    return simulated_split(synthetic_reference(), design)


def test_an_unknown_type_is_in_the_test_samples_alone():
    split = under("unknown-type", cell_type="NK")
    assert "NK" not in [*split.train.references[0].cell_types, *split.test.truth.values]
    assert 0.5 <= split.test.truth.values.sum(axis=1).min() < 0.55
    assert not split.test.truth.context["renormalise"]


def test_rare_and_pure_scenarios_set_the_fractions():
    assert under("rare-type", cell_type="B").test.truth.values["B"].max() == 0.02
    assert (under("pure").test.truth.values == 1).sum().tolist() == [20] * 5


def test_depth_bias_and_mrna_scenarios_change_the_counts():
    plain = under("plain").test.input.values
    np.testing.assert_allclose(under("depth").test.input.values.sum(axis=1), 20_000, rtol=0.03)
    bias = np.log2((under("platform").test.input.values + 1) / (plain + 1))
    assert bias.mean(axis=0).std() == pytest.approx(1, abs=0.1)
    assert np.median(bias.std(axis=0)) < 0.01
    tests = [under(scenario).test for scenario in ("mrna", "plain")]
    thin, whole = (np.linalg.lstsq(t.truth.values, t.input.values.sum(axis=1))[0] for t in tests)
    np.testing.assert_allclose(np.sort(thin / whole), np.geomspace(1 / 4, 1, 5), rtol=0.1)


def test_another_study_must_have_other_cells_and_donors():
    cells = tagged(0)
    with pytest.raises(InputError, match="share cells"):
        simulated_split(cells, Design(0, 5), cells)
    with pytest.raises(InputError, match="both references have donors"):
        simulated_split(tagged(), Design(0, 5), tagged())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test": 0}, "test: expected"),
        ({"train": 10**9}, "past the limits"),
        ({"scenario": "dept"}, 'Did you mean "depth"'),
        ({"strength": 2}, "takes no strength"),
        ({"test_share": 1}, "between 0 and 1"),
        ({"concentration": 0}, "above 0"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        simulated_split(tagged(), Design(**settings))
