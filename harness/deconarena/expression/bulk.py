"""Bulk expression, which carries its unit and the kind of its gene ids."""

from __future__ import annotations

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, unknown_name
from deconarena.formats.store import storable

#: `cpm` is any linear unit scaled to a million a sample; `linear` is any that is not logged.
UNITS = ("counts", "tpm", "cpm", "linear", "log2")
#: `umi` counts molecules, so a long gene gives no more of them; `rna-seq` counts fragments.
PLATFORMS = ("rna-seq", "umi", "array")
MILLION = 1e6
#: Counts are corrected for gene length only when the human table knows most of them.
_LENGTHS_KNOWN = 0.5


@storable
@dataclass(frozen=True, eq=False)
class Bulk:
    """Expression of `genes` in `samples`.

    Attributes:
        values: samples x genes. For sequencing, `log2` means log2(x + 1).
        gene_kind: `symbol`, `ensembl`, `entrez` or `probe` (any other id).
        factors: samples x categorical factors, such as batch or hospital.
    """

    values: NDArray[Any]
    samples: pd.Index
    genes: pd.Index
    unit: str
    gene_kind: str = "symbol"
    platform: str = "rna-seq"
    factors: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        for name in ("samples", "genes"):
            if not isinstance(getattr(self, name), pd.Index):
                object.__setattr__(self, name, pd.Index(getattr(self, name)))
        expected = (len(self.samples), len(self.genes))
        if self.values.shape != expected:
            raise InputError(f"expected {expected} samples x genes, found {self.values.shape}")
        if self.unit not in UNITS:
            raise unknown_name("unit", self.unit, UNITS)
        if self.platform not in PLATFORMS:
            raise unknown_name("platform", self.platform, PLATFORMS)

    def frame(self) -> pd.DataFrame:
        """The values as a samples x genes frame."""
        return pd.DataFrame(self.values, self.samples, self.genes, copy=False)

    def take(self, positions: NDArray[np.intp]) -> Bulk:
        """Those samples, in that order."""
        factors = None if self.factors is None else self.factors.iloc[positions]
        samples = self.samples[positions]
        return replace(self, values=self.values[positions], samples=samples, factors=factors)

    def take_genes(self, positions: NDArray[np.intp]) -> Bulk:
        """Those genes, in that order."""
        return replace(self, values=self.values[:, positions], genes=self.genes[positions])

    def renamed(self, samples: Sequence[str]) -> Bulk:
        """The same data under other sample ids."""
        ids = pd.Index(samples)
        factors = None if self.factors is None else self.factors.set_axis(ids)
        return replace(self, samples=ids, factors=factors)

    def to(self, unit: str | None) -> Bulk:
        """The data in `unit`, each sample on its own.

        `counts` and `linear` only undo a logarithm: nothing else can be turned back into counts,
        and the result's `unit` says what it is. `tpm` divides fragment counts of human symbols by
        gene length, and is otherwise `cpm`. `log2` scales counts to a million first.
        """
        if unit is None or unit == self.unit:
            return self
        if unit not in UNITS:
            raise unknown_name("unit", unit, UNITS)
        if self.unit == "log2":
            linear = np.exp2(self.values)
            if self.platform != "array":
                np.maximum(np.subtract(linear, 1, out=linear), 0, out=linear)
            return replace(self, values=linear, unit="linear").to(unit)
        if unit in ("counts", "linear"):
            return self
        if unit == "log2":
            source = self.to("cpm").values if self.unit == "counts" else self.values
            logged = np.maximum(source, 1.0) if self.platform == "array" else source + 1.0
            return replace(self, values=np.log2(logged, out=logged), unit=unit)
        return replace(self, values=self._per_million(unit == "tpm"), unit=unit)

    def _per_million(self, by_length: bool) -> NDArray[Any]:
        kind = np.result_type(self.values, np.float32)
        scaled = np.array(self.values, kind)
        if by_length and (self.unit, self.platform) == ("counts", "rna-seq"):
            scaled /= self._lengths().astype(kind)
        totals = scaled.sum(axis=1, keepdims=True, dtype=np.float64)
        scaled *= MILLION / np.where(totals > 0, totals, 1)
        return scaled

    def _lengths(self) -> NDArray[np.float64]:
        from deconarena.expression.gene_ids import is_human
        from deconarena.expression.genes import gene_lengths

        # Other species, and serial names such as gene1, must not need the human table's download.
        serial = len({str(gene).rstrip(string.digits) for gene in self.genes}) == 1
        if self.gene_kind == "symbol" and not serial and is_human(self.genes) is not False:
            lengths: NDArray[np.float64] = gene_lengths().reindex(self.genes).to_numpy(np.float64)
            known = np.isfinite(lengths)
            if self.values.sum(axis=0)[known].sum() > _LENGTHS_KNOWN * self.values.sum():
                return np.where(known, lengths, np.median(lengths[known]))
        return np.ones(len(self.genes))
