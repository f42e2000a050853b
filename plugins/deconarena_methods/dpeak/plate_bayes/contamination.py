"""A third population of beads on some barcodes: a dim cloud that nearly every well has.

Left out of the model, it is taken for the low gene wherever the two peaks overlap. Each function
gives barcodes x 2: the cloud's level less a well's brightness, and its share (zero for none).
"""

import numpy as np

from deconarena.tasks.dpeak.normalise import known_median
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.dpeak.beads import Beads, Floats, Ints
from deconarena_methods.dpeak.plate_bayes.compiled import Singles
from deconarena_methods.dpeak.plate_bayes.noise import ASSUMED

BELOW = 1.5  # Log2 under a cell's median or its peaks, where a cloud is looked for.
BEYOND = 0.8  # A peak that this border cuts through has its dim side nearer to it than this.
MOST_WELLS = 0.8  # The share of wells that must have the cloud.
LEAST_LOW_SHARE = 0.23  # Three SDs under a third, on the most uneven of three real plates.


def under_median(beads: Beads, plate: Plate, brightness: Singles, few: Ints, many: Ints) -> Floats:
    """Clouds that are clearly too small to be the low gene. It needs no peaks to be fitted.

    The `beads` of a `few` wells settle most barcodes, and `many` wells are counted for the rest.
    """
    clouds = _cloud(beads, beads.medians().reshape(len(few), -1), brightness[few])
    unsettled = np.flatnonzero(np.abs(clouds[:, 1] - LEAST_LOW_SHARE) < 2 * clouds[:, 2])
    more = Beads.of_cells(plate, many, unsettled)
    clouds[unsettled] = _cloud(more, more.medians().reshape(len(many), -1), brightness[many])
    level, share, error = clouds.T
    return np.column_stack([level, np.where(share + 2 * error < LEAST_LOW_SHARE, share, 0)])


def under_peaks(beads: Beads, peaks: Singles, brightness: Singles) -> Floats:
    """Clouds that both fitted `peaks` (wells x barcodes x 2) leave unexplained."""
    return _cloud(beads, peaks.min(axis=-1).astype(np.float64), brightness)[:, :2]


def _cloud(beads: Beads, ceilings: Floats, brightness: Singles) -> Floats:
    """Barcodes x (level, share, the share's error) of what lies well under wells x barcodes."""
    starts, shape = beads.offsets[:-1], ceilings.shape
    stops = beads.search(np.nan_to_num(ceilings).reshape(-1, 1) - BELOW)[:, 0]
    levels = beads.between(starts, stops).reshape(shape)
    dim, counts = (stops - starts).reshape(shape), beads.counts.reshape(shape)
    apart = (ceilings - levels > BELOW + BEYOND) & (dim > ASSUMED.strays * counts)
    total = np.maximum(counts.sum(axis=0), 1)
    share = np.where(apart.mean(axis=0) >= MOST_WELLS, dim.sum(axis=0) / total, 0)
    level = np.nan_to_num(known_median(levels - brightness[:, None]))
    return np.column_stack([level, share, np.sqrt(share / total)])
