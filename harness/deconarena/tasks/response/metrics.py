"""The ROC curve and the area under it."""

import numpy as np

from deconarena.contract.data import Floats
from deconarena.contract.measures import Measure, Paired, over_targets, ratio
from deconarena.tasks.statistics import donor_weights, interval

_DRAWS = 1000


def auc(paired: Paired, weights: Floats) -> Measure:
    """The Mann-Whitney estimate of the AUC; NaN in a draw that lacks either class."""
    return over_targets(weighted_auc(paired.truth, paired.values, weights))


def auc_interval(paired: Paired) -> tuple[float, float, float]:
    """The AUC and its 95% percentile interval, from a bootstrap over patients."""
    draws = donor_weights(paired.source.donors.tolist(), "", _DRAWS)
    values = auc(paired, np.vstack([np.ones(len(paired.truth)), draws])).overall
    return values[0], *interval(values[1:])


def weighted_auc(truth: Floats, scores: Floats, weights: Floats) -> Floats:
    """Draws x columns, from labels and scores (samples x columns) and weights (draws x samples)."""
    order = np.argsort(scores, axis=0)
    ranked = np.take_along_axis(scores, order, axis=0)
    labels = np.where(np.isnan(ranked), np.nan, np.take_along_axis(truth, order, axis=0))
    positive, negative = (weights[:, order] * (labels == label) for label in (1, 0))
    up_to = np.cumsum(negative, axis=1)
    # Within a run of tied scores, take the negatives before its first and through its last.
    first = np.ones(ranked.shape, bool)
    first[1:] = ranked[1:] != ranked[:-1]
    below = np.maximum.accumulate(np.where(first, up_to - negative, 0), axis=1)
    ends = np.where(np.roll(first, -1, axis=0), up_to, up_to[:, -1:])
    through = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    wins = (positive * (below + through)).sum(axis=1) / 2
    return ratio(wins, positive.sum(axis=1) * negative.sum(axis=1))


def roc_curve(truth: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates at each distinct threshold, from (0, 0) to (1, 1)."""
    _, level = np.unique(-scores, return_inverse=True)
    known = ~np.isnan(scores)
    counts = [np.cumsum(np.bincount(level, known & (truth == label))) for label in (0, 1)]
    false, true = (ratio(np.append(0, count), count[-1]) for count in counts)
    return false, true
