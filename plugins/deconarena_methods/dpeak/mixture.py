"""Mixtures of two normals, fitted to each cell's log2 beads by expectation maximisation."""

import numpy as np
from numpy.typing import NDArray

from deconarena.formats.compiled import kernel
from deconarena.tasks.dpeak.plate import HIGH_SHARE
from deconarena_methods.dpeak.beads import Beads, Floats, Ints

SMALLEST_VARIANCE = 1e-4
SETTLED = 1e-3  # Log2 units; a twentieth of the best standard error that a cell allows.
# A bead is isolated if under this share of its cell lies within about two peak widths of it.
NEIGHBOURHOOD, FEWEST_NEIGHBOURS = 0.6, 0.1


def without_isolated(beads: Beads) -> Beads:
    """The beads that have neighbours, as those of a peak do."""
    return beads.where(_has_neighbours(beads.values, beads.offsets))


def fit_normals(beads: Beads, means: Floats, *, steps: int, tied: bool = False) -> Floats:
    """Fit two normals to each cell, starting from `means` (cells x 2).

    With `tied` they have one variance and the assay's shares, the first being the high gene's.

    Returns:
        Cells x 2 x (mean, beads).
    """
    share = HIGH_SHARE if tied else 0.5
    return _fit(beads.values, beads.offsets, np.ascontiguousarray(means), share, steps, tied)


@kernel()
def _has_neighbours(values: Floats, offsets: Ints) -> NDArray[np.bool_]:
    keep = np.empty(len(values), np.bool_)
    for cell in range(len(offsets) - 1):
        start, stop = offsets[cell], offsets[cell + 1]
        first = last = start
        for bead in range(start, stop):
            while values[first] < values[bead] - NEIGHBOURHOOD:
                first += 1
            while last < stop and values[last] <= values[bead] + NEIGHBOURHOOD:
                last += 1
            keep[bead] = last - first >= FEWEST_NEIGHBOURS * (stop - start)
    return keep


@kernel()
def _fit(
    values: Floats, offsets: Ints, means: Floats, share: float, steps: int, tied: bool
) -> Floats:
    fits = np.full((len(means), 2, 2), np.nan)
    for cell in range(len(means)):
        x = values[offsets[cell] : offsets[cell + 1]]
        count = len(x)
        if count == 0:
            continue
        total = squares = 0.0
        for value in x:
            total += value
            squares += value * value
        a, b, size = means[cell, 0], means[cell, 1], share * count
        var_a = var_b = max((squares / count - (total / count) ** 2) / 2, SMALLEST_VARIANCE)
        for _ in range(steps):
            weight = share if tied else size / count
            prior = np.log((1 - weight) / weight * np.sqrt(var_a / var_b))
            half_a, half_b = 0.5 / var_a, 0.5 / var_b
            size = first = second = 0.0
            for value in x:
                odds = prior + (value - a) ** 2 * half_a - (value - b) ** 2 * half_b
                member = 1 / (1 + np.exp(odds))
                size += member
                first += member * value
                second += member * value * value
            if min(size, count - size) < 1e-6:
                break
            moved = abs(first / size - a) + abs((total - first) / (count - size) - b)
            a, b = first / size, (total - first) / (count - size)
            var_a = max(second / size - a * a, SMALLEST_VARIANCE)
            var_b = max((squares - second) / (count - size) - b * b, SMALLEST_VARIANCE)
            if tied:
                var_a = var_b = (size * var_a + (count - size) * var_b) / count
            if moved < SETTLED:
                break
        fits[cell, 0, 0], fits[cell, 0, 1] = a, size
        fits[cell, 1, 0], fits[cell, 1, 1] = b, count - size
    return fits
