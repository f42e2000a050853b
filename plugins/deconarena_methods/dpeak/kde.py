"""The contest's benchmark: the two best-supported modes of a kernel density estimate."""

import numpy as np
import pandas as pd

from deconarena.formats.compiled import kernel
from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate
from deconarena_methods.dpeak.beads import (
    LEGACY_GATE,
    SMALLEST_CLUSTER,
    SMALLEST_SHARE,
    Beads,
    Floats,
    Ints,
    Untrained,
    by_well,
    table,
)

POINTS = 100  # The grid of MATLAB's ksdensity, which reaches three bandwidths past the data.
LOWEST_MODE = 1e-4
REACH = 6.0  # Bandwidths beyond which a bead's kernel is far too small to move a mode.


class Kde(Untrained):
    """Gives the best-supported mode to the high gene and the next to the low gene."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, rounded as the benchmark rounds them."""
        return table(plate, by_well(plate, _peaks, LEGACY_GATE)).round()


def _peaks(beads: Beads) -> Floats:
    medians = beads.medians()
    peaks = np.column_stack([medians, medians])
    _call_modes(beads.values, beads.offsets, peaks)
    return peaks


@kernel()
def _call_modes(values: Floats, offsets: Ints, peaks: Floats) -> None:
    for cell in range(len(peaks)):
        x = values[offsets[cell] : offsets[cell + 1]]
        if len(x) < FEW_BEADS or x[0] == x[-1]:
            continue
        spread = _median_deviation(x, peaks[cell, 0]) / 0.6745
        bandwidth = (spread if spread > 0 else x[-1] - x[0]) * (4 / (3 * len(x))) ** 0.2
        modes = _modes(x, bandwidth)
        if len(modes) == 0:
            continue
        support = np.zeros(len(modes), np.int64)
        nearest = 0
        for value in x:
            while nearest + 1 < len(modes) and 2 * value > modes[nearest] + modes[nearest + 1]:
                nearest += 1
            support[nearest] += 1
        first = np.argmax(support)
        support[first] = 0
        second = np.argmax(support)
        viable = support[second] >= max(SMALLEST_CLUSTER, SMALLEST_SHARE * len(x))
        peaks[cell, 0] = modes[first]
        peaks[cell, 1] = modes[second if viable else first]


@kernel()
def _median_deviation(x: Floats, median: float) -> float:
    """Sorted beads are furthest from their median at the ends, so those are dropped in turn."""
    first, last, deviation, previous = 0, len(x) - 1, 0.0, 0.0
    for _ in range(len(x) // 2 + 1):
        below, above = median - x[first], x[last] - median
        previous, deviation = deviation, max(below, above)
        first, last = first + (below > above), last - (below <= above)
    return deviation if len(x) % 2 else (deviation + previous) / 2


@kernel()
def _modes(x: Floats, bandwidth: float) -> Floats:
    start = x[0] - 3 * bandwidth
    step = ((x[-1] - x[0]) / bandwidth + 6) / (POINTS - 1)  # In bandwidths.
    density = np.zeros(POINTS)
    decay = np.exp(-step * step)
    for value in x:
        centre = (value - start) / bandwidth
        first = max(0, int(np.ceil((centre - REACH) / step)))
        z = first * step - centre
        # Along an even grid a Gaussian follows from two products a point.
        height, ratio = np.exp(-z * z / 2), np.exp(-z * step - step * step / 2)
        for point in range(first, min(POINTS, int((centre + REACH) / step) + 1)):
            density[point] += height
            height *= ratio
            ratio *= decay
    lowest = LOWEST_MODE * len(x) * bandwidth * np.sqrt(2 * np.pi)
    modes, found = np.empty(POINTS), 0
    for point in range(1, POINTS - 1):
        if max(lowest, density[point - 1]) < density[point] >= density[point + 1]:
            modes[found] = start + point * step * bandwidth
            found += 1
    return modes[:found]
