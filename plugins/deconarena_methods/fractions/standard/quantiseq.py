"""quanTIseq (Finotello et al. 2019): constrained least squares on the TIL10 signature."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena import Bulk, Prediction, Train
from deconarena.expression.bulk import MILLION
from deconarena.expression.lineage import OTHER
from deconarena.expression.quantiles import quantile_normalise, quantile_target
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.standard import HGNC_2017
from deconarena_methods.fractions.standard.signature import built_in
from deconarena_methods.fractions.standard.solvers import Floats, at_most_one, shares
from deconarena_methods.fractions.standard.symbols_2017 import read_symbols, regrouped

log = logging.getLogger(__name__)

# What R's solver (limSolve's lsei) adds to the Gram matrix, and below what it reports zero.
RIDGE = 1e-8
NEGLIGIBLE = 1.5e-8
# Below this fraction the authors estimate Tregs again without the CD4 T cells.
FEW_TREGS = 0.02


class Quantiseq:
    """Fractions of all cells in the sample: ten immune types and `Other`. `CD4 T` excludes `Treg`.

    Args:
        tumour: leave out the genes that tumour cells express. By default, on for tumour tissue.
        arrays: normalise the samples' quantiles together. By default, on for array input.
        scale_mrna: turn shares of mRNA into fractions of cells.
    """

    def __init__(
        self, *, tumour: bool | None = None, arrays: bool | None = None, scale_mrna: bool = True
    ) -> None:
        self.tumour, self.arrays, self.scale_mrna = tumour, arrays, scale_mrna

    def fit(self, train: Train) -> None:
        self.signature = built_in("til10")
        self.variable = _gene_list("TIL10_rmgenes")
        tumour = train.tissue == "tumour" if self.tumour is None else self.tumour
        if self.tumour is None and train.tissue is None:
            log.info("quantiseq's tumour mode is off: for tumours, give --tissue tumour")
        self.aberrant = _gene_list("TIL10_TCGA_aberrant_immune_genes") if tumour else []
        self.symbols = read_symbols(file(HGNC_2017).fetch())

    def predict(self, bulk: Bulk) -> Prediction:
        arrays = bulk.platform == "array" if self.arrays is None else self.arrays
        unused = self.aberrant if arrays else self.aberrant + self.variable
        signature = self.signature.only(self.signature.profiles.index.drop(unused, errors="ignore"))
        profiles, overlap = signature.meet(self._mixture(bulk, signature.profiles.index, arrays))
        sizes = signature.sizes if self.scale_mrna else np.ones_like(signature.sizes)
        types = signature.cell_types
        cd4, treg = types.index("CD4 T"), types.index("Treg")

        cells = _fractions(profiles, overlap.values, sizes)
        other = np.maximum(0, 1 - cells.sum(axis=1))
        few = cells[:, treg] < FEW_TREGS
        if few.any():
            rest = np.arange(len(types)) != cd4
            again = _fractions(profiles[:, rest], overlap.values[few], sizes[rest])
            alone = again[:, treg - (treg > cd4)]
            cells[few, treg] = (cells[few, treg] + alone) / 2
            cells[few, cd4] = np.maximum(0, cells[few, cd4] - (cells[few, treg] + alone) / 2)
        return overlap.answer(shares(np.column_stack([cells, other])), [*types, OTHER])

    def _mixture(self, bulk: Bulk, wanted: pd.Index, arrays: bool) -> Bulk:
        """The `wanted` genes, per million of all genes that have a 2017 symbol."""
        columns, names, medians = regrouped(bulk, self.symbols)
        taken = np.flatnonzero(names.isin(wanted))
        if not len(taken):
            return bulk  # Its own ids then appear in the message about missing genes.
        if arrays:
            values = np.column_stack([bulk.values[:, columns], medians])
            values = quantile_normalise(values, quantile_target(values))
            total, values = values.sum(axis=1), values[:, taken]
        else:
            # A product with a mask reads the matrix once and copies none of it.
            kept = np.zeros(len(bulk.genes), np.result_type(bulk.values, np.float32))
            kept[columns] = 1
            total = bulk.values @ kept + medians.sum(axis=1)
            single = taken < len(columns)
            parts = (
                bulk.values[:, columns[taken[single]]],
                medians[:, taken[~single] - len(columns)],
            )
            values = np.column_stack(parts)
        scale = MILLION / np.where(total > 0, total, 1)
        return replace(bulk, values=values * scale[:, None], genes=names[taken])


def _gene_list(name: str) -> list[str]:
    return file(f"signatures/quantiseq/{name}.txt").fetch().read_text("ascii").split()


def _fractions(profiles: Floats, mixtures: Floats, sizes: Floats) -> Floats:
    """Non-negative fractions of cells, whose sum is the share of mRNA that `profiles` explain."""
    norm = np.linalg.norm(profiles, 2) ** 2
    gram = profiles.T @ profiles / norm + RIDGE * np.eye(len(sizes))
    mrna = at_most_one(gram, mixtures @ profiles / norm)
    mrna[mrna < NEGLIGIBLE] = 0
    cells: Floats = shares(mrna / sizes) * mrna.sum(axis=1, keepdims=True)
    return cells
