"""Bead handling that the d-peak methods share: gates, order statistics and threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Prediction, Training
from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate, offsets_of

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Result = TypeVar("Result")

LEGACY_GATE = (2.0**4, 2.0**15)  # The intensities that the Connectivity Map's pipeline keeps.
NOT_ZERO = (1.0, np.inf)
SMALLEST_SHARE = 0.1  # The pipeline does not take a smaller cluster for a gene,
SMALLEST_CLUSTER = 10  # nor one with fewer beads.
BINS_PER_LOG2 = 4  # Of a well's pooled density: about one peak width.


class Untrained:
    """A method that works from the plate alone."""

    def fit(self, train: Training) -> None:
        """Learn nothing."""


@dataclass(frozen=True)
class Beads:
    """Log2 intensities of a run of cells: `values[offsets[c]:offsets[c + 1]]`, ascending."""

    values: Floats
    offsets: Ints

    @classmethod
    def of(cls, plate: Plate, well: int, gate: tuple[float, float] = NOT_ZERO) -> "Beads":
        """One well's beads within `gate`. A cell with none there keeps all that it has."""
        width = len(plate.barcodes)
        offsets = plate.offsets[well * width : (well + 1) * width + 1]
        linear = plate.intensities[offsets[0] : offsets[-1]]
        return cls._gated(linear, offsets - offsets[0], gate)

    @classmethod
    def of_cells(cls, plate: Plate, wells: Ints, barcodes: Ints) -> "Beads":
        """The beads of some barcodes in some wells, well by well, without zeros as in `of`."""
        cells = (wells[:, None] * len(plate.barcodes) + barcodes).ravel()
        starts = plate.offsets[cells]
        offsets = offsets_of(counts := plate.offsets[cells + 1] - starts)
        places = np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])
        return cls._gated(plate.intensities[places], offsets, NOT_ZERO)

    @classmethod
    def _gated(cls, linear: NDArray[np.int32], offsets: Ints, gate: tuple[float, float]) -> "Beads":
        beads = cls(np.log2(np.maximum(linear, 1.0)), offsets)
        return beads.where((linear >= gate[0]) & (linear <= gate[1]))

    @property
    def counts(self) -> Ints:
        """The number of beads in each cell."""
        return np.diff(self.offsets)

    def where(self, keep: NDArray[np.bool_]) -> "Beads":
        """The beads marked in `keep`. A cell with none marked keeps all that it has."""
        kept = np.diff(np.concatenate([[0], np.cumsum(keep)])[self.offsets])
        keep = keep | np.repeat(kept == 0, self.counts)
        counts = np.where(kept == 0, self.counts, kept)
        return Beads(self.values[keep], offsets_of(counts))

    def search(self, levels: Floats) -> Ints:
        """The position in `values` at which each cell reaches its level (cells x any)."""
        # Log2 intensities lie in [0, 32), so this spacing sorts all the cells as one array.
        floors = 32.0 * np.arange(len(self.counts))
        keys = self.values + np.repeat(floors, self.counts)
        return np.searchsorted(keys, np.clip(levels, 0, 31) + floors[:, None])

    def between(self, starts: Ints, stops: Ints, share: float | Floats = 0.5) -> Floats:
        """A quantile of each `values[start:stop]`, by default the median; NaN if it is empty."""
        empty = stops <= starts
        position = np.where(empty, len(self.values), starts + share * (stops - starts - 1))
        values = np.append(self.values, np.nan)
        below, above = np.floor(position).astype(np.int64), np.ceil(position).astype(np.int64)
        result: Floats = values[below] + (position - below) * (values[above] - values[below])
        return result

    def quantiles(self, shares: Floats) -> Floats:
        """Each cell's quantiles, cells x shares."""
        return self.between(self.offsets[:-1, None], self.offsets[1:, None], shares)

    def medians(self) -> Floats:
        """Each cell's median."""
        return self.between(self.offsets[:-1], self.offsets[1:])

    def or_median(self, peaks: Floats) -> Floats:
        """`peaks` (cells x 2), with the median for both genes where beads are too few to split."""
        return np.where((self.counts < FEW_BEADS)[:, None], self.medians()[:, None], peaks)


def pooled_density(values: NDArray[np.floating]) -> Floats:
    """The density of a well's log2 beads, by bin from 0 up. Miscoloured beads follow it."""
    counts = np.bincount((values * BINS_PER_LOG2).astype(np.intp), minlength=32 * BINS_PER_LOG2)
    return counts.astype(np.float64) * (BINS_PER_LOG2 / max(len(values), 1))


def in_threads(work: Callable[[int], Result], count: int) -> list[Result]:
    """`work(0)` to `work(count - 1)`, on as many threads as numba is allowed."""
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(work, range(count)))


def by_well(
    plate: Plate, work: Callable[[Beads], Floats], gate: tuple[float, float] = NOT_ZERO
) -> Floats:
    """What `work` makes of each well's beads, stacked: wells x barcodes x any."""
    return np.stack(in_threads(lambda well: work(Beads.of(plate, well, gate)), len(plate.samples)))


def table(plate: Plate, peaks: NDArray[np.floating]) -> pd.DataFrame:
    """Linear intensities, wells x genes, from log2 peaks: wells x barcodes x (high, low)."""
    linear = np.exp2(peaks, dtype=np.float64)
    return plate.frame(linear[..., 0], linear[..., 1])


def with_errors(
    plate: Plate, peaks: NDArray[np.floating], errors: NDArray[np.floating]
) -> Prediction:
    """Like `table`, with standard errors carried from log2 to the linear scale."""
    values = table(plate, peaks)
    return Prediction(values, errors=values * np.log(2) * plate.frame(*np.moveaxis(errors, -1, 0)))
