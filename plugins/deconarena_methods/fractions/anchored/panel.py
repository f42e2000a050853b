"""A model's genes, found in a user's data under whatever ids that has."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Bulk, Floats, InputError, storable
from deconarena.errors import some
from deconarena.expression.gene_ids import is_human, plain_ids
from deconarena.expression.genes import match_genes, too_few_genes
from deconarena.tasks.presenting import presented

#: The fewest markers and steady genes to work from, or a third of a smaller model's.
_FEWEST = (150, 10)
#: Many genes are silent in any tissue, so this quantile of an array is its background...
_BACKGROUND = 0.2
#: ...of which this share is left in place, so that a gene at the background is low, not absent.
_LEFT = 0.25
#: An array with fewer genes was made or cut down to hold only expressed ones.
_WHOLE_ARRAY = 5000


@storable
@dataclass(frozen=True, eq=False)
class AnchoredPanel:
    """Genes, with ids of one `kind`.

    Attributes:
        ids: for each kind of id, each upper-case id's place among `genes`, preferred ids first. A
            panel that has these is human and needs no public table to be found.
    """

    genes: pd.Index
    kind: str
    ids: dict[str, pd.Series] | None = None

    def read(self, bulk: Bulk) -> Floats:
        """Samples x genes on a linear scale, NaN throughout for a gene that the data lacks."""
        if self.ids is None:
            bulk = presented(bulk, None, self.kind)
            places = match_genes(self.genes, bulk.genes)
        else:
            places = self._places(bulk, self.ids)
        values = _linear(bulk, np.maximum(places, 0))
        if bulk.platform == "array" and len(bulk.genes) >= _WHOLE_ARRAY:
            some_genes = _linear(bulk, np.arange(0, len(bulk.genes), len(bulk.genes) // 1000))
            background = np.quantile(some_genes, _BACKGROUND, axis=1, keepdims=True)
            values = np.maximum(values - background, 0) + _LEFT * background
        values[:, (places < 0) | ~np.isfinite(values).all(axis=0)] = np.nan
        return values

    def _places(self, bulk: Bulk, ids: dict[str, pd.Series]) -> NDArray[np.intp]:
        if bulk.gene_kind not in ids:
            raise InputError(
                f"the built-in model knows gene symbols, Ensembl and Entrez ids, and the input has "
                f"other ids ({some(bulk.genes, 3)}). Give a table that maps them with --map."
            )
        if _another_species(bulk):
            raise InputError(
                f"the built-in model is of human blood, and the input's genes "
                f"({some(bulk.genes, 3)}) are another species'. Give labelled cells of that "
                "species with --reference."
            )
        known, names = ids[bulk.gene_kind], plain_ids(bulk.genes).str.upper()
        first = np.flatnonzero(~names.duplicated())
        found = names[first].get_indexer(known.index)
        genes, best = np.unique(known.to_numpy()[found >= 0], return_index=True)
        places = np.full(len(self.genes), -1)
        places[genes] = first[found[found >= 0][best]]
        return places


def require_enough(panel: AnchoredPanel, bulk: Bulk, values: Floats, markers: int) -> None:
    """Stop if the data expresses too few of the model's markers or steady genes."""
    parts = np.split((values > 0).any(axis=0), [markers])
    for name, part, fewest in zip(("markers", "steady genes"), parts, _FEWEST, strict=True):
        if (found := int(part.sum())) < (needed := max(min(fewest, len(part) // 3), 1)):
            ids = panel.ids[bulk.gene_kind].index if panel.ids else panel.genes
            raise too_few_genes(ids[: len(part)], bulk.genes, found, needed, f"anchored's {name}")


def _another_species(bulk: Bulk) -> bool:
    if bulk.gene_kind == "ensembl":
        return not bulk.genes.str.contains("ENSG0", case=False, regex=False).any()
    return bulk.gene_kind == "symbol" and is_human(bulk.genes) is False


def _linear(bulk: Bulk, genes: NDArray[np.intp]) -> Floats:
    linear: Floats = np.maximum(bulk.take_genes(genes).to("linear").values, 0, dtype=np.float64)
    return linear
