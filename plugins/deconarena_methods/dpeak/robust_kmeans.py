"""The contest's third place: k-medians from fixed starts, kept if its sizes are near 2:1."""

from itertools import product

import numpy as np
import pandas as pd

from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.dpeak.beads import Beads, Floats, Untrained, by_well, table

# The entry's constants.
STARTS = np.array(list(product((0.14, 0.25, 0.30), (0.76, 0.86))))
ITERATIONS = 2
LOPSIDED = 0.82  # A bright peak is the wider, so distances to it count for less.
DIM_GAIN = 1.35  # The middle of the entry's range, 1.3 to 1.4.


class RobustKMeans(Untrained):
    """Splits linear intensities at a border between two medians, with no use of the plate.

    Args:
        rescale: Raise the dimmer peak and halve both, as the entry did. Its values are then
            about 0.8 log2 too low.
    """

    def __init__(self, *, rescale: bool = False) -> None:
        self.rescale = rescale

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        peaks = by_well(plate, _peaks)
        if self.rescale:
            peaks += np.log2(DIM_GAIN) * (peaks < peaks[..., ::-1]) - 1
        return table(plate, peaks)


def _peaks(beads: Beads) -> Floats:
    starts, stops = beads.offsets[:-1, None], beads.offsets[1:, None]
    dim, bright = beads.quantiles(STARTS[:, 0]), beads.quantiles(STARTS[:, 1])
    for _ in range(ITERATIONS):
        border = np.log2((np.exp2(dim) + LOPSIDED * np.exp2(bright)) / (1 + LOPSIDED))
        cut = np.clip(beads.search(border), starts + 1, stops - 1)
        dim, bright = beads.between(starts, cut), beads.between(cut, stops)
    ratio = np.log2(np.maximum(cut - starts, 1) / np.maximum(stops - cut, 1))
    best = np.arange(len(cut)), np.argmin(np.abs(np.abs(ratio) - 1), axis=1)
    peaks = np.column_stack([dim[best], bright[best]])
    return beads.or_median(np.where(ratio[best][:, None] >= 0, peaks, peaks[:, ::-1]))
