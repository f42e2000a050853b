"""Telling samples that are not blood, for which the built-in model would still find a mixture."""

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats

#: Genes that blood cells hardly express: of stroma, vessels, epithelia, melanocytes and the brain.
#: They are model-chosen from general knowledge. A dissociated tumour has lost the first two kinds.
SOLID_GENES = (
    ("COL1A1", "COL1A2", "COL3A1", "DCN", "LUM", "MGP"),
    ("COL4A1", "COL4A2", "CALD1", "IGFBP5", "GJA1", "CAV1"),
    ("KRT8", "KRT18", "KRT19", "EPCAM", "CDH1", "CLDN4"),
    ("PMEL", "MLANA", "TYR", "DCT", "SOX10", "PLP1"),
    ("GFAP", "AQP4", "PTPRZ1", "SNAP25", "GPM6A", "MAP1B"),
)
#: A table cut down to expressed genes keeps a kind's odd ones, so it must have this many.
_FEWEST = 4
#: A kind's median over the median steady gene is under 0.2 in blood, and about 5 in melanomas.
_MOST_SOLID = 0.4
#: Below this share of its mRNA, a sample is mostly not blood, whatever the gains.
_LEAST_EXPLAINED = 0.1


def not_blood(solid: Floats, steady: Floats, explained: Floats) -> NDArray[np.object_]:
    """For each sample, why it is not blood, or "". The first two are samples x those genes."""
    reasons = np.full(len(explained), "", object)
    for sample in np.flatnonzero(explained < _LEAST_EXPLAINED):
        reasons[sample] = f"blood cells explain only {explained[sample]:.0%} of the mRNA"
    limit = _MOST_SOLID * np.median(steady[:, np.isfinite(steady[0])], axis=1)
    for names, kind in zip(SOLID_GENES, np.hsplit(solid, len(SOLID_GENES)), strict=True):
        if (present := np.isfinite(kind[0])).sum() >= _FEWEST:
            high = np.median(kind[:, present], axis=1) > limit
            reasons[high] = f"it expresses genes of solid tissue, such as {names[0]} and {names[1]}"
    return reasons
