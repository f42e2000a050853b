"""The fractions task's data for other programs and for estimators."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction
from deconarena.contract.exchange import numbered
from deconarena.contract.measures import ratio
from deconarena.errors import UnmetNeedError, some
from deconarena.expression.bulk import Bulk
from deconarena.expression.reference import Reference
from deconarena.tasks.exchanging import ExpressionExchange, joined
from deconarena.tasks.fractions.train import Train

_OF_CELLS = {"reference", "labels", "donors", "profiles"}
_OF_MIXTURES = {"mixtures", "truth"}
#: Pseudo-bulk samples that an estimator learns from where there are no labelled mixtures.
SIMULATED = 1000


class FractionsExchange(ExpressionExchange):
    """Cell types cross as `type1`, `type2` and so on."""

    training_names = (*sorted(_OF_CELLS | _OF_MIXTURES), "types", "tissue")
    examples_need = "mixtures|reference"

    def of_training(
        self, train: Train, names: Collection[str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        cells = train.reference if _OF_CELLS & set(names) else None
        types = list(dict.fromkeys([*train.cell_types, *(cells.cell_types if cells else ())]))
        safe = dict(zip(types, numbered("type", len(types)), strict=True))
        listed = pd.Series(types, pd.Index(safe.values(), name="cell_type"), name="name")
        found: dict[str, Any] = {"types": listed, "tissue": train.tissue or "unknown"}
        if cells is not None:
            found |= _of_cells(cells.relabelled(safe))
        if _OF_MIXTURES & set(names):
            found["mixtures"], truth = _labelled(train)
            found["truth"] = truth.rename(columns=safe)
        return {name: found[name] for name in names}, listed.to_dict()

    def write(self, material: Any, stem: Path) -> Path:
        if not isinstance(material, Reference):
            return super().write(material, stem)
        from scipy.io import mmwrite

        # The folder that 10x's Cell Ranger 2 wrote, which Seurat and scanpy read.
        stem.mkdir()
        mmwrite(stem / "matrix.mtx", material.counts.T, symmetry="general")
        genes = pd.Series(material.genes, material.genes)
        genes.to_csv(stem / "genes.tsv", sep="\t", header=False)
        pd.Series(material.cells).to_csv(stem / "barcodes.tsv", header=False, index=False)
        return stem

    def answer(self, table: pd.DataFrame, input: Bulk) -> Prediction:
        percent = table.sum(axis=1).between(99, 101).all()
        return Prediction(table / 100 if percent else table)

    def examples(self, train: Train, seed: int) -> tuple[Floats, Floats, dict[str, Any]]:
        bulk, truth = _labelled(train) if train.training.cohorts else _simulated(train, seed)
        features, memory = self.learned(bulk, train.genes)
        return features, truth.to_numpy(), memory | {"targets": list(truth.columns)}

    def estimated(self, values: Floats, input: Bulk, memory: Mapping[str, Any]) -> pd.DataFrame:
        values = np.maximum(values, 0)
        shares = ratio(values, np.maximum(values.sum(axis=1, keepdims=True), 1))
        return super().estimated(shares, input, memory)


def _of_cells(cells: Reference) -> dict[str, Any]:
    ids = pd.Index(numbered("cell", len(cells.labels)), name="cell")
    codes, donors = pd.factorize(np.zeros(len(ids)) if cells.donors is None else cells.donors)
    return {
        "reference": replace(cells, cells=ids, donors=None),
        "labels": pd.Series(cells.labels, ids, name="cell_type"),
        "donors": pd.Series(np.array(numbered("donor", len(donors)))[codes], ids, name="donor"),
        "profiles": cells.profiles().T.rename_axis(index="gene"),
    }


def _labelled(train: Train) -> tuple[Bulk, pd.DataFrame]:
    """The training samples in which every type was measured, and their fractions."""
    rows = [(m, np.flatnonzero(m.fractions.notna().all(axis=1))) for m in train.mixtures]
    if not (rows := [(mixtures, kept) for mixtures, kept in rows if len(kept)]):
        raise UnmetNeedError(
            "needs labelled mixtures (--mixtures BULK --truth TABLE) that measure each of "
            + (some(train.cell_types, 10) or "the cell types")
        )
    bulk = joined([mixtures.bulk.take(kept) for mixtures, kept in rows])
    truth = pd.concat([mixtures.fractions.iloc[kept] for mixtures, kept in rows])
    return bulk, truth.set_axis(bulk.samples)


def _simulated(train: Train, seed: int) -> tuple[Bulk, pd.DataFrame]:
    from deconarena.tasks.fractions.pseudobulk import dirichlet, mix

    cells, random = train.reference, np.random.default_rng(seed)
    counts, truth, _ = mix(cells, dirichlet(cells.cell_types, SIMULATED, random), random)
    bulk = Bulk(counts, truth.index, cells.genes, "counts", cells.gene_kind, cells.platform)
    return bulk.to(train.method.unit), truth
