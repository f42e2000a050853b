"""Each gene's posterior: a cell's candidates averaged under a heavy-tailed prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import float32

from deconarena.tasks.dpeak.plate import HIGH_SHARE
from deconarena_methods.dpeak.beads import Ints, in_threads
from deconarena_methods.dpeak.plate_bayes.compiled import Numbers, Singles, inlined, kernel
from deconarena_methods.dpeak.plate_bayes.likelihood import (
    LEVEL,
    LOG_MASS,
    VARIANCE,
    WIDER,
)

# The prior is Student's t with three degrees of freedom. Its pull fades with distance, so a gene
# whose beads have moved far, as after a knock-down, is left where its beads are.
FREEDOM = 3.0
WIDTH_INFORMATION = 1.2  # What one bead says of its peak's log width, for tails like t(5)'s.
CELL_WIDTH_SD = 0.07  # How far one peak's log width strays from its gene's.
HOPELESS = 40.0  # A fall in log likelihood that no prior makes up for.
WELLS_A_BLOCK = 16  # Threads that took one well at a time would spend it waiting for Python.


@dataclass(frozen=True)
class Candidates:
    """A table of candidates for each of `blocks`, where each cell's end, and its beads."""

    tables: list[Singles]
    ends: Ints
    counts: Ints


@dataclass(frozen=True)
class Posterior:
    """Moments for wells x (each barcode's high and low gene). An empty cell has its prior's.

    Attributes:
        wider: The slope of the log evidence by the gene's log width.
        firmness: Minus its curvature.
    """

    mean: Singles
    variance: Singles
    wider: Singles
    firmness: Singles


def blocks(wells: int) -> list[slice]:
    """The runs of wells that a kernel takes at once."""
    return [slice(start, start + WELLS_A_BLOCK) for start in range(0, wells, WELLS_A_BLOCK)]


def posterior(cells: Candidates, centre: Singles, scale: Singles, widening: Singles) -> Posterior:
    """Apply a prior (wells x genes), with each gene's peak wider by `exp(widening)`."""
    moments, parts = np.empty((len(centre), 4, centre.shape[1]), np.float32), blocks(len(centre))

    def work(block: int) -> None:
        wells = parts[block]
        prior = centre[wells], scale[wells], widening
        _average(
            cells.tables[block], cells.ends[wells], cells.counts[wells], *prior, moments[wells]
        )

    in_threads(work, len(parts))
    return Posterior(*moments.swapaxes(0, 1))


@kernel
def _average(
    table: Singles,
    ends: Ints,
    counts: Ints,
    centres: Singles,
    scales: Singles,
    widening: Singles,
    moments: Singles,
) -> None:
    """Fill `moments`: wells x the fields of `Posterior` x genes."""
    start = 0
    for place in range(ends.size):
        well, cell = divmod(place, ends.shape[1])
        high, low, stop, beads = 2 * cell, 2 * cell + 1, ends[well, cell], counts[well, cell]
        centre, scale = centres[well], scales[well]
        prior_h = _given(centre[high], scale[high], widening[high], HIGH_SHARE * beads)
        prior_l = _given(centre[low], scale[low], widening[low], (1 - HIGH_SHARE) * beads)
        most = float32(-1e30)
        for row in range(start, stop):
            most = max(most, table[row, LOG_MASS])
        total = 0.0
        sums_h = sums_l = (0.0, 0.0, 0.0, 0.0)
        for row in range(start, stop):
            if table[row, LOG_MASS] > most - HOPELESS:
                high_fit = _meet(
                    table[row, LEVEL], table[row, VARIANCE], table[row, WIDER], prior_h
                )
                low_fit = _meet(
                    table[row, LEVEL + 1], table[row, VARIANCE + 1], table[row, WIDER + 1], prior_l
                )
                log_mass = table[row, LOG_MASS] - most + high_fit[0] + low_fit[0]
                mass = np.exp(min(max(log_mass, float32(-80)), float32(80)))
                weight = np.float64(mass) * high_fit[1] * low_fit[1]
                total += weight
                sums_h, sums_l = _tally(sums_h, weight, high_fit), _tally(sums_l, weight, low_fit)
        _finish(sums_h, total, prior_h, moments[well], high)
        _finish(sums_l, total, prior_l, moments[well], low)
        start = stop


@inlined
def _given(centre: Any, scale: Any, widening: Any, beads: float) -> Numbers:
    """A gene's prior, the precision that its beads give its log width, and the variance left."""
    firmness = WIDTH_INFORMATION * beads
    return (
        centre,
        scale * scale,
        widening,
        float32(firmness),
        float32(1 / (firmness + CELL_WIDTH_SD**-2)),
    )


@inlined
def _meet(level: Any, variance: Any, wider: Any, given: Numbers) -> Numbers:
    """One gene of a candidate under its prior.

    Returns:
        The log evidence from its width, the evidence from its level, its posterior distance from
        the prior's centre and variance, and the slope of the evidence by its log width.
    """
    centre, spread, widening, firmness, slack = given
    # The peak's own log width is integrated out, in a quadratic model of the likelihood that
    # is trusted to three standard errors.
    slope = wider - firmness * widening
    gain = widening * wider + slack * min(slope * slope, float32(9) * firmness) / float32(2)
    # Student's t is a Gaussian whose variance stretches with the distance from its centre.
    distance, inverse = level - centre, float32(1) / (spread + variance)
    stretch = float32(FREEDOM) + distance * distance * inverse
    local = spread * stretch * float32(1 / (FREEDOM + 1))
    kept = local / (variance + local)
    return gain, np.sqrt(inverse) / (stretch * stretch), kept * distance, kept * variance, slope


@inlined
def _tally(sums: Any, weight: float, fit: Numbers) -> Any:
    _, _, distance, variance, slope = fit
    return (
        sums[0] + weight * distance,
        sums[1] + weight * distance * distance + weight * variance,
        sums[2] + weight * slope,
        sums[3] + weight * slope * slope,
    )


@inlined
def _finish(sums: Numbers, total: float, given: Numbers, moments: Singles, gene: int) -> None:
    centre, spread, _, firmness, slack = given
    inverse = 1 / total if total > 0 else 0.0
    distance, slope = sums[0] * inverse, sums[2] * inverse
    passed = 1 - firmness * slack  # The part of a slope that the peak's own width leaves.
    moments[0, gene] = centre + distance
    moments[1, gene] = sums[1] * inverse - distance * distance if total > 0 else spread
    moments[2, gene] = passed * slope
    moments[3, gene] = passed * (firmness - passed * (sums[3] * inverse - slope * slope))
