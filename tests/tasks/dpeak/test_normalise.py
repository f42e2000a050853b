import numpy as np
import pytest

from deconarena.tasks.dpeak import normalise
from deconarena.tasks.dpeak.files import read_matrix


@pytest.fixture(scope="module")
def stored(shared):
    files = (shared / "data/l1000/contest_dpk.cp001_legacy").glob("*_n376x*.gct")
    return {path.name.split("_")[0]: read_matrix(path).to_numpy() for path in files}


def test_quantile_normalisation_gives_the_stored_level_3(stored):
    np.testing.assert_allclose(normalise.qnorm(stored["liss"]), stored["level3"], atol=1e-4)


def test_robust_z_gives_the_stored_level_4_to_the_rounding_of_level_3(stored):
    errors = abs(normalise.robust_z(stored["level3"]) - stored["level4"])
    assert np.quantile(errors, 0.99) < 0.002
    assert errors.max() < 0.02


def test_the_whole_chain_follows_the_pipeline(stored):
    scaled = normalise.liss(np.log2(stored["level2"]), np.log2(stored["cal"]))
    assert (abs(scaled - stored["liss"]).max(axis=1) < 1e-3).mean() > 0.8
    level3 = normalise.qnorm(scaled)
    np.testing.assert_allclose(level3, stored["level3"], atol=0.01)
    assert np.quantile(abs(normalise.robust_z(level3) - stored["level4"]), 0.99) < 0.1


def test_typical_calibrators_stand_in_for_missing_ones(stored):
    z = normalise.robust_z(normalise.qnorm_uncalibrated(np.log2(stored["level2"])))
    assert np.median(abs(z - stored["level4"])) < 0.03


def test_a_well_with_falling_or_missing_calibrators_fails(stored):
    calibrators = np.log2(stored["cal"][:3])
    calibrators[1], calibrators[2, 4] = calibrators[1, ::-1], np.nan
    bad = normalise.badly_calibrated(np.log2(stored["level2"][:3]), calibrators)
    assert bad.tolist() == [False, True, True]


def test_missing_values_stay_missing_and_move_no_others():
    levels = np.arange(5.0) + np.array([[0], [1], [2], [np.nan]])
    levels[2, 4] = np.nan
    expected = np.where(np.isnan(levels), np.nan, np.arange(1.0, 6))
    np.testing.assert_array_equal(normalise.qnorm(levels), expected)
