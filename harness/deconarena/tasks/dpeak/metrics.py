"""The measures of Blasco and others (2021), and the error of log2 intensities.

A value that a method leaves out is scored as its gene's median, so declining gains nothing.
Z-scores are made once from the whole plate; a bootstrap draw weighs their wells.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Truth
from deconarena.contract.measures import Measure, Paired, mean_of_known, ratio
from deconarena.contract.records import resolve
from deconarena.tasks.dpeak.normalise import (
    MAD_TO_SD,
    are_z_scores,
    completed,
    known_median,
    log2,
    qnorm_uncalibrated,
    robust_z,
)
from deconarena.tasks.dpeak.plugin import deconarena_metrics
from deconarena.tasks.dpeak.ranking import genewise_spearman, pooled_auc

KNOCKED_DOWN_Z, KNOCKED_DOWN_RANK = -2, 10  # The paper's two thresholds.
REPLICATE_QUANTILE = 0.75


def z_scores(paired: Paired, side: str = "values") -> Floats:
    """The z-scores of the `values` or of the `truth`."""
    if (key := f"z {side}") not in paired.memo:
        given = getattr(paired, side)
        z = given if are_z_scores(given) else robust_z(qnorm_uncalibrated(log2(given)))
        paired.memo[key] = z if side == "truth" else np.nan_to_num(z)
    scores: Floats = paired.memo[key]
    return scores


def gene_correlations(paired: Paired, weights: Floats) -> Floats | None:
    """Each gene's Spearman in each draw, on intensities as they come; None for z-scores."""
    if not _are_intensities(paired):
        return None
    if paired.memo.get("weights") is not weights:
        correlations = genewise_spearman(paired.truth, _answers(paired), weights)
        paired.memo.update(weights=weights, correlations=correlations)
    known: Floats = paired.memo["correlations"]
    return known


def spearman(paired: Paired, weights: Floats) -> Measure | None:
    """The contest's COR. The paper says average, but its figures are medians."""
    by_gene = gene_correlations(paired, weights)
    return None if by_gene is None else Measure(known_median(by_gene, axis=1), by_gene)


def _spearman_of(high: bool, paired: Paired, weights: Floats) -> Measure | None:
    by_gene, genes = gene_correlations(paired, weights), paired.source.context.get("high_genes")
    if by_gene is None or genes is None:
        return None
    chosen = pd.Index(paired.targets).isin(genes) == high
    return Measure(known_median(by_gene[:, chosen], axis=1)) if chosen.any() else None


def _auc_at(cutoff: float, paired: Paired, weights: Floats) -> Measure:
    truth, z = z_scores(paired, "truth"), z_scores(paired)
    tails = [
        pooled_auc(sign * z, sign * truth >= cutoff, sign * truth < cutoff, weights)
        for sign in (1, -1)
    ]
    return Measure(mean_of_known(np.array(tails), axis=0))


def z_mse(paired: Paired, weights: Floats) -> Measure:
    return _mean((z_scores(paired) - z_scores(paired, "truth")) ** 2, weights)


def _log2_error(power: int, paired: Paired, weights: Floats) -> Measure | None:
    if not _are_intensities(paired):
        return None
    return _mean((log2(_answers(paired)) - log2(paired.truth)) ** power, weights)


def _knock_downs(axis: int, precision: bool, paired: Paired, weights: Floats) -> Measure | None:
    """Ranks run over a gene's wells (axis 0), which gives the official precisions, or in a well."""
    notes = paired.source.annotations
    if notes is None or "target" not in notes:
        return None
    targets = pd.Index(paired.targets).get_indexer(notes["target"])
    if (targets < 0).all():
        return None
    z = z_scores(paired)
    ranks = pd.DataFrame(z).rank(axis=axis).to_numpy()
    called = (z < KNOCKED_DOWN_Z) & (ranks < KNOCKED_DOWN_RANK)
    found = called[np.arange(len(z)), targets] & (targets >= 0)
    return Measure(ratio(weights @ found, weights @ (called.sum(1) if precision else targets >= 0)))


def replicate_groups(truth: Truth) -> dict[str, np.ndarray]:
    """The positions of each perturbation's wells, for those that have several. Not controls."""
    notes = truth.annotations
    if notes is None or "perturbation" not in notes:
        return {}
    names = notes["perturbation"]
    if "pert_type" in notes:
        names = names.mask(notes["pert_type"].astype(str).str.lower().str.startswith("ctl"))
    groups = names.groupby(names.to_numpy()).indices
    return {name: wells for name, wells in groups.items() if len(wells) > 1}


def mad_of_replicates(z: Floats) -> float:
    """The 75th percentile over genes of the MAD of one perturbation's wells."""
    mads = MAD_TO_SD * known_median(np.abs(z - known_median(z)))
    return float(np.quantile(mads, REPLICATE_QUANTILE))


def spearman_of_replicates(z: Floats) -> float:
    """The 75th percentile of the rank correlations between one perturbation's wells."""
    ranks = pd.DataFrame(z.T).rank().to_numpy() - (z.shape[1] + 1) / 2
    products = ranks.T @ ranks
    correlations = ratio(products, np.sqrt(np.outer(products.diagonal(), products.diagonal())), 0)
    return float(np.quantile(correlations[np.triu_indices(len(z), 1)], REPLICATE_QUANTILE))


def by_perturbation(statistic: Callable[[Floats], float], paired: Paired) -> pd.Series:
    """A statistic of the predicted z-scores of each perturbation's replicates.

    Wells without any answer are left out: as rows of zeros they would agree perfectly.
    """
    if statistic.__name__ not in paired.memo:
        z, answered = z_scores(paired), (~np.isnan(paired.values)).sum(axis=1) > 0
        groups = {k: w[answered[w]] for k, w in replicate_groups(paired.source).items()}
        values = {name: statistic(z[wells]) for name, wells in groups.items() if len(wells) > 1}
        paired.memo[statistic.__name__] = pd.Series(values, dtype=float)
    return paired.memo[statistic.__name__]


def _replicates(
    statistic: Callable[[Floats], float], paired: Paired, weights: Floats
) -> Measure | None:
    values, groups = by_perturbation(statistic, paired), replicate_groups(paired.source)
    if values.empty:
        return None
    # One well stands for each perturbation, so that a draw resamples perturbations.
    counts = weights[:, [groups[name][0] for name in values.index]]
    return Measure(ratio(counts @ values.to_numpy(), counts.sum(axis=1)))


def _are_intensities(paired: Paired) -> bool:
    return not (are_z_scores(paired.truth) or are_z_scores(paired.values))


def _answers(paired: Paired) -> Floats:
    values = completed(paired.values)
    return values if np.isfinite(values).all() else np.nan_to_num(values)


def _mean(values: Floats, weights: Floats) -> Measure:
    return Measure(ratio(weights @ np.nansum(values, 1), weights @ (~np.isnan(values)).sum(1)))


spearman_high, spearman_low = partial(_spearman_of, True), partial(_spearman_of, False)
auc_1, auc, auc_3 = (partial(_auc_at, cutoff) for cutoff in (1, 2, 3))
log2_bias, log2_mse = partial(_log2_error, 1), partial(_log2_error, 2)
kd_recall = partial(_knock_downs, 0, False)
kd_precision = partial(_knock_downs, 0, True)
kd_recall_in_well = partial(_knock_downs, 1, False)
replicate_mad = partial(_replicates, mad_of_replicates)
replicate_spearman = partial(_replicates, spearman_of_replicates)


def measure(truth: Truth, values: pd.DataFrame) -> pd.Series:
    """Every measure that applies to `values` (wells x genes), without intervals."""
    answers = values.reindex_like(truth.values).to_numpy(np.float64)
    paired = Paired(truth.values.to_numpy(np.float64), answers, list(truth.values), truth)
    ones = np.ones((1, len(answers)))
    results = {m.name: resolve(m.compute)(paired, ones) for m in deconarena_metrics()}
    return pd.Series({name: r.overall[0] for name, r in results.items() if r is not None})
