"""Statistics under bootstrap weights, for all draws and targets at once.

Values are samples x targets, `known` marks the cells that count, and weights are draws x samples.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deconarena.contract.data import Floats
from deconarena.contract.measures import ratio

Mask = NDArray[np.bool_]
#: The ends of a 95% interval.
TAILS = (0.025, 0.975)
#: A variance this small beside the mean square is rounding error: the values are constant.
_ROUNDING = 1e-13


class Moments(NamedTuple):
    """Means, variances (over n) and the covariance of x and y, each draws x targets."""

    mean_x: Floats
    mean_y: Floats
    var_x: Floats
    var_y: Floats
    cov: Floats

    @property
    def correlation(self) -> Floats:
        """Pearson's R: 0 where y is constant, and undefined where x is."""
        r = np.clip(ratio(self.cov, np.sqrt(self.var_x * self.var_y), 0), -1, 1)
        return np.where(self.var_x > 0, r, np.nan)


def donor_weights(donors: Sequence[str], study: str, count: int) -> Floats:
    """Draws x samples: how often each sample's donor is drawn.

    The draws depend only on the study and its donors, so they are the same for every method, seed
    and fold order, and for datasets that score the same people.
    """
    names, members = np.unique(donors, return_inverse=True)
    generator = np.random.default_rng(zlib.crc32("\n".join([study, *names]).encode()))
    size = len(names)
    drawn = generator.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
    times = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)
    return times[:, members].astype(np.float64)


def interval(draws: Floats) -> tuple[float, float]:
    """The central 95% of the draws in which the value is defined."""
    known = draws[~np.isnan(draws)]
    low, high = np.quantile(known, TAILS) if len(known) else (np.nan, np.nan)
    return float(low), float(high)


def totals(values: Floats, weights: Floats) -> Floats:
    """Weighted sums over samples. `values` may have a leading axis of draws."""
    summed: Floats = weights @ values if values.ndim == 2 else (weights[:, None] @ values)[:, 0]
    return summed


def moments(x: Floats, y: Floats, known: Mask, weights: Floats) -> Moments:
    """The weighted moments of x and y, which may each have a leading axis of draws."""
    share = ratio(1.0, totals(known.astype(np.float64), weights))
    first = known.argmax(axis=0), np.arange(known.shape[1])
    sides = []
    for values in (x, y):
        # Measuring from one of the values keeps a small spread around a large mean exact.
        origin = values[(..., *first)]
        shifted = np.where(known, values - origin[..., None, :], 0)
        mean, square = totals(shifted, weights) * share, totals(shifted**2, weights) * share
        variance = square - mean**2
        constant = variance <= _ROUNDING * (square + _ROUNDING * origin**2)
        sides.append((shifted, mean, origin + mean, np.where(constant, 0, variance)))
    (dx, mx, mean_x, var_x), (dy, my, mean_y, var_y) = sides
    cov = np.where(var_x * var_y == 0, 0, totals(dx * dy, weights) * share - mx * my)
    return Moments(mean_x, mean_y, var_x, var_y, cov)


def ranks(values: Floats, known: Mask, weights: Floats) -> Floats:
    """Each value's mean rank in each draw, less a half: draws x samples x targets."""
    count, targets = len(values), np.arange(values.shape[1])
    order = np.argsort(np.where(known, values, np.inf), axis=0)
    ordered = np.where(known, values, np.inf)[order, targets]
    # With the draws last, each step moves whole rows.
    below = np.zeros((count + 1, len(targets), len(weights)))
    np.cumsum(np.ascontiguousarray(weights.T / 2)[order], axis=0, out=below[1:])
    steps = np.ones((count + 1, len(targets)), bool)
    steps[1:-1] = ordered[1:] != ordered[:-1]
    place = np.arange(count + 1)[:, None]
    start = np.maximum.accumulate(np.where(steps, place, 0), axis=0)[:-1]
    stop = np.minimum.accumulate(np.where(steps, place, count)[::-1], axis=0)[::-1][1:]
    back = np.argsort(order, axis=0), targets
    ranked: Floats = below[start[back], targets] + below[stop[back], targets]
    return ranked.transpose(2, 0, 1)


def medians(values: Floats, known: Mask, weights: Floats) -> Floats:
    """The median of each target in each draw."""
    targets = np.arange(values.shape[1])
    order = np.argsort(np.where(known, values, np.inf), axis=0)
    ordered = values[order, targets]
    below = np.cumsum(weights[:, order] * known[order, targets], axis=1)
    half = below[:, -1:] / 2
    lower, upper = (below >= half).argmax(axis=1), (below > half).argmax(axis=1)
    return np.where(half[:, 0] > 0, (ordered[lower, targets] + ordered[upper, targets]) / 2, np.nan)
