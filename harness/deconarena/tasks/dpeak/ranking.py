"""Rank statistics of a whole plate under bootstrap weights (draws x wells).

A plate has 360,000 values, so these sort once and then cost little for each further draw.
"""

import numpy as np
from numpy.typing import NDArray

from deconarena.contract.data import Floats
from deconarena.contract.measures import ratio
from deconarena.formats.compiled import kernel


def genewise_spearman(truth: Floats, values: Floats, weights: Floats) -> Floats:
    """Each gene's rank correlation across the wells with known truth, draws x genes.

    It is 0 where the prediction is constant, and NaN where the truth is.
    """
    sides = np.array([truth.T, values.T], order="C")
    sides[1][np.isnan(sides[0])] = np.nan
    by_well = np.ascontiguousarray(weights.T, dtype=np.float64)
    across, of_truth, of_values = _rank_products(sides, np.argsort(sides), by_well)
    correlation = ratio(across, np.sqrt(of_truth * of_values), 0)
    return np.where(of_truth > 0, correlation, np.nan).T


def pooled_auc(
    scores: Floats, positive: NDArray[np.bool_], negative: NDArray[np.bool_], weights: Floats
) -> Floats:
    """The ROC area over all wells x genes, for each draw. A tie counts a half."""
    wells = len(scores)
    order = np.argsort(scores[positive])
    ordered, well_of = scores[positive][order], np.nonzero(positive)[0][order]
    # wins[i, j]: the pairs in which a positive of well i outscores a negative of well j.
    wins = np.zeros((wells, wells))
    for well in range(wells):
        rivals = np.sort(scores[well, negative[well]])
        places = np.concatenate([ordered.searchsorted(rivals, side) for side in ("left", "right")])
        beaten = np.cumsum(np.bincount(places, minlength=len(ordered) + 1)[:-1])
        wins[:, well] = np.bincount(well_of, beaten, minlength=wells) / 2
    pairs = (weights @ positive.sum(axis=1)) * (weights @ negative.sum(axis=1))
    return ratio(((weights @ wins) * weights).sum(axis=1), pairs)


@kernel()
def _rank_products(sides: Floats, orders: NDArray[np.intp], weights: Floats) -> Floats:
    """Weighted sums of products of centred mid-ranks: xy, xx and yy, each genes x draws."""
    _, genes, wells = sides.shape
    draws = weights.shape[1]
    sums = np.zeros((3, genes, draws))
    ranks, below = np.empty((2, wells, draws)), np.empty(draws)
    for gene in range(genes):
        known = wells  # NaN sorts last, and both sides have it in the same wells.
        while known and np.isnan(sides[0, gene, orders[0, gene, known - 1]]):
            known -= 1
        for side in range(2):
            values, order, start = sides[side, gene], orders[side, gene], 0
            below[:] = 0
            while start < known:
                stop = start + 1
                while stop < known and values[order[stop]] == values[order[start]]:
                    stop += 1
                if stop == start + 1:  # Nearly always, and worth a loop of its own.
                    well = order[start]
                    for draw in range(draws):
                        ranks[side, well, draw] = below[draw] + weights[well, draw] / 2
                        below[draw] += weights[well, draw]
                else:
                    for draw in range(draws):
                        tied = 0.0
                        for at in range(start, stop):
                            tied += weights[order[at], draw]
                        for at in range(start, stop):
                            ranks[side, order[at], draw] = below[draw] + tied / 2
                        below[draw] += tied
                start = stop
        for well in orders[0, gene, :known]:
            for draw in range(draws):
                x = ranks[0, well, draw] - below[draw] / 2
                y = ranks[1, well, draw] - below[draw] / 2
                sums[0, gene, draw] += weights[well, draw] * x * y
                sums[1, gene, draw] += weights[well, draw] * x * x
                sums[2, gene, draw] += weights[well, draw] * y * y
    return sums
