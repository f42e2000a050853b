"""The input of the `dpeak` task: a plate's beads, grouped by well and barcode."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.formats.store import storable

HIGH_SHARE = 2 / 3  # The assay couples two beads to the high gene for each one to the low gene.
FEW_BEADS = 20  # Below this the Connectivity Map's pipeline does not look for two peaks.
PAIRED_BARCODES = np.r_[12:499, 500]  # 1 to 10 are calibrators; 11 and 499 hold one gene.


@storable
@dataclass(frozen=True, eq=False)
class Plate:
    """The beads of every barcode that two genes share, laid out for compiled kernels.

    Well `w` and barcode `b` make cell `c = w * len(barcodes) + b`, whose beads are
    `intensities[offsets[c]:offsets[c + 1]]`, in ascending order. A cell may be empty.

    Attributes:
        samples: The wells.
        barcodes: The bead colours, ascending.
        high_genes: For each barcode, the id of the gene that has two thirds of its beads.
        low_genes: For each barcode, the id of the gene that has the other third.
        intensities: Linear fluorescence of each bead, from 0 up to `formats.beads.BRIGHTEST`.
        offsets: Where each cell starts, and the total: wells x barcodes + 1 entries.
    """

    samples: pd.Index
    barcodes: NDArray[np.int64]
    high_genes: pd.Index
    low_genes: pd.Index
    intensities: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @property
    def genes(self) -> pd.Index:
        """The genes to predict: each barcode's high gene, then each barcode's low gene."""
        return self.high_genes.append(self.low_genes)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of wells and of barcodes."""
        return len(self.samples), len(self.barcodes)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of beads, wells x barcodes."""
        return np.diff(self.offsets).reshape(self.shape)

    def beads(self, well: int, barcode: int) -> NDArray[np.int32]:
        """The sorted intensities of one cell, by position in `samples` and `barcodes`."""
        cell = well * len(self.barcodes) + barcode
        return self.intensities[self.offsets[cell] : self.offsets[cell + 1]]

    def frame(self, high: NDArray[np.generic], low: NDArray[np.generic]) -> pd.DataFrame:
        """A wells x genes table from a value for each cell's high gene and low gene."""
        values = np.hstack([high.reshape(self.shape), low.reshape(self.shape)])
        return pd.DataFrame(values, index=self.samples, columns=self.genes)

    def take(self, wells: Sequence[int] | NDArray[np.integer]) -> "Plate":
        """The plate that holds only the wells at these positions, in this order."""
        rows = np.asarray(wells, dtype=np.int64)
        edges = self.offsets[:: len(self.barcodes)]
        parts = [self.intensities[edges[row] : edges[row + 1]] for row in rows]
        return replace(
            self,
            samples=self.samples[rows],
            intensities=np.concatenate([self.intensities[:0], *parts]),
            offsets=offsets_of(self.counts[rows]),
        )

    def renamed(self, samples: Sequence[str]) -> "Plate":
        """The same beads under other well names."""
        return replace(self, samples=pd.Index(samples))


def offsets_of(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The `offsets` of a plate with these bead counts, wells x barcodes."""
    return np.concatenate([[0], np.cumsum(counts)])


def sorted_by_cell(cells: NDArray[np.integer], beads: NDArray[np.generic]) -> NDArray[np.int32]:
    """Whole intensities in the order that a plate keeps them: by cell, then ascending."""
    keys: NDArray[np.int64] = cells.astype(np.int64) << 32 | beads.astype(np.int64)
    keys.sort()
    return keys.astype(np.int32)


def synthetic_genes(pairs: int) -> tuple[NDArray[np.int64], pd.Index, pd.Index]:
    """Barcodes that the real assay pairs, with made-up ids for their high and low genes."""
    barcodes = PAIRED_BARCODES[:pairs]
    high, low = (pd.Index([f"{side}{barcode}" for barcode in barcodes]) for side in "HL")
    return barcodes, high, low
