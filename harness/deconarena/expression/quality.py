"""The quality filter for single cells."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.expression.reference import Reference

log = logging.getLogger(__name__)

#: Mitochondrial genes: by symbol in human, mouse, rat and fish (also after a genome's name), and
#: the 13 human protein-coding ones by Ensembl id.
_MITOCHONDRIAL = (
    r"(?i)(?:^|_)MT-|^ENSG00000(?:198695|198712|198727|198763|198786|198804|198840|198886|198888"
    r"|198899|198938|212907|228253)"
)
#: Default thresholds that would remove more than this share of a type do not suit the cells.
_MOST_REMOVED = 0.5


@dataclass(frozen=True)
class Thresholds:
    """Keep cells with `min_genes` to `max_genes` detected and under `max_mito` percent of their
    counts mitochondrial. None stands for the NNICE paper's value, where that suits the cells."""

    min_genes: float | None = None
    max_genes: float | None = None
    max_mito: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (isinstance(value, int | float) and value >= 0):
                raise InputError(f"{name}: expected a number of 0 or more, found {value!r}")

    def passes(self, measures: pd.DataFrame) -> NDArray[np.bool_]:
        """Which cells of `measure` are within the thresholds that are set."""
        kept = measures["counts"] > 0
        if self.min_genes is not None:
            kept &= measures["genes"] >= self.min_genes
        if self.max_genes is not None:
            kept &= measures["genes"] <= self.max_genes
        if self.max_mito is not None:
            kept &= (measures["mito"] < self.max_mito) | (measures["mito"] == 0)
        return np.asarray(kept)

    def settled(self, measures: pd.DataFrame) -> "Thresholds":
        """These thresholds, with the paper's for those not set.

        The paper's were chosen for early droplet data of blood. One that would remove most of a
        type, as on nuclei, deep sequencing or a gene panel, is left out.
        """
        chosen = dict(vars(self))
        for name, value in vars(PAPER).items():
            if chosen[name] is None:
                removed = pd.Series(~Thresholds(**{name: value}).passes(measures))
                share = removed.groupby(measures["cell_type"].to_numpy()).mean()
                if share.max() <= _MOST_REMOVED:
                    chosen[name] = value
                else:
                    log.warning(
                        "The usual %s of %g would remove most cells of %s, so it is not applied. "
                        "Set one that suits these cells.",
                        *(name, value, some(share.index[share > _MOST_REMOVED])),
                    )
        return Thresholds(**chosen)


PAPER = Thresholds(min_genes=200, max_genes=3000, max_mito=5)


def measure(reference: Reference) -> pd.DataFrame:
    """Each cell's type, detected `genes`, total `counts` and `mito` percentage."""
    counts = reference.counts
    genes = np.diff(counts.indptr)
    stored_zeros = np.searchsorted(counts.indptr, np.flatnonzero(counts.data == 0), "right") - 1
    mitochondrial = reference.genes.astype(str).str.contains(_MITOCHONDRIAL)
    selectors = np.column_stack([np.ones(len(mitochondrial)), mitochondrial])
    total, mito = (counts @ selectors.astype(np.float32)).astype(float).T
    return pd.DataFrame(
        {
            "cell_type": reference.labels,
            "genes": genes - np.bincount(stored_zeros, minlength=len(genes)),
            "counts": total,
            "mito": 100 * mito / np.where(total > 0, total, 1),
        },
        reference.cells,
    )


def good_cells(reference: Reference, thresholds: Thresholds) -> NDArray[np.intp]:
    """The positions of the cells that pass. Stops if a type would have none."""
    measures = measure(reference)
    thresholds = thresholds.settled(measures)
    kept = thresholds.passes(measures)
    if lost := sorted(set(reference.cell_types) - set(reference.labels[kept])):
        typical = measures[measures["cell_type"].isin(lost)]
        raise InputError(
            f"no cell of {some(lost)} passes the quality filter: their median is "
            f"{typical['genes'].median():,.0f} genes and {typical['mito'].median():.1f}% "
            "mitochondrial counts. Change min_genes, max_genes or max_mito."
        )
    log.info("%s of %s cells pass the quality filter.", f"{kept.sum():,}", f"{len(kept):,}")
    return np.flatnonzero(kept)


def filter_cells(reference: Reference, thresholds: Thresholds) -> Reference:
    """The cells that pass. Stops if a type would have none."""
    kept = good_cells(reference, thresholds)
    return reference if len(kept) == len(reference.labels) else reference.take(kept)
