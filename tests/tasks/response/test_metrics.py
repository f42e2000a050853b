import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from deconarena import Paired, Truth
from deconarena.tasks.response.metrics import auc, auc_interval, roc_curve, weighted_auc
from deconarena.tasks.response.plots import roc_figure


def paired(labels, scores, donors=None):
    truth = np.asarray(labels, float)[:, None]
    source = Truth(pd.DataFrame(truth, columns=["response"]), donors)
    return Paired(truth, np.asarray(scores, float)[:, None], ["response"], source)


@given(seed=st.integers(0, 10_000), samples=st.integers(2, 40), levels=st.sampled_from([1, 3, 99]))
def test_weighted_auc_with_ties_is_that_of_scikit_learn(seed, samples, levels):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(samples) % 2)
    scores, weights = rng.integers(0, levels, (samples, 2)), rng.integers(1, 4, (2, samples))
    expected = [
        [metrics.roc_auc_score(labels, s, sample_weight=w) for s in scores.T] for w in weights
    ]
    found = weighted_auc(np.column_stack([labels, labels]), scores.astype(float), weights)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_draw_without_both_classes_has_no_auc_and_unknown_truth_is_left_out():
    measure = auc(paired([0, 1, np.nan, 0], [1, 2, 3, 4]), np.array([[1, 1, 1, 1], [1, 0, 1, 1]]))
    np.testing.assert_array_equal(measure.overall, [0.5, np.nan])


def test_the_roc_curve_is_that_of_scikit_learn():
    labels, scores = np.array([0, 1, 1, 0, 1, 0.0]), np.array([1, 3, 2, 2, 5, 4.0])
    expected = metrics.roc_curve(labels, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(labels, scores), expected)


def test_the_interval_covers_the_true_auc_about_95_times_in_100():
    rng, labels = np.random.default_rng(0), np.arange(60) % 2
    true = 0.76025  # Phi(1 / sqrt 2), for unit normals one apart.
    ends = [auc_interval(paired(labels, labels + rng.normal(size=60)))[1:] for _ in range(100)]
    assert 88 <= sum(low <= true <= high for low, high in ends) <= 99


def test_more_biopsies_of_the_same_patients_do_not_narrow_the_interval():
    labels, scores = np.arange(30) % 2, np.random.default_rng(1).normal(size=30)
    donors = np.arange(30).astype(str)
    thrice = auc_interval(paired(*(np.tile(column, 3) for column in (labels, scores, donors))))
    assert thrice == pytest.approx(auc_interval(paired(labels, scores, donors)))


def test_the_roc_plot_gives_each_auc_under_its_name_as_plain_text(tmp_path):
    figure = roc_figure({"cohort": {r"_$\bad{$": paired([0, 0, 1, 1], [1, 3, 2, 4])}})
    figure.savefig(tmp_path / "roc.png", dpi=30)
    label = figure.axes[0].get_legend().get_texts()[0].get_text()
    assert (label[:4], label.split()[-1]) == ("0.75", r"_$\bad{$")
