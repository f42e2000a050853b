import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from deconarena import Truth
from deconarena.formats.gct import read_annotated_gct
from deconarena.tasks.dpeak import comparison, metrics
from deconarena.tasks.dpeak.files import read_matrix
from deconarena.tasks.dpeak.ranking import genewise_spearman, pooled_auc


@pytest.mark.parametrize(("entry", "auc"), [("benchmark", 0.911609918), ("gardn999", 0.932318043)])
def test_the_holdout_z_scores_give_the_official_auc(shared, entry, auc):
    truth, values = (
        read_matrix(shared / f"data/l1000/holdout/DPK.CP003_PC3_24H_X1_B42_DE_{name}.gct")
        for name in ("UNI", entry)
    )
    scores = metrics.measure(Truth(truth), values)
    assert scores["auc"] == pytest.approx(auc, abs=5e-10)
    assert "spearman" not in scores  # The contest's is of intensities.


@given(st.integers(0, 10**6))
def test_weights_act_as_repeated_wells(seed):
    random = np.random.default_rng(seed)
    truth, values = random.integers(0, 9, (2, 25, 3)).astype(float)
    truth[random.integers(25), 0] = np.nan
    weights = random.poisson(1.5, (2, 25)).astype(float)
    by_gene = genewise_spearman(truth, values, weights)
    areas = pooled_auc(values, truth >= 5, truth < 5, weights)
    for counts, correlations, area in zip(weights, by_gene, areas, strict=True):
        x, y = (np.repeat(side, counts.astype(int), axis=0) for side in (truth, values))
        known = ~np.isnan(x)
        expected = [stats.spearmanr(x[k, g], y[k, g])[0] for g, k in enumerate(known.T)]
        assert correlations == pytest.approx(expected)
        assert area == pytest.approx(roc_auc_score(x[known] >= 5, y[known]))


@pytest.fixture
def truth():
    levels = np.random.default_rng(0).normal(np.linspace(7, 13, 40), 0.3, (30, 40))
    values = pd.DataFrame(np.exp2(levels)).rename(columns=str)
    return Truth(values, context={"high_genes": list(values.columns[:20])})


def test_log2_error_shows_a_bias_that_ranks_hide(truth):
    scores = metrics.measure(truth, truth.values / 4)
    expected = {"spearman": 1, "log2_mse": 4, "log2_bias": -2}
    assert scores[list(expected)].to_dict() == pytest.approx(expected)


def test_high_and_low_genes_are_scored_apart(truth):
    values = truth.values.copy()
    values.iloc[:, 20:] = 2**20 / values.iloc[:, 20:]
    scores = metrics.measure(truth, values)
    assert scores[["spearman_high", "spearman_low"]].tolist() == pytest.approx([1, -1])


def test_leaving_out_values_does_not_hide_them_from_the_score(truth):
    values = truth.values.copy()
    values.iloc[:15] = np.nan
    scores = metrics.measure(truth, values)
    assert scores["spearman"] < 0.85
    assert scores["log2_mse"] > 0.5 * 0.3**2 * 0.8


def test_a_knock_down_needs_both_its_z_score_and_its_rank():
    z = pd.DataFrame(-0.5, range(14), ["a", "b", "c"])
    z.loc[:11, "a"] = -3 - np.arange(12)  # Wells 3 to 11 are its nine lowest.
    z.loc[12, "b"], z.loc[13, "c"] = -1.9, -2.1
    notes = pd.DataFrame({"target": {2: "a", 3: "a", 12: "b", 13: "c"}}).reindex(z.index)
    scores = metrics.measure(Truth(z, annotations=notes), z)
    assert scores[["kd_recall", "kd_precision", "kd_recall_in_well"]].tolist() == [0.5, 0.2, 0.75]


def test_replicate_measures_are_upper_quartiles_and_leave_out_controls():
    z = pd.DataFrame([[-1, 0, 1, 2, 3], [-1, 2, 5, 8, 11], [-3, -2, 0, 9, 1], [5, -4, 0, -1, 1]])
    notes = pd.DataFrame({"perturbation": list("xxdd"), "pert_type": ["trt"] * 2 + ["ctl_v"] * 2})
    scores = metrics.measure(Truth(z, annotations=notes), z)
    assert scores["replicate_mad"] == pytest.approx(1.4826 * 3)  # Of the MADs 0, 1, 2, 3 and 4.
    assert scores["replicate_spearman"] == pytest.approx(1)


def test_the_replicate_difference_is_that_of_a_regression_with_dummies():
    values, benchmark = np.random.default_rng(1).normal([[0.3], [0]], 1, (2, 8))
    design = np.column_stack([np.repeat([1, 0], 8), np.tile(np.eye(8), (2, 1))])
    fit, residual, *_ = np.linalg.lstsq(design, np.r_[values, benchmark])
    reach = 2.364624 * np.sqrt(residual[0] / 7 * np.linalg.inv(design.T @ design)[0, 0])
    found = comparison.fixed_effects_difference(pd.Series(values), pd.Series(benchmark))
    assert found == pytest.approx([fit[0], fit[0] - reach, fit[0] + reach], abs=1e-5)


def test_best_shares_are_the_papers(shared):
    name = "UNI_DUO_gene_spearman_correlations_holdout_n20x976.gctx"
    gct = read_annotated_gct(shared / "data/l1000/holdout" / name)
    by_entry = gct.values.set_axis(pd.MultiIndex.from_frame(gct.columns), axis=1)
    by_entry = by_entry.stack("plate", future_stack=True)
    shares = comparison.best_share(by_entry)[["gardn999", "Ardavel", "Ramzes2"]]
    assert shares.tolist() == pytest.approx([0.30, 0.20, 0.13], abs=0.005)


def test_the_contest_score_follows_its_formula():
    assert comparison.contest_score(0.5, 0.8, 30, 10) == pytest.approx(200_000 / np.e)
    assert comparison.contest_score(0.5, 0.8, 0, 10, auc_power=2) == pytest.approx(160_000)
    assert comparison.contest_score(-0.5, 0.8, 1, 10) == 0
