"""Labelled single cells, kept sparse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.formats.store import storable


@storable
@dataclass(frozen=True, eq=False)
class Reference:
    """Cells (or sorted-cell profiles) of known type.

    Attributes:
        counts: a scipy CSR array, cells x genes.
        labels: each cell's type.
        donors: each cell's donor, if known.
        cells: each cell's id, if known.
        platform: as in `Bulk`; droplet data is `umi`.
    """

    counts: Any
    genes: pd.Index
    labels: NDArray[Any]
    donors: NDArray[Any] | None = None
    cells: pd.Index | None = None
    gene_kind: str = "symbol"
    platform: str = "umi"
    name: str = ""
    study: str = ""

    def __post_init__(self) -> None:
        expected = (len(self.labels), len(self.genes))
        if self.counts.shape != expected:
            raise InputError(f"expected {expected} cells x genes, found {self.counts.shape}")

    @property
    def cell_types(self) -> list[str]:
        """The distinct labels, sorted."""
        return sorted(map(str, pd.unique(self.labels)))

    def take(self, positions: NDArray[np.intp]) -> Reference:
        """Those cells, in that order."""
        return replace(
            self,
            counts=self.counts[positions],
            labels=self.labels[positions],
            donors=None if self.donors is None else self.donors[positions],
            cells=None if self.cells is None else self.cells[positions],
        )

    def take_genes(self, positions: NDArray[np.intp]) -> Reference:
        """Those genes, in that order."""
        return replace(self, counts=self.counts[:, positions], genes=self.genes[positions])

    def relabelled(self, names: Mapping[str, str]) -> Reference:
        """The same cells with the labels in `names` replaced."""
        codes, labels = pd.factorize(self.labels)
        return replace(self, labels=np.array([names.get(old, old) for old in labels])[codes])

    def sums(self, groups: NDArray[Any]) -> pd.DataFrame:
        """Counts summed over the cells of each group: sorted groups x genes."""
        from scipy.sparse import csr_array

        codes, names = pd.factorize(groups, sort=True)
        cells = np.arange(len(codes))
        members = csr_array((np.ones(len(codes)), (codes, cells)), shape=(len(names), len(codes)))
        return pd.DataFrame((members @ self.counts).toarray(), names, self.genes)

    def profiles(self) -> pd.DataFrame:
        """Mean counts per cell: cell types x genes. A row's total is the type's mRNA content."""
        sums = self.sums(self.labels)
        return sums.div(pd.Series(self.labels).value_counts().reindex(sums.index), axis=0)


def merged(references: Sequence[Reference]) -> Reference:
    """Several references as one, on their shared genes. One without donors counts as one donor."""
    if len(references) == 1:
        return references[0]
    from scipy.sparse import vstack

    genes = reduce(lambda a, b: a.intersection(b, sort=False), (r.genes for r in references))
    if genes.empty:
        raise InputError(f"the references {some(r.name for r in references)} share no gene")
    counts = vstack([r.counts[:, r.genes.get_indexer(genes)] for r in references], format="csr")
    donors = [
        np.full(len(r.labels), r.study or r.name or str(number))
        if r.donors is None
        else np.strings.add(f"{r.study or r.name or number}:", r.donors.astype(str))
        for number, r in enumerate(references)
    ]
    return Reference(
        counts,
        genes,
        np.concatenate([r.labels for r in references]),
        np.concatenate(donors),
        gene_kind=references[0].gene_kind,
        platform=references[0].platform,
        name="+".join(r.name for r in references),
    )
