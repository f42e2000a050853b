"""Raw Affymetrix arrays as an input. They become expression once the training side is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.expression.bulk import Bulk
from deconarena.expression.rma import FrozenRma, Ranked, rank_probes, rma, subtract_background
from deconarena.formats.store import storable

#: The column of CellPred's tables that names a sample's file, and the name of such sample ids.
FILE_NAME = "FileName"


@storable
@dataclass(frozen=True)
class Chip:
    """A kind of array, as its CEL files describe it. Some files leave `name` empty."""

    name: str
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"{self.name or 'an unnamed chip'} ({self.columns} x {self.rows} cells)"

    def differs(self, other: Chip) -> bool:
        names = {chip.name.casefold() for chip in (self, other) if chip.name}
        return len(names) > 1 or (self.columns, self.rows) != (other.columns, other.rows)


@storable
@dataclass(frozen=True, eq=False)
class Layout:
    """The perfect-match `cells` of each probe set, one set after another."""

    probe_sets: pd.Index
    sizes: NDArray[np.intp]
    cells: NDArray[np.int32]


@storable
@dataclass(frozen=True, eq=False)
class FrozenScans:
    """All that is needed to turn one more array of a chip into expression, as in training."""

    chip: Chip
    layout: Layout
    rma: FrozenRma


@storable
@dataclass(frozen=True, eq=False)
class Scans:
    """The intensities of every cell of each array, with the chip's layout if one was given."""

    intensities: list[NDArray[Any]]
    samples: pd.Index
    chip: Chip
    layout: Layout | None = None
    factors: pd.DataFrame | None = None

    def take(self, positions: NDArray[np.intp]) -> Scans:
        """Those samples, in that order."""
        factors = None if self.factors is None else self.factors.iloc[positions]
        chosen = [self.intensities[position] for position in positions]
        return replace(self, intensities=chosen, samples=self.samples[positions], factors=factors)

    def renamed(self, samples: Sequence[str]) -> Scans:
        """The same data under other sample ids."""
        ids = pd.Index(samples)
        factors = None if self.factors is None else self.factors.set_axis(ids)
        return replace(self, samples=ids, factors=factors)

    def copies(self, other: Bulk | Scans) -> list[tuple[str, str]]:
        """Pairs of samples, one from each, that are one scan, whatever its file's version."""
        if not isinstance(other, Scans):
            return []
        mine = dict(zip(map(_fingerprint, self.intensities), self.samples, strict=True))
        theirs = zip(map(_fingerprint, other.intensities), other.samples, strict=True)
        return [(mine[key], sample) for key, sample in theirs if key in mine]

    def required_layout(self) -> Layout:
        if self.layout is None:
            raise InputError(
                f"CEL files such as {self.samples[0]} need the layout of their chip, {self.chip}. "
                "Give its CDF file as --cdf, or put that file in their folder."
            )
        return self.layout

    def learn(self) -> tuple[Bulk, FrozenScans]:
        """RMA of these arrays together, and its frozen form."""
        layout = self.required_layout()
        arrays = [self._corrected(at, layout) for at in range(len(self.samples))]
        values, frozen = rma(arrays, layout.sizes)
        return self._bulk(values, layout), FrozenScans(self.chip, layout, frozen)

    def expression(self, frozen: FrozenScans | None) -> Bulk:
        """Each array on its own: by `frozen`, or without it by an RMA of that one array."""
        if frozen is not None and frozen.chip.differs(self.chip):
            raise InputError(
                f"mixed platforms: {self.samples[0]} is {self.chip}, and the model was trained on "
                f"{frozen.chip}. Train on the platform of the samples."
            )
        layout = self.required_layout() if frozen is None else frozen.layout
        values = np.empty((len(self.samples), len(layout.sizes)))
        for at, row in enumerate(values):
            array = self._corrected(at, layout)
            row[:] = frozen.rma.summarise(array) if frozen else rma([array], layout.sizes)[0][0]
        return self._bulk(values, layout)

    def _corrected(self, at: int, layout: Layout) -> Ranked:
        try:
            return subtract_background(rank_probes(self.intensities[at].take(layout.cells)))
        except InputError as error:
            raise InputError(f"{self.samples[at]}: {error}") from error

    def _bulk(self, values: NDArray[Any], layout: Layout) -> Bulk:
        return Bulk(values, self.samples, layout.probe_sets, "log2", "probe", "array", self.factors)


def _fingerprint(intensities: NDArray[Any]) -> bytes:
    """A thousand or so cells, in the single precision that binary files have."""
    return intensities[:: len(intensities) // 1000 + 1].astype(np.float32).tobytes()
