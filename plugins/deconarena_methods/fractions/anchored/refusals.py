"""Telling samples that are not blood, for which the built-in model would still find a mixture."""

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats

#: Genes of connective tissue, vessels and epithelia, which blood cells hardly express. The list is
#: model-chosen from general knowledge of these genes, and was not fitted to any data.
SOLID_GENES = (
    *("COL1A1", "COL1A2", "COL3A1", "COL4A1", "COL4A2", "COL6A1", "DCN", "LUM", "BGN", "MGP"),
    *("CALD1", "IGFBP5", "KRT8", "KRT18", "KRT19", "EPCAM", "GJA1", "CAV1", "YAP1", "NFIB"),
)
#: A tissue expresses only some of them, so their upper quartile is taken, of at least this many.
_FEWEST = 5
#: That quartile, over the median steady gene, is about 0.01 in blood and above 1 in melanomas.
_MOST_SOLID = 0.25
#: Below this share of its mRNA, a sample is mostly not blood, whatever the gains.
_LEAST_EXPLAINED = 0.1


def not_blood(solid: Floats, steady: Floats, explained: Floats) -> NDArray[np.object_]:
    """For each sample, why it is not blood, or "". The first two are samples x those genes."""
    reasons = np.full(len(explained), "", object)
    for sample in np.flatnonzero(explained < _LEAST_EXPLAINED):
        reasons[sample] = f"blood cells explain only {explained[sample]:.0%} of the mRNA"
    solid, steady = (genes[:, np.isfinite(genes[0])] for genes in (solid, steady))
    if solid.shape[1] >= _FEWEST:
        high = np.quantile(solid, 0.75, axis=1) > _MOST_SOLID * np.median(steady, axis=1)
        reasons[high] = "it expresses genes of solid tissue, such as collagens and keratins"
    return reasons
