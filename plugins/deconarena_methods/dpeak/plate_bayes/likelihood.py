"""Each cell's likelihood of (high, low), boiled down to a few Gaussian candidates.

Beads follow two peaks, in shares 2:1, and a background. Peaks that are far apart give one
candidate for each orientation. Peaks that overlap give a row of candidates along the ridge on
which their distance varies. A prior can then be applied many times without going back to beads.
"""

from typing import Any

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from deconarena.tasks.dpeak.plate import HIGH_SHARE
from deconarena_methods.dpeak.beads import BINS_PER_LOG2, Ints
from deconarena_methods.dpeak.plate_bayes.compiled import Numbers, Singles, inlined, kernel

# A candidate's columns. The first three each have the high gene's, then the low gene's.
LEVEL, VARIANCE, WIDER, LOG_MASS, COLUMNS = 0, 2, 4, 6, 7
# Entries of `shape`. A peak's density at z widths from its level is
# HEIGHT / (1 + a u**2 + b u**4)**2, where u = z - MODE, with an (a, b) for each side.
DIM_A, BRIGHT_A, DIM_B, BRIGHT_B, MODE, HEIGHT, INFORMATION = range(7)

LANES = 8  # Beads are padded to a multiple of this, so that no scalar loop follows the vectors.
CLOSE = 3.6  # Peaks fewer widths apart than this have a likelihood that is far from Gaussian.
NODES = 24  # The most ridge candidates on each side of distance zero.
NODE_STEP = 4.5  # In standard errors of a cell's mean: about that of the peaks' distance.
NEGLIGIBLE = 6.0  # The fall in log likelihood at which a ridge is left.
UNSEEN = 0.25  # The precision of a peak that has no beads: it may be anywhere within 2 log2.
MOST = 2 * NODES + 8


@kernel
def find_candidates(
    intensities: NDArray[np.int32],
    offsets: Ints,
    expected: Singles,
    backgrounds: Singles,
    widths: Singles,
    shape: Singles,
    table: Singles,
    ends: Ints,
) -> None:
    """Fill `table` with the candidates of some wells; `ends` says where each cell's stop.

    Args:
        expected: Cells x 4: where to look for the high and the low peak first (zero if there is
            no telling), then the level and the share of the barcode's own contamination.
        backgrounds: Each well's density of stray beads by bin, relative to the peaks' total.
        widths: A peak's width at each whole log2 level.
    """
    longest = 0
    for cell in range(len(ends)):
        longest = max(longest, offsets[cell + 1] - offsets[cell])
    beads = np.empty((2, longest + LANES), np.float32)
    visited = np.empty(2 * NODES + 1, np.bool_)
    row = 0
    for cell in range(len(ends)):
        start, stop = offsets[cell], offsets[cell + 1]
        # A zero is a failed reading, unless there are enough of them to be a gene's.
        if start < stop and intensities[start + (stop - start) // 4] > 0:
            while intensities[start] == 0:
                start += 1
        if start < stop:
            background = backgrounds[cell * len(backgrounds) // len(ends)]
            _load(intensities[start:stop], background, expected[cell, 2], expected[cell, 3], beads)
            first = float(expected[cell, 0]), float(expected[cell, 1])
            row = _search(beads, stop - start, first, widths, shape, visited, table, row)
        ends[cell] = row


@kernel
def _log2(value: Any) -> Any:
    """Within 4e-5, by arithmetic that vectorises: the exponent and a fitted polynomial."""
    bits = np.float32(value).view(np.int32)
    m = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32) - float32(1)
    tail = float32(0.415398) + m * (float32(-0.194390) + m * float32(0.045871))
    return float32(np.int32((bits >> 23) - 127)) + m * (
        float32(1.441825) + m * (float32(-0.708675) + m * tail)
    )


@kernel
def _load(
    cell: NDArray[np.int32], background: Singles, ghost: float, share: float, beads: Singles
) -> None:
    """Put each bead's log2 intensity in `beads[0]`, and the background there in `beads[1]`."""
    for bead in range(len(cell)):
        beads[0, bead] = _log2(max(float32(cell[bead]), float32(1)))
    for bead in range(len(cell)):
        beads[1, bead] = background[np.uint32(beads[0, bead] * float32(BINS_PER_LOG2))]
    if share > 0:
        for bead in range(len(cell)):
            beads[1, bead] += share * 2 / np.pi / (1 + (beads[0, bead] - ghost) ** 2) ** 2
    for bead in range(len(cell), len(cell) + LANES):
        beads[0, bead], beads[1, bead] = 1000, 1


@kernel
def _width(widths: Singles, level: float) -> float:
    level = min(max(level, 0.0), len(widths) - 1.001)
    knot = int(level)
    return float(widths[knot] + (level - knot) * (widths[knot + 1] - widths[knot]))


@inlined
def _peak(u: Any, sides: Any) -> tuple[Any, Any]:
    """A peak's unscaled density, and minus the slope of its logarithm."""
    a, b = sides[0] if u < 0 else sides[1], sides[2] if u < 0 else sides[3]
    quartic = b * u * u
    root = float32(1) / (float32(1) + u * u * (a + quartic))
    return root * root, float32(4) * u * (a + quartic + quartic) * root


@kernel
def _sweep(
    beads: Singles, count: int, high: float, low: float, widths: Singles, shape: Singles
) -> Numbers:
    """One pass over a cell's beads.

    Returns:
        The log likelihood; for the high and the low peak its slope by their levels, their
        precision, their beads and its slope by their log widths; the precision of a joint shift.
    """
    sharp_h, sharp_l = float32(1 / _width(widths, high)), float32(1 / _width(widths, low))
    mode_h, mode_l = float32(high * sharp_h + shape[MODE]), float32(low * sharp_l + shape[MODE])
    top_h = float32(HIGH_SHARE) * shape[HEIGHT] * sharp_h
    top_l = float32(1 - HIGH_SHARE) * shape[HEIGHT] * sharp_l
    sides = shape[DIM_A], shape[BRIGHT_A], shape[DIM_B], shape[BRIGHT_B]
    total = size_h = size_l = slope_h = slope_l = wide_h = wide_l = joint = float32(0)
    for bead in range((count + LANES - 1) // LANES * LANES):
        u_h, u_l = beads[0, bead] * sharp_h - mode_h, beads[0, bead] * sharp_l - mode_l
        (own_h, pull_h), (own_l, pull_l) = _peak(u_h, sides), _peak(u_l, sides)
        density = top_h * own_h + top_l * own_l + beads[1, bead]
        inverse = float32(1) / density
        member_h, member_l = top_h * own_h * inverse, top_l * own_l * inverse
        pull_h, pull_l = pull_h * member_h, pull_l * member_l
        shift = pull_h * sharp_h + pull_l * sharp_l
        total += _log2(density)
        size_h += member_h
        size_l += member_l
        slope_h += pull_h
        slope_l += pull_l
        wide_h += pull_h * u_h
        wide_l += pull_l * u_l
        joint += shift * shift
    return (
        np.log(2) * total,
        np.float64(slope_h * sharp_h),
        np.float64(slope_l * sharp_l),
        size_h * shape[INFORMATION] * sharp_h * sharp_h + UNSEEN,
        size_l * shape[INFORMATION] * sharp_l * sharp_l + UNSEEN,
        np.float64(size_h),
        np.float64(size_l),
        np.float64(wide_h + shape[MODE] * slope_h - size_h),
        np.float64(wide_l + shape[MODE] * slope_l - size_l),
        np.float64(joint),
    )


@kernel
def _search(
    beads: Singles,
    count: int,
    expected: tuple[float, float],
    widths: Singles,
    shape: Singles,
    visited: NDArray[np.bool_],
    table: Singles,
    row: int,
) -> int:
    """Add a cell's candidates to `table` from `row` on, and return the next free row."""
    first, best, explained = row, -1e30, False
    visited[:] = False
    high, low = expected
    width = _width(widths, beads[0, count // 2])
    step = width * max(NODE_STEP / np.sqrt(count), 5 / NODES)
    # Three starts, each followed by its mirror image: the expected levels and, unless those
    # account for the beads, the quantiles at which either orientation would put the peaks.
    for attempt in range(0 if high > 0 else 2, 6):
        if attempt % 2:
            high, low = low, high
            if _walked(visited, (high - low) / step):
                continue
        elif attempt == 2 and explained:
            break
        elif attempt == 2:
            high, low = beads[0, int(0.35 * count)], beads[0, int(0.9 * count)]
        elif attempt == 4:
            high, low = beads[0, int(0.65 * count)], beads[0, int(0.1 * count)]
        high, low, fit = _climb(beads, count, high, low, width, widths, shape)
        best = max(best, fit[0])
        if attempt == 0:
            explained = fit[5] + fit[6] > 0.9 * count and min(fit[5], fit[6]) > 0.15 * count
            explained &= fit[7] + fit[8] < 0.5 * count  # Or the peaks are stretched to fit.
        if abs(high - low) < CLOSE * width:
            row, best = _walk(
                beads, count, high, low, step, best, widths, shape, visited, table, row
            )
            continue
        if not _walked(visited, (high - low) / step):
            place = first
            while place < row and (
                abs(table[place, LEVEL] - high) + abs(table[place, LEVEL + 1] - low) > 2 * width
            ):
                place += 1
            mass = fit[0] + np.log(2 * np.pi / np.sqrt(fit[3] * fit[4]))
            if place == row or mass > table[place, LOG_MASS] + 1:
                _add(table, place, (high, low, 1 / fit[3], 1 / fit[4], fit[7], fit[8], mass))
                row = max(row, place + 1)
    return row


@kernel
def _climb(
    beads: Singles,
    count: int,
    high: float,
    low: float,
    width: float,
    widths: Singles,
    shape: Singles,
) -> tuple[float, float, Numbers]:
    """The nearest maximum by Fisher scoring, or a point near it if the peaks overlap."""
    move_h = move_l = 0.0
    pace_h = pace_l = 0.9
    for _ in range(16):
        fit = _sweep(beads, count, high, low, widths, shape)
        # Scoring overshoots a peak that is narrower than expected, and would swing about it.
        pace_h = 0.6 * pace_h if move_h * fit[1] < 0 else min(1.3 * pace_h, 0.9)
        pace_l = 0.6 * pace_l if move_l * fit[2] < 0 else min(1.3 * pace_l, 0.9)
        move_h, move_l = pace_h * fit[1] / fit[3], pace_l * fit[2] / fit[4]
        high, low = high + move_h, low + move_l
        gain = (fit[1] ** 2 / fit[3] + fit[2] ** 2 / fit[4]) / 2
        if gain < (1.0 if abs(high - low) < CLOSE * width else 0.25):
            break
    return high, low, fit


@kernel
def _walk(
    beads: Singles,
    count: int,
    high: float,
    low: float,
    step: float,
    best: float,
    widths: Singles,
    shape: Singles,
    visited: NDArray[np.bool_],
    table: Singles,
    row: int,
) -> tuple[int, float]:
    """Add candidates at even distances between the peaks, both ways from (high, low)."""
    origin = round((high - low) / step)
    for direction in (1, -1):
        node, last = origin + min(direction, 0), -1e30
        centre = HIGH_SHARE * high + (1 - HIGH_SHARE) * low
        while abs(node) <= NODES and not visited[node + NODES]:
            visited[node + NODES] = True
            above, below = (1 - HIGH_SHARE) * node * step, HIGH_SHARE * node * step
            fit = _sweep(beads, count, centre + above, centre - below, widths, shape)
            precision = max(fit[9], 0.7 * (fit[3] + fit[4]))
            move = (fit[1] + fit[2]) / precision
            centre += move
            top = fit[0] + move * (fit[1] + fit[2]) / 2
            mass = top + np.log(step * np.sqrt(2 * np.pi / precision))
            # Independent errors of this size keep the centre's, and blur one node into the next.
            blur = max(1.6 / precision, step * step / 14)
            _add(table, row, (centre + above, centre - below, blur, blur, fit[7], fit[8], mass))
            row, node, best = row + 1, node + direction, max(best, top)
            if top < min(best - NEGLIGIBLE, last) or min(fit[5], fit[6]) < 0.02 * count:
                break
            last = top
    return row, best


@inlined
def _walked(visited: NDArray[np.bool_], steps: float) -> bool:
    return abs(steps) < NODES and bool(visited[round(steps) + NODES])


@inlined
def _add(table: Singles, row: int, candidate: Numbers) -> None:
    for column in range(COLUMNS):
        table[row, column] = candidate[column]
