"""What the tasks on bulk expression share when they hand data to other programs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats
from deconarena.contract.exchange import Exchange, numbered
from deconarena.errors import InputError
from deconarena.expression.bulk import Bulk

#: Estimators get the most variable genes. More cost time and, from tens of samples, teach nothing.
FEATURES = 2000
#: An input that lacks more of those than this is probably under other ids.
_LEAST_SHARE = 0.5


class ExpressionExchange(Exchange):
    """Expression crosses as a table with genes in rows, and reaches estimators as z-scores."""

    input_names = ("input", "platform")

    def of_input(self, input: Bulk) -> dict[str, Any]:
        return {"input": input, "platform": input.platform}

    def write(self, material: Any, stem: Path) -> Path:
        path = super().write(material, stem)
        return path.replace(stem.with_suffix(".tsv")) if isinstance(material, Bulk) else path

    def features(self, input: Bulk, memory: Mapping[str, Any]) -> Floats:
        from deconarena.expression.genes import require_genes

        genes = memory["genes"]
        least = int(_LEAST_SHARE * len(genes))
        columns = require_genes(genes, input.genes, minimum=least, wanted_by="the estimator")
        scores = (_logged(input)[:, columns] - memory["mean"]) / memory["spread"]
        return np.where(columns >= 0, scores, 0)

    def learned(self, bulk: Bulk, coming: pd.Index | None) -> tuple[Floats, dict[str, Any]]:
        """The training samples' features and their memory, from genes among those `coming`."""
        from deconarena.expression.genes import match_genes

        logs = _logged(bulk)
        spread = logs.std(axis=0)
        usable = spread > 0
        if coming is not None and (present := match_genes(bulk.genes, coming) >= 0).any():
            usable &= present
        if not usable.any():
            raise InputError("no gene varies between the training samples")
        kept = np.flatnonzero(usable)[np.argsort(-spread[usable], kind="stable")[:FEATURES]]
        mean, spread = logs[:, kept].mean(axis=0), spread[kept]
        memory = {"genes": bulk.genes[kept], "mean": mean, "spread": spread}
        return (logs[:, kept] - mean) / spread, memory


def joined(bulks: Sequence[Bulk]) -> Bulk:
    """Training samples as one table of the genes that all have, under safe ids."""
    genes = reduce(lambda a, b: a.intersection(b, sort=False), (bulk.genes for bulk in bulks))
    if genes.empty:
        raise InputError("the training cohorts have no gene in common")
    values = np.vstack([bulk.values[:, bulk.genes.get_indexer(genes)] for bulk in bulks])
    ids = pd.Index(numbered("train", len(values)))
    return replace(bulks[0], values=values, samples=ids, genes=genes, factors=None)


def _logged(bulk: Bulk) -> Floats:
    return np.asarray(np.log2(bulk.to("cpm").values + 1), np.float64)
