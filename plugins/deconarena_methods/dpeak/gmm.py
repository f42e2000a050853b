"""Gaussian mixtures: the contest's second place, and two published relatives."""

import numpy as np
import pandas as pd

from deconarena.tasks.dpeak.normalise import MAD_TO_SD, known_median
from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate
from deconarena_methods.dpeak.beads import (
    LEGACY_GATE,
    SMALLEST_SHARE,
    Beads,
    Floats,
    Untrained,
    by_well,
    in_threads,
    table,
)
from deconarena_methods.dpeak.flips import FEWEST_WELLS, odds_of_swap, swapped
from deconarena_methods.dpeak.mixture import fit_normals, without_isolated

EXTREMES = np.array([0.0, 1.0])
OUTER_SIXTHS = np.array([1 / 6, 5 / 6])  # Inside the two peaks, whichever is the brighter.
ENTRY_STEPS, SWAP_ROUNDS = 10, 20  # The entry's.
STEPS = 40
DOUBTFUL = 4.0  # Standard deviations between a low call and the gene's plate-wide level.
SEARCH = 0.5  # Log2 units either side of that level: two peak widths.


class Gmm(Untrained):
    """The second place: a mixture for each cell, relabelled by plate-wide levels and sizes."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        calls = by_well(plate, _entry_calls, LEGACY_GATE)
        split = np.abs(calls[:, :, 0, 0] - calls[:, :, 1, 0]) > 0
        for _ in range(SWAP_ROUNDS):
            swap = split & (odds_of_swap(calls, split, pooled=False).sum(axis=-1) > 0)
            if not swap.any():
                break
            calls = swapped(calls, swap)
        peaks = calls[..., 0]
        low = np.where(split, peaks[..., 1], np.nan)
        level = np.nan_to_num(known_median(low))
        spread = MAD_TO_SD * known_median(np.abs(low - level))
        doubtful = np.abs(peaks[..., 1] - level) > np.maximum(DOUBTFUL * spread, SEARCH)
        doubtful &= split.sum(axis=0) >= FEWEST_WELLS

        def revised(well: int) -> Floats:
            beads = Beads.of(plate, well, LEGACY_GATE)
            found = _search_low_peak(beads, level)
            return np.where(doubtful[well, :, None] & ~np.isnan(found), found, peaks[well])

        return table(plate, np.stack(in_threads(revised, len(peaks))))


class PlainGmm(Untrained):
    """Young and others (2016): two free normals, the heavier being the high gene."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        return table(plate, by_well(plate, lambda beads: beads.or_median(_plain_peaks(beads))))


class AggregateGmm(Untrained):
    """Li and others (2017): outliers removed, then each well started from a fit to all wells."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        shares = (np.arange(12) + 0.5) / 12
        sample = by_well(plate, lambda beads: without_isolated(beads).quantiles(shares))
        rows = np.sort(np.hstack(list(sample)), axis=1)
        present = ~np.isnan(rows)
        pooled = Beads(rows[present], np.concatenate([[0], np.cumsum(present.sum(axis=1))]))
        aggregate = _plain_peaks(pooled)

        def peaks(beads: Beads) -> Floats:
            fits = fit_normals(without_isolated(beads), aggregate, steps=STEPS, tied=True)
            return beads.or_median(fits[..., 0])

        return table(plate, by_well(plate, peaks))


def _heavier_first(fits: Floats) -> Floats:
    return swapped(fits, fits[:, 1, 1] > fits[:, 0, 1])


def _plain_peaks(beads: Beads) -> Floats:
    return _heavier_first(fit_normals(beads, beads.quantiles(OUTER_SIXTHS), steps=STEPS))[..., 0]


def _entry_calls(beads: Beads) -> Floats:
    """Cells x (high, low) x (level, share of beads)."""
    beads = without_isolated(beads)
    calls = _heavier_first(fit_normals(beads, beads.quantiles(EXTREMES), steps=ENTRY_STEPS))
    calls[..., 1] /= np.maximum(beads.counts, 1)[:, None]
    single = (calls[:, 1, 1] < SMALLEST_SHARE) | (beads.counts < FEW_BEADS)
    calls[single, :, 0] = beads.medians()[single, None]
    return calls


def _search_low_peak(beads: Beads, level: Floats) -> Floats:
    """Peaks if the beads near `level` are the low gene's and the rest the high's; else NaN."""
    first, last = beads.search(level[:, None] + [-SEARCH, SEARCH]).T
    near = last - first
    rest = beads.counts - near
    middle = beads.offsets[:-1] + rest // 2
    middle += np.where(middle >= first, near, 0)
    found = (near >= SMALLEST_SHARE * beads.counts) & (near < rest) & (beads.counts >= FEW_BEADS)
    high = beads.between(middle, middle + found)
    return np.where(found[:, None], np.column_stack([high, beads.between(first, last)]), np.nan)
