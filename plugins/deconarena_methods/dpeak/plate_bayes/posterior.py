"""Each gene's posterior: a cell's candidates averaged under a heavy-tailed prior."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from deconarena.tasks.dpeak.plate import HIGH_SHARE
from deconarena_methods.dpeak.beads import Ints, in_threads
from deconarena_methods.dpeak.plate_bayes.likelihood import (
    FAST,
    LEVEL,
    LOG_MASS,
    VARIANCE,
    WIDER,
    Singles,
)

# The prior is Student's t with three degrees of freedom. Its pull fades with distance, so a gene
# whose beads have moved far, as after a knock-down, is left where its beads are.
FREEDOM = 3.0
WIDTH_INFORMATION = 1.2  # What one bead says of its peak's log width, for tails like t(5)'s.
CELL_WIDTH_SD = 0.07  # How far one peak's log width strays from its gene's.
WELLS_A_TASK = 24


@dataclass(frozen=True)
class Candidates:
    """Each well's table of candidates, where each cell's end in it, and each cell's beads."""

    tables: list[Singles]
    ends: Ints
    counts: Ints


@dataclass(frozen=True)
class Posterior:
    """Moments for wells x (high and low gene of each barcode in turn). NaN in empty cells.

    Attributes:
        wider: The slope of the log evidence by the gene's log width.
        firmness: Minus its curvature.
    """

    mean: Singles
    variance: Singles
    wider: Singles
    firmness: Singles


def posterior(cells: Candidates, centre: Singles, scale: Singles, widening: Singles) -> Posterior:
    """Apply a prior (wells x genes), with each gene's peak wider by `exp(widening)`."""
    moments = np.empty((4, *centre.shape), np.float32)

    def work(task: int) -> None:
        for well in range(len(centre))[task * WELLS_A_TASK : (task + 1) * WELLS_A_TASK]:
            prior = centre[well], scale[well], widening
            _average(cells.tables[well], cells.ends[well], cells.counts[well], *prior, moments, well)

    in_threads(work, -(-len(centre) // WELLS_A_TASK))
    return Posterior(*moments)


@njit(**FAST)
def _average(
    table: Singles,
    ends: Ints,
    counts: Ints,
    centre: Singles,
    scale: Singles,
    widening: Singles,
    moments: Singles,
    well: int,
) -> None:
    start = 0
    for cell in range(len(ends)):
        stop, h, l = ends[cell], 2 * cell, 2 * cell + 1  # noqa: E741
        firm_h = WIDTH_INFORMATION * HIGH_SHARE * counts[cell]
        firm_l = WIDTH_INFORMATION * (1 - HIGH_SHARE) * counts[cell]
        # A peak's own log width is integrated out, in a quadratic model of the likelihood.
        give_h, give_l = 1 / (firm_h + CELL_WIDTH_SD**-2), 1 / (firm_l + CELL_WIDTH_SD**-2)
        most = -1e30
        for row in range(start, stop):
            most = max(most, table[row, LOG_MASS])
        total = mean_h = mean_l = square_h = square_l = 0.0
        wider_h = wider_l = wider2_h = wider2_l = 0.0
        for row in range(start, stop):
            slope_h = table[row, WIDER] - firm_h * widening[h]
            slope_l = table[row, WIDER + 1] - firm_l * widening[l]
            log_mass = table[row, LOG_MASS] - most
            log_mass += widening[h] * table[row, WIDER] + widening[l] * table[row, WIDER + 1]
            log_mass += (give_h * min(slope_h**2, 9 * firm_h) + give_l * min(slope_l**2, 9 * firm_l)) / 2
            if log_mass < -40:
                continue
            fit_h, at_h, var_h = _meet(table[row, LEVEL], table[row, VARIANCE], centre[h], scale[h])
            fit_l, at_l, var_l = _meet(
                table[row, LEVEL + 1], table[row, VARIANCE + 1], centre[l], scale[l]
            )
            weight = np.exp(min(log_mass, 500)) * fit_h * fit_l
            total += weight
            mean_h += weight * at_h
            mean_l += weight * at_l
            square_h += weight * (at_h * at_h + var_h)
            square_l += weight * (at_l * at_l + var_l)
            wider_h += weight * slope_h
            wider_l += weight * slope_l
            wider2_h += weight * slope_h * slope_h
            wider2_l += weight * slope_l * slope_l
        for gene, mean, square, wider, wider2, firm, give in (
            (h, mean_h, square_h, wider_h, wider2_h, firm_h, give_h),
            (l, mean_l, square_l, wider_l, wider2_l, firm_l, give_l),
        ):
            if total > 0:
                passed = 1 - firm * give  # The part of a slope that the peak's own width leaves.
                moments[0, well, gene] = mean / total
                moments[1, well, gene] = square / total - (mean / total) ** 2
                moments[2, well, gene] = passed * wider / total
                moments[3, well, gene] = passed * (firm - passed * (wider2 / total - (wider / total) ** 2))
            else:
                moments[0, well, gene] = centre[gene]
                moments[1, well, gene] = scale[gene] ** 2
                moments[2, well, gene] = moments[3, well, gene] = 0
        start = stop


@njit(inline="always", **FAST)
def _meet(level: float, variance: float, centre: float, scale: float) -> tuple[float, float, float]:
    """The evidence, mean and variance of a Gaussian under a Student-t prior, nearly."""
    distance, inverse = np.float64(level - centre), 1 / np.float64(scale * scale + variance)
    stretch = FREEDOM + distance * distance * inverse
    prior = scale * scale * stretch / (FREEDOM + 1)
    pull = variance / (variance + prior)
    return np.sqrt(inverse) / (stretch * stretch), level - pull * distance, pull * prior
