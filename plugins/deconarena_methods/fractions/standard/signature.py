"""What a cell type expresses: from a built-in table, a user's file or a reference."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Reference, Train, storable
from deconarena.errors import some, unknown_name
from deconarena.expression.bulk import MILLION
from deconarena.expression.genes import detect_kind, match_genes
from deconarena.formats.tables import read_table
from deconarena.tasks.presenting import presented
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.standard import vocabulary
from deconarena_methods.fractions.standard.markers import best_conditioned
from deconarena_methods.fractions.standard.overlap import Overlap, marker_genes
from deconarena_methods.fractions.standard.solvers import Floats

Source: TypeAlias = str | Path | pd.DataFrame | None
BUILT_IN = {
    "til10": ("signatures/quantiseq/TIL10_signature.txt", vocabulary.TIL10),
    "abis": ("signatures/abis/sigmatrixRNAseq.txt", vocabulary.ABIS),
    "abis-array": ("signatures/abis/sigmatrixMicro.txt", vocabulary.ABIS),
}


@storable
@dataclass(frozen=True, eq=False)
class CellSignature:
    """Linear expression of genes in cell types.

    Attributes:
        profiles: genes x types, per million where the scale is known. Columns may share a name.
        sizes: each type's mRNA per cell, such that `profiles * sizes` is expression per cell.
    """

    profiles: pd.DataFrame
    sizes: Floats
    name: str
    gene_kind: str = "symbol"

    @property
    def cell_types(self) -> list[str]:
        """The name of each column."""
        return list(self.profiles.columns)

    def only(self, genes: pd.Index) -> CellSignature:
        """The rows of those genes."""
        return replace(self, profiles=self.profiles.loc[genes])

    def comparable(self, bulk: Bulk) -> Bulk:
        """`bulk` in TPM, under this signature's kind of gene id."""
        return presented(bulk, "tpm", self.gene_kind)

    def meet(self, bulk: Bulk) -> tuple[Floats, Overlap]:
        """The rows of `profiles` that `bulk` has, and its values for them."""
        profiles = self.profiles.to_numpy(np.float64)
        markers = pd.Series(self.profiles.columns[profiles.argmax(axis=1)], self.profiles.index)
        overlap = marker_genes(bulk, markers, self.name)
        return profiles[overlap.found], overlap


def built_in(name: str) -> CellSignature:
    """A published signature, with its cell types under the built-in vocabulary."""
    path, names = BUILT_IN[name]
    profiles = read_table(file(path).fetch())
    sizes = np.ones(profiles.shape[1])  # ABIS's tables already allow for mRNA content.
    if name == "til10":
        factors = file("signatures/quantiseq/TIL10_mRNA_scaling.txt").fetch()
        sizes = pd.read_csv(factors, sep="\t", header=None, index_col=0).loc[profiles.columns, 1]
        sizes = np.asarray(sizes / sizes.mean())
    label = f"the {name.upper()} signature"
    return CellSignature(profiles.rename(columns=names), sizes, label)


def given(source: str | Path | pd.DataFrame, train: Train) -> CellSignature:
    """The signature that a `signature` setting names."""
    if isinstance(source, str):
        if source.lower() in BUILT_IN:
            return built_in(source.lower())
        if not Path(source).suffix and not Path(source).exists():
            raise unknown_name("signature or file", source, BUILT_IN)
    profiles = read_profiles(source)
    name = describe(source)
    if profiles.shape[1] < 2 or len(profiles) < profiles.shape[1]:
        raise InputError(
            f"{name}: has {len(profiles)} rows and {profiles.shape[1]} columns. A signature needs "
            "genes in rows and two or more cell types in columns"
        )
    if not (expressed := profiles.any()).all():
        raise InputError(f"{name}: {some(profiles.columns[~expressed])} has only zeros: remove it")
    labels = set(profiles.columns)
    if (
        labels <= vocabulary.LM22.keys()
        and train.cell_types
        and labels.isdisjoint(train.cell_types)
    ):
        profiles = profiles.rename(columns=vocabulary.LM22)
    profiles = profiles[profiles.any(axis=1)]
    return CellSignature(profiles, np.ones(profiles.shape[1]), name, detect_kind(profiles.index))


def describe(source: str | Path | pd.DataFrame) -> str:
    """How a message names a user's table."""
    return "the given table" if isinstance(source, pd.DataFrame) else str(source)


def read_profiles(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """A user's genes x types table of linear values."""
    table = read_table(source)
    values = table.to_numpy()
    for row, column in np.argwhere(~np.isfinite(values) | (values < 0))[:1]:
        found = "nothing" if np.isnan(values[row, column]) else values[row, column]
        raise InputError(
            f'{describe(source)}, gene "{table.index[row]}", column "{table.columns[column]}": '
            f"expected linear expression of zero or more, found {found}"
        )
    return table


def usable_reference(train: Train) -> Reference:
    """The training cells, on the expressed genes that the input to come also has."""
    reference = train.reference
    check_types(reference)
    keep = np.asarray(reference.counts.sum(axis=0)).ravel() > 0
    if train.genes is not None:
        present = keep & (match_genes(reference.genes, train.genes) >= 0)
        # With too few in common, `predict` explains the mismatch from both whole lists.
        if present.sum() >= 10 * len(reference.cell_types):
            keep = present
    return reference.take_genes(np.flatnonzero(keep))


def check_types(reference: Reference) -> None:
    """Refuse a reference that cannot tell anything apart."""
    if len(reference.cell_types) < 2:
        raise InputError(
            f"the reference has one cell type, {some(reference.cell_types)}: two or more are needed"
        )


def per_million(sums: pd.DataFrame, reference: Reference) -> Floats:
    """Counts of `reference`'s genes (groups x genes) as TPM."""
    # Sorted-cell profiles come already normalised, and must not be divided by gene length again.
    unit = "linear" if np.any(reference.counts.data % 1) else "counts"
    values, ids = sums.to_numpy(np.float64), pd.RangeIndex(len(sums))
    counts = Bulk(values, ids, sums.columns, unit, reference.gene_kind, reference.platform)
    return counts.to("tpm").values


def whole(reference: Reference) -> CellSignature:
    """Each type's mean profile over all genes."""
    means = reference.profiles()
    sizes = means.sum(axis=1)
    if (sizes == 0).any():
        raise InputError(
            f"the reference's {some(sizes.index[sizes == 0])} cells have no counts on the genes "
            "that it shares with the input: remove them"
        )
    profiles = pd.DataFrame(per_million(means, reference).T, means.columns, means.index)
    return CellSignature(profiles, sizes.to_numpy() / MILLION, "the reference", reference.gene_kind)


def chosen(source: Source, train: Train) -> CellSignature:
    """The signature that `source` names, or marker genes from the reference if it is None."""
    if source is not None:
        return given(source, train)
    reference = usable_reference(train)
    signature = replace(whole(reference), name="the reference's signature")
    return signature.only(best_conditioned(reference))
