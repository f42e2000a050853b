"""The metrics of the fractions task. Each is defined in docs/metrics.md."""

import numpy as np

from deconarena.contract.data import Floats
from deconarena.contract.measures import Measure, Paired, over_targets, ratio
from deconarena.tasks.statistics import Mask, Moments, medians, moments, ranks, totals

#: The quantiles that bound the 80% interval.
LOWER, UPPER = 0.1, 0.9
#: Ranks treat predictions that differ only by rounding error, as renormalising leaves, as ties.
_DIGITS = 12


def pearson(paired: Paired, weights: Floats) -> Measure:
    """Pearson R within each cell type; overall, their mean."""
    return over_targets(_moments(paired, weights).correlation)


def pearson_pooled(paired: Paired, weights: Floats) -> Measure:
    """One R over all cells of the table, which differences between types' means inflate."""
    flat = [array.reshape(-1, 1) for array in (paired.truth, paired.values)]
    known = _known(paired).reshape(-1, 1)
    found = moments(flat[0], flat[1], known, _per_cell(paired, weights))
    return Measure(found.correlation[:, 0])


def spearman(paired: Paired, weights: Floats) -> Measure:
    """Spearman's rank correlation within each cell type; overall, their mean."""
    known = _known(paired)
    size = np.abs(paired.values).max(axis=0)
    predicted = ratio(paired.values, size, 0).round(_DIGITS)
    x, y = ranks(paired.truth, known, weights), ranks(predicted, known, weights)
    return over_targets(moments(x, y, known, weights).correlation)


def rmse(paired: Paired, weights: Floats) -> Measure:
    """Root mean squared error; overall, over all cells of the table."""
    overall, by_type = _mean((paired.values - paired.truth) ** 2, _known(paired), weights)
    return Measure(np.sqrt(overall), np.sqrt(by_type))


def mae(paired: Paired, weights: Floats) -> Measure:
    """Mean absolute error."""
    return Measure(*_mean(np.abs(paired.values - paired.truth), _known(paired), weights))


def mad(paired: Paired, weights: Floats) -> Measure:
    """Median absolute error; overall, over all cells of the table."""
    error, known = np.abs(paired.values - paired.truth), _known(paired)
    overall = medians(error.reshape(-1, 1), known.reshape(-1, 1), _per_cell(paired, weights))
    return Measure(overall[:, 0], medians(error, known, weights))


def slope(paired: Paired, weights: Floats) -> Measure:
    """The slope of predicted on true; overall, the mean over types."""
    found = _moments(paired, weights)
    return over_targets(ratio(found.cov, found.var_x))


def intercept(paired: Paired, weights: Floats) -> Measure:
    """The intercept of predicted on true; overall, the mean over types."""
    found = _moments(paired, weights)
    return over_targets(found.mean_y - ratio(found.cov, found.var_x) * found.mean_x)


def concordance(paired: Paired, weights: Floats) -> Measure:
    """Lin's concordance correlation; overall, the mean over types."""
    found = _moments(paired, weights)
    spread = found.var_x + found.var_y + (found.mean_x - found.mean_y) ** 2
    return over_targets(ratio(2 * found.cov, spread))


def coverage(paired: Paired, weights: Floats) -> Measure | None:
    """The share of the 80% intervals that were given which hold the truth."""
    if (given := _given(paired)) is None:
        return None
    inside = (paired.quantiles[LOWER] <= paired.truth) & (paired.truth <= paired.quantiles[UPPER])
    return Measure(*_mean(inside.astype(np.float64), _known(paired) & given, weights))


def interval_share(paired: Paired, weights: Floats) -> Measure | None:
    """The share of values that came with an 80% interval."""
    if (given := _given(paired)) is None:
        return None
    return Measure(*_mean(given.astype(np.float64), _known(paired), weights))


def interval_width(paired: Paired, weights: Floats) -> Measure | None:
    """The mean width of the 80% interval. One that is withheld counts as 0 to 1."""
    if _given(paired) is None:
        return None
    width = _quantile(paired, UPPER) - _quantile(paired, LOWER)
    return Measure(*_mean(width, _known(paired), weights))


def pinball(paired: Paired, weights: Floats) -> Measure | None:
    """The mean tilted loss of the 0.1 and 0.9 quantiles, so that all methods meet the same two."""
    if _given(paired) is None:
        return None
    errors = {level: paired.truth - _quantile(paired, level) for level in (LOWER, UPPER)}
    losses = [np.maximum(level * e, (level - 1) * e) for level, e in errors.items()]
    return Measure(*_mean(np.mean(losses, axis=0), _known(paired), weights))


def _known(paired: Paired) -> Mask:
    known: Mask = ~np.isnan(paired.truth)
    return known


def _per_cell(paired: Paired, weights: Floats) -> Floats:
    return np.repeat(weights, len(paired.targets), axis=1)


def _moments(paired: Paired, weights: Floats) -> Moments:
    if paired.memo.get("weights") is not weights:
        paired.memo["weights"] = weights
        paired.memo["moments"] = moments(paired.truth, paired.values, _known(paired), weights)
    found: Moments = paired.memo["moments"]
    return found


def _mean(values: Floats, known: Mask, weights: Floats) -> tuple[Floats, Floats]:
    """The mean over all known cells, and over each type's."""
    sums, counts = totals(np.where(known, values, 0), weights), totals(known.astype(float), weights)
    return ratio(sums.sum(axis=1), counts.sum(axis=1)), ratio(sums, counts)


def _given(paired: Paired) -> Mask | None:
    if LOWER not in paired.quantiles or UPPER not in paired.quantiles:
        return None
    given: Mask = ~np.isnan(paired.quantiles[LOWER] + paired.quantiles[UPPER])
    return given


def _quantile(paired: Paired, level: float) -> Floats:
    values = paired.quantiles[level]
    return np.where(np.isnan(values), float(level > 0.5), values)
