"""Conformal intervals, and the check that a sample is like those they were calibrated on."""

from dataclasses import dataclass

import numpy as np

from deconarena import storable
from deconarena_methods.fractions.networks.features import Array

QUANTILES = (0.10, 0.25, 0.50, 0.75, 0.90)
#: The positions among the five quantiles of each interval's ends, and its coverage.
INTERVALS = ((1, 3, 0.5), (0, 4, 0.8))
#: The fewest held-out samples that calibrate anything.
FEWEST_SAMPLES = 10
#: Rows of a source that its description is made from.
DESCRIBED = 1200
#: A sample is unlike a source past a fence on the logs of each held-out distance, this many
#: interquartile ranges above the upper quartile. 3 is Tukey's "far out". The distance off the axes
#: is what another study moves: between pbmc3k and pbmc4k, 1 parts the studies and 3 does not.
FENCES = np.array([3.0, 1.0, 3.0])
#: The fence is at least this factor above the upper quartile. Distances over thousands of genes
#: vary so little within a pool of cells that a closer one would refuse the next pool.
MARGIN = 1.25
#: The share of genes that the markers of one type are taken to be.
MARKERS = 0.02


def valid_fractions(estimate: Array) -> Array:
    """Samples x types without negative values, each row summing to one."""
    fractions = np.maximum(estimate, 0) + 1e-12
    return np.asarray(fractions / fractions.sum(axis=1, keepdims=True))


def valid(outputs: Array) -> tuple[Array, Array]:
    """Fractions that sum to one, and uncrossed quantiles about them, from samples x types x 5."""
    estimate = outputs.mean(axis=2)
    fractions = valid_fractions(estimate)
    return fractions, np.sort(outputs, axis=2) + (fractions - estimate)[..., None]


def conformal_margins(quantiles: Array, truth: Array) -> Array:
    """How far each interval must widen to cover held-out truth: types x 2, NaN if too few.

    This is conformalised quantile regression (Romano, Patterson and Candes 2019).
    """
    margins = np.full((truth.shape[1], len(INTERVALS)), np.nan)
    for column, measured in enumerate(~np.isnan(truth).T):
        if (count := measured.sum()) >= FEWEST_SAMPLES:
            y, own = truth[measured, column], quantiles[measured, column]
            for number, (low, high, coverage) in enumerate(INTERVALS):
                scores = np.sort(np.maximum(own[:, low] - y, y - own[:, high]))
                margins[column, number] = scores[int(np.ceil((count + 1) * coverage)) - 1]
    return margins


def widened(fractions: Array, quantiles: Array, margins: Array) -> Array:
    """The quantiles with `margins` (samples x types x 2): in order, in [0, 1], NaN without any."""
    inner, outer = margins[..., 0], margins[..., 1]
    median = quantiles[..., 2] + 0 * outer
    low = np.minimum(quantiles[..., 0] - outer, np.minimum(median, fractions))
    high = np.maximum(quantiles[..., 4] + outer, np.maximum(median, fractions))
    lower = np.clip(quantiles[..., 1] - inner, low, median)
    upper = np.clip(quantiles[..., 3] + inner, median, high)
    return np.asarray(np.clip(np.stack([low, lower, median, upper, high], axis=2), 0, 1))


@storable
@dataclass(frozen=True, eq=False)
class Calibration:
    """One reference or cohort: what its samples look like, and its intervals' margins.

    Attributes:
        centre, axes, lengths: the mean input, the leading principal axes, and the standard
            deviation along each.
        noise: each gene's standard deviation about those axes.
        limits: the largest of each of the `distances` that are still like this source.
    """

    name: str
    margins: Array
    centre: Array
    axes: Array
    lengths: Array
    noise: Array
    limits: Array

    def distances(self, x: Array) -> Array:
        """Samples x 3, in units of the limits: along the axes, off them, and off them in the few
        genes most in excess. An unknown type's markers are too few to move a mean over all genes.
        """
        along = (x - self.centre) @ self.axes.T
        off = (x - self.centre - along @ self.axes) / self.noise
        few = int(np.ceil(MARKERS * x.shape[1]))
        excess = np.partition(off, -few, axis=1)[:, -few:]
        squares = [(part**2).mean(axis=1) for part in (along / self.lengths, off, excess)]
        return np.asarray(np.sqrt(np.column_stack(squares)) / self.limits)


def calibrate(
    name: str, x: Array, truth: Array, quantiles: Array, fold: Array, rng: np.random.Generator
) -> Calibration | None:
    """A source's calibration from its out-of-fold quantiles; None if it is too small."""
    margins = conformal_margins(quantiles, truth)
    if np.isnan(margins).all() or len(set(fold)) < 2:
        return None
    rows = rng.permutation(len(x))[:DESCRIBED]
    x, fold, rank = x[rows], fold[rows], truth.shape[1]

    def described(rows: Array, limits: Array) -> Calibration:
        centre = rows.mean(axis=0)
        centred = rows - centre
        axes = _leading_axes(centred, max(1, min(rank, len(rows) // 4, x.shape[1] // 2)), rng)
        along = centred @ axes.T
        variance = ((centred - along @ axes) ** 2).mean(axis=0)
        noise = np.sqrt(variance + variance.mean() + 1e-12)
        return Calibration(name, margins, centre, axes, along.std(axis=0) + 1e-6, noise, limits)

    unseen = [described(x[fold != k], np.ones(3)).distances(x[fold == k]) for k in set(fold)]
    lower, upper = np.quantile(np.log(np.concatenate(unseen) + 1e-9), [0.25, 0.75], axis=0)
    return described(x, np.exp(upper + np.maximum(FENCES * (upper - lower), np.log(MARGIN))))


def _leading_axes(centred: Array, rank: int, rng: np.random.Generator) -> Array:
    """Rank x genes, by randomised subspace iteration."""
    basis = rng.standard_normal((centred.shape[1], rank + 5)).astype(centred.dtype)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    return np.asarray(np.linalg.svd(centred @ basis, full_matrices=False)[2][:rank] @ basis.T)
