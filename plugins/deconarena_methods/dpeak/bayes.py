"""Qiu and others (2020): each gene's marginal posterior on a grid, from one well's beads."""

import numpy as np

from deconarena import Prediction
from deconarena.formats.compiled import kernel
from deconarena.tasks.dpeak.plate import HIGH_SHARE, Plate
from deconarena_methods.dpeak.beads import (
    BINS_PER_LOG2,
    Beads,
    Floats,
    Ints,
    Untrained,
    by_well,
    pooled_density,
    with_errors,
)

STEP = 1 / 16  # The paper's grid, in log2.
MISCOLOURED = 0.01
T3_HEIGHT = 2 / (np.pi * np.sqrt(3))
# A level is left off the grid if the beads that it would explain are fewer than this share of
# what the best level explains. A peak cannot be there, and the grid shrinks a hundredfold.
EMPTY_LEVEL = 0.08


class Bayes(Untrained):
    """Two Student-t peaks of fixed width and 1% of miscoloured beads, under a flat prior."""

    def predict(self, plate: Plate) -> Prediction:
        """The mean and the standard deviation of each gene's marginal distribution."""
        moments = by_well(plate, _moments)
        return with_errors(plate, moments[..., 0], moments[..., 1])


def _moments(beads: Beads) -> Floats:
    levels = np.arange(0, 24, STEP)
    scales = 0.15 + 5.3 * np.exp2(-0.75 * levels)
    pooled = pooled_density(beads.values)[(beads.values * BINS_PER_LOG2).astype(np.intp)]
    strays = MISCOLOURED / (1 - MISCOLOURED) * pooled
    return _marginals(beads.values, strays, beads.offsets, levels, 1 / scales)


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _marginals(
    values: Floats, strays: Floats, offsets: Ints, levels: Floats, sharpness: Floats
) -> Floats:
    """Cells x (high, low) x (mean, standard deviation)."""
    moments = np.full((len(offsets) - 1, 2, 2), np.nan)
    for cell in range(len(moments)):
        x, stray = values[offsets[cell] : offsets[cell + 1]], strays[offsets[cell] :]
        if len(x) == 0:
            continue
        first, last = max(0, int((x[0] - 0.5) / STEP)), min(len(levels), int((x[-1] + 0.5) / STEP))
        density, support = np.empty((last - first, len(x))), np.zeros(last - first)
        for row in range(last - first):
            level, sharp, total = levels[first + row], sharpness[first + row], 0.0
            for bead in range(len(x)):
                height = 1 / (1 + ((x[bead] - level) * sharp) ** 2 / 3) ** 2
                density[row, bead] = T3_HEIGHT * sharp * height
                total += height
            support[row] = total
        kept = np.nonzero(support >= EMPTY_LEVEL * support.max())[0]
        posterior = _posterior(density, stray, kept)
        for gene in range(2):
            mean = square = 0.0
            for i in range(len(kept)):
                for j in range(len(kept)):
                    level = levels[first + kept[j if gene else i]]
                    mean += posterior[i, j] * level
                    square += posterior[i, j] * level * level
            moments[cell, gene, 0] = mean
            moments[cell, gene, 1] = np.sqrt(square - mean * mean + STEP**2 / 12)
    return moments


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _posterior(density: Floats, stray: Floats, kept: Ints) -> Floats:
    """The probability of each (high, low) among the kept levels."""
    size, count = len(kept), density.shape[1]
    high, low = np.empty((count, size)), np.empty((count, size))
    for bead in range(count):
        for i in range(size):
            high[bead, i] = HIGH_SHARE * density[kept[i], bead] + stray[bead]
            low[bead, i] = (1 - HIGH_SHARE) * density[kept[i], bead]
    likelihood = np.ones((size, size))
    # Products take the place of logarithms. Beads come in batches that each span the cell, so
    # that rescaling after a batch keeps the levels that matter in range.
    batches = count // 32 + 1
    for batch in range(batches):
        for bead in range(batch, count, batches):
            for i in range(size):
                own = high[bead, i]
                for j in range(size):
                    likelihood[i, j] *= own + low[bead, j]
        likelihood *= 1 / likelihood.sum()
    return likelihood
