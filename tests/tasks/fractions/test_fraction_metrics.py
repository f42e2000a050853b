"""Every metric against scipy, scikit-learn or its definition, plainly and under resampling."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

import deconarena
from deconarena import Paired, Prediction, Truth
from deconarena.tasks.fractions import metrics


def lin(x, y):
    return 2 * np.cov(x, y, bias=True)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)


WITHIN = {
    "pearson": lambda x, y: stats.pearsonr(x, y).statistic,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
    "slope": lambda x, y: stats.linregress(x, y).slope,
    "intercept": lambda x, y: stats.linregress(x, y).intercept,
    "concordance": lin,
}
POOLED = {
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
    "mad": sk.median_absolute_error,
    "pearson_pooled": WITHIN["pearson"],
}


@given(st.integers(0, 10**6), st.integers(15, 40), st.integers(1, 4))
def test_metrics_match_the_references_with_ties_gaps_and_repeats(seed, samples, types):
    generator = np.random.default_rng(seed)
    truth, values = generator.random((2, samples, types)).round(1)
    truth[generator.random(truth.shape) < 0.1] = np.nan
    weights = np.array([np.ones(samples), generator.multinomial(samples, [1 / samples] * samples)])
    paired = Paired(truth, values, list("abcd")[:types], Truth(pd.DataFrame(truth)))
    for draw, counts in enumerate(weights.astype(int)):
        x, y = np.repeat(truth, counts, axis=0), np.repeat(values, counts, axis=0)
        known = ~np.isnan(x)
        for name, reference in (WITHIN | POOLED).items():
            found = getattr(metrics, name)(paired, weights)
            each = [reference(x[known[:, t], t], y[known[:, t], t]) for t in range(types)]
            overall = np.mean(each) if name in WITHIN else reference(x[known], y[known])
            assert found.overall[draw] == pytest.approx(overall, abs=1e-10), name
            if found.by_target is not None:
                np.testing.assert_allclose(found.by_target[draw], each, atol=1e-10)


TRUTH = pd.DataFrame({"B": [0.1, 0.2, 0.3], "NK": [0.3, 0.1, 0.2]}, ["x", "y", "z"])


def score(prediction, truth=TRUTH, **options):
    return deconarena.score("fractions", truth=truth, prediction=prediction, **options)


def test_a_constant_prediction_has_r_zero_even_after_rounding_error():
    constant = pd.DataFrame({"B": 0.1, "NK": 0.7}, TRUTH.index).mul([1 / 3, 1 / 7, 0.9], axis=0)
    table = score(constant, renormalise=True)
    assert (table[["pearson", "spearman", "slope"]] == 0).all(axis=None)


def test_scores_get_no_error_metrics():
    table = score(TRUTH * 400, scores=True)
    assert list(table.columns) == ["pearson", "spearman"]
    assert table.loc["overall", "pearson"] == pytest.approx(1)


def test_a_type_that_is_not_predicted_is_missing_not_zero():
    table = score(TRUTH[["B"]])
    assert list(table.index) == ["overall", "B"]
    assert table.loc["overall", "rmse"] == 0


def test_renormalising_is_over_the_measured_types_and_only_on_request():
    diluted = (TRUTH / 2).assign(Other=0.5)
    assert score(diluted, renormalise=True).loc["overall", "rmse"] == pytest.approx(0)
    assert score(diluted).loc["overall", "mae"] == pytest.approx(0.1)


def test_intervals_are_scored_and_withholding_one_gains_nothing():
    low, high = TRUTH - 0.05, TRUTH + 0.05
    low.loc["x", "B"] = 0.12
    table = score(Prediction(TRUTH, {0.1: low, 0.9: high})).loc["overall"]
    losses = [sk.mean_pinball_loss(TRUTH, q, alpha=a) for a, q in ((0.1, low), (0.9, high))]
    assert table["coverage"] == pytest.approx(5 / 6)
    assert table["interval_width"] == pytest.approx(0.53 / 6)
    assert table["pinball"] == pytest.approx(np.mean(losses))
    low.loc["x", "B"] = high.loc["x", "B"] = np.nan
    withheld = score(Prediction(TRUTH, {0.1: low, 0.9: high})).loc["overall"]
    assert withheld["interval_share"] == pytest.approx(5 / 6)
    assert withheld["pinball"] > table["pinball"]


def test_a_prediction_may_not_leave_out_a_sample():
    with pytest.raises(deconarena.InputError, match=r"no row for 1 of the truth's 3 samples \(z\)"):
        score(TRUTH.iloc[:2])
