"""Robust multi-array average (Irizarry et al. 2003), and its frozen form for later arrays.

Three steps on the perfect-match cells: take off each array's background, give all arrays the same
quantiles, and summarise each probe set by median polish of the logarithms. The quantiles and the
probes' effects are all that arrays learn from one another, so keeping those two freezes it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.expression.quantiles import Floats, at_average_ranks, runs, sort_with_order
from deconarena.formats.store import storable

# These three are the values of R's affy, whose results this matches.
DENSITY_POINTS = 16_384
POLISH_ROUNDS = 10
POLISH_TOLERANCE = 0.01
# Values polished at a time, so that they stay in the cache.
BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Ranked:
    """One array's probes as `levels[level]`. Scanners give few distinct values, so this is cheap.

    Attributes:
        levels: the distinct intensities, ascending.
        counts: how many probes have each.
    """

    levels: Floats
    counts: NDArray[np.intp]
    level: NDArray[np.int32]

    def normalised(self, target: Floats) -> Floats:
        """log2 of the target's quantile for each probe."""
        start = np.cumsum(self.counts) - self.counts
        logged: Floats = np.log2(at_average_ranks(target, start, self.counts))
        return logged.take(self.level)


@storable
@dataclass(frozen=True, eq=False)
class FrozenRma:
    """What RMA learned from its arrays.

    Attributes:
        sizes: the number of probes in each probe set, whose probes lie side by side.
        target: the quantiles.
        effects: each probe's log2 affinity.
    """

    sizes: NDArray[np.intp]
    target: Floats
    effects: Floats

    def summarise(self, array: Ranked) -> Floats:
        """log2 expression of each probe set, from this array alone."""
        residuals = array.normalised(self.target) - self.effects
        expression = np.empty(len(self.sizes))
        for sets, probes in _blocks(self.sizes, BLOCK):
            expression[sets] = _median(residuals.take(probes))
        return expression


def rank_probes(intensities: Floats) -> Ranked:
    """One array's perfect-match intensities, sorted once for all the steps."""
    ordered, order = sort_with_order(intensities)
    start, counts = runs(ordered)
    level = np.empty(len(order), np.int32)
    level[order] = np.repeat(np.arange(len(start), dtype=np.int32), counts)
    return Ranked(ordered[start].astype(np.float64), counts, level)


def subtract_background(array: Ranked) -> Ranked:
    """Each probe's expected signal, if signal is exponential and background is normal."""
    from scipy.special import erfcx

    levels, counts = array.levels, array.counts
    below = levels < _mode(levels, counts)
    mean = _mode(levels[below], counts[below])
    below, above = levels < mean, levels > mean
    rate = 1 / _mode(levels[above] - mean, counts[above])
    if counts[below].sum() < 2:
        raise _no_background()
    spread = np.sqrt(2 * (counts[below] @ (levels[below] - mean) ** 2) / (counts[below].sum() - 1))
    shifted = levels - mean - rate * spread**2
    # The normal density over the normal distribution function, in a form that cannot underflow.
    mills = np.sqrt(2 / np.pi) / erfcx(-shifted / spread / np.sqrt(2))
    signal = shifted + spread * mills
    if not (signal > 0).all():
        raise _no_background()
    return Ranked(signal, counts, array.level)


def _no_background() -> InputError:
    return InputError("its intensities are too uniform to estimate a background: a blank scan?")


def _mode(levels: Floats, counts: NDArray[np.intp]) -> float:
    """The peak of an Epanechnikov density estimate, on the grid that R's affy uses."""
    if len(levels) < 2:
        raise _no_background()
    total, size = int(counts.sum()), DENSITY_POINTS
    deviation = np.sqrt(counts @ (levels - counts @ levels / total) ** 2 / (total - 1))
    places = (total - 1) * np.array([0.25, 0.75])
    ends = np.cumsum(counts)
    under, over = (levels[ends.searchsorted(f(places), "right")] for f in (np.floor, np.ceil))
    quartiles = under + (places % 1) * (over - under)
    # Silverman's rule of thumb.
    width = 0.9 * (min(deviation, np.ptp(quartiles) / 1.34) or deviation) * total**-0.2
    low, high = levels[0] - 7 * width, levels[-1] + 7 * width

    place = (levels - low) / ((high - low) / (size - 1))
    left = np.minimum(place.astype(np.intp), size - 2)
    mass = np.bincount(left, counts * (1 - (place - left)), size)
    mass += np.bincount(left + 1, counts * (place - left), size)
    step, reach = 2 * (high - low) / (2 * size - 1), width * np.sqrt(5)
    offsets = np.arange(-int(reach / step), int(reach / step) + 1) * step
    density = np.convolve(mass, 1 - (offsets / reach) ** 2, "same")
    points = np.linspace(low + 4 * width, high - 4 * width, size)
    return float(points[np.interp(points, np.linspace(low, high, size), density).argmax()])


def rma(arrays: list[Ranked], sizes: NDArray[np.intp]) -> tuple[Floats, FrozenRma]:
    """log2 expression, arrays x probe sets, and the frozen form that gives the same values."""
    target = np.zeros(len(arrays[0].level))
    for array in arrays:
        target += np.repeat(array.levels, array.counts)
    target /= len(arrays)
    values = np.empty((len(arrays), len(target)))
    for row, array in zip(values, arrays, strict=True):
        row[:] = array.normalised(target)
    expression, effects = np.empty((len(arrays), len(sizes))), np.empty(len(target))
    for sets, probes in _blocks(sizes, BLOCK // len(arrays)):
        expression[:, sets], effects[probes] = _median_polish(values.take(probes, axis=1))
    return expression, FrozenRma(sizes, target, effects)


def _blocks(
    sizes: NDArray[np.intp], probes: int
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Probe sets of one size, about `probes` probes at a time, and the places of their probes."""
    starts, order = np.cumsum(sizes) - sizes, np.argsort(sizes, kind="stable")
    for sets in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[sets[0]])
        step = max(probes // size, 1)
        for first in range(0, len(sets), step):
            some = sets[first : first + step]
            yield some, starts[some, None] + np.arange(size)


def _median(values: NDArray[Any]) -> Floats:
    """Along the last axis. Sorting short rows is faster than numpy's median."""
    ordered, size = np.sort(values), values.shape[-1]
    middle: Floats = (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2
    return middle


def _median_polish(residuals: Floats) -> tuple[Floats, Floats]:
    """Tukey's polish of arrays x sets x probes: expression (arrays x sets) and probe effects."""
    arrays, sets, probes = residuals.shape
    expression, effects = np.zeros((arrays, sets)), np.zeros((sets, probes))
    active, before = np.arange(sets), np.zeros(sets)
    for _ in range(POLISH_ROUNDS):
        by_probe = _median(np.ascontiguousarray(residuals.transpose(1, 2, 0)))
        residuals -= by_probe
        by_array = _median(residuals)
        residuals -= by_array[..., None]
        effects[active] += by_probe
        expression[:, active] += by_array
        size = np.abs(residuals).sum(axis=0).sum(axis=1)
        going = (size > 0) & (np.abs(size - before) >= POLISH_TOLERANCE * size)
        if not going.any():
            break
        active, before = active[going], size[going]
        if not going.all():
            residuals = residuals.compress(going, axis=1)
    overall = _median(effects)
    return expression + overall, effects - overall[:, None]
