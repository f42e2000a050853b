import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from deconarena.errors import InputError
from deconarena.expression.intensities import read_intensities
from deconarena.expression.quantiles import quantile_normalise
from deconarena.expression.rma import rank_probes, rma, subtract_background


def scans(shared, version):
    files = sorted((shared / f"data/cel/test3_{version}").iterdir())
    return read_intensities(files, cdf=shared / "data/cel/cdf_xda/Test3.CDF")


def golden(shared, name, probe_sets):
    table = pd.read_csv(shared / f"golden/affy/test3_{name}.tsv", sep="\t", index_col=0)
    assert len(table) == len(probe_sets)
    return table.loc[probe_sets].to_numpy().T


@pytest.mark.parametrize("version", ["v3", "calvin"])
def test_rma_matches_affy(shared, version):
    bulk, _ = scans(shared, version).learn()
    assert np.abs(bulk.values - golden(shared, f"{version}_rma", bulk.genes)).max() < 1e-9


def test_rma_without_background_matches_affy(shared):
    raw = scans(shared, "calvin")
    arrays = [rank_probes(cells[raw.layout.cells]) for cells in raw.intensities]
    expected = golden(shared, "calvin_rma_nobackground", raw.layout.probe_sets)
    assert np.abs(rma(arrays, raw.layout.sizes)[0] - expected).max() < 1e-9


@given(st.integers(1, 7), st.lists(st.integers(1, 9), min_size=1, max_size=9), st.integers(0, 99))
def test_the_frozen_form_gives_each_training_array_its_own_values(count, sizes, seed):
    values = np.random.default_rng(seed).integers(1, 40, (count, sum(sizes))).astype(float)
    arrays = [rank_probes(row) for row in values]
    together, frozen = rma(arrays, np.array(sizes))
    np.testing.assert_allclose([frozen.summarise(array) for array in arrays], together, atol=1e-12)


def test_values_that_differ_in_their_last_bit_keep_their_order():
    assert rank_probes(np.array([np.nextafter(1, 2), 1.0, 0.5])).level.tolist() == [2, 1, 0]


@given(st.lists(st.integers(-4, 5), min_size=1, max_size=20))
def test_ties_get_the_quantile_of_their_average_rank(sample):
    target = np.arange(len(sample)) ** 2.0
    expected = np.interp(rankdata(sample) - 1, np.arange(len(sample)), target)
    np.testing.assert_allclose(quantile_normalise(np.array([sample], float), target)[0], expected)


def test_a_blank_scan_is_refused():
    with pytest.raises(InputError, match="blank scan"):
        subtract_background(rank_probes(np.full(500, 46.0)))
