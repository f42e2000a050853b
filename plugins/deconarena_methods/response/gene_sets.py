"""What the methods that read a signature share: finding its genes, and saying which are missing."""

import logging
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from deconarena import Bulk, Floats, Prediction
from deconarena.errors import some
from deconarena.expression.genes import detect_kind, map_genes, match_genes, too_few_genes
from deconarena.tasks.response.signatures import SignatureSource, read_signature
from deconarena.tasks.response.train import RESPONSE

log = logging.getLogger(__name__)

#: With less than this share of its genes, a signature is no longer the one that was asked for.
_LEAST_SHARE = 0.5
_NAMED_IN_A_MESSAGE = 12


class GeneSetMethod:
    """A method that looks only at `gene_set`.

    Attributes:
        asked: each gene of the signature, with the training data's name for it or "".
        studies: where the signature came from: what is known of it, and the `study` setting.
    """

    fewest_genes = 1

    def __init__(self, signature: SignatureSource | None, study: str | None) -> None:
        self.signature = signature
        self.study = study
        self.name = "the model"
        self.asked: dict[str, str] = {}
        self.gene_set: list[str] = []
        self.studies: list[str] = []

    def choose_genes(self, source: SignatureSource, bulk: Bulk | None) -> Floats:
        """Keep the signature's genes that `bulk` has, or all without one. Gives their values."""
        signature = read_signature(source)
        self.name = signature.name
        self.studies = [*signature.studies, *str(self.study or "").split()]
        self.gene_set = _symbols(signature.genes)
        self.asked = dict(zip(self.gene_set, self.gene_set, strict=True))
        if bulk is None:
            return np.empty((0, len(self.gene_set)))
        found, values = self.values(bulk, "the training data")
        names = np.append(bulk.genes, "")[_positions(tuple(self.gene_set), bulk.genes)]
        self.asked = dict(zip(self.gene_set, names.tolist(), strict=True))
        self.gene_set = names[found].tolist()
        return values

    def values(self, bulk: Bulk, place: str = "the input") -> tuple[NDArray[np.bool_], Floats]:
        """Which of `gene_set` are in `bulk`, and their values, samples x genes."""
        positions = _positions(tuple(self.gene_set), bulk.genes)
        found = positions >= 0
        needed = max(self.fewest_genes, int(np.ceil(_LEAST_SHARE * len(found))))
        if found.sum() < needed:
            raise too_few_genes(self.gene_set, bulk.genes, found.sum(), needed, self.name, place)
        if missing := self._missing(found):
            counts = f"{len(missing)} of the {len(found)} genes of {self.name}"
            log.warning(
                "%s lacks %s: %s", place.capitalize(), counts, some(missing, _NAMED_IN_A_MESSAGE)
            )
        return found, bulk.values[:, positions[found]].astype(np.float64)

    def answer(self, scores: Floats, bulk: Bulk, found: NDArray[np.bool_]) -> Prediction:
        """The scores, with a table of the genes behind them if some were missing."""
        values = pd.DataFrame(scores[:, None], bulk.samples, [RESPONSE])
        missing = [gene for gene, name in self.asked.items() if not name] + self._missing(found)
        if not missing:
            return Prediction(values)
        coverage = {"genes_used": int(found.sum()), "genes_missing": " ".join(missing)}
        return Prediction(values, tables={"coverage": pd.DataFrame(coverage, bulk.samples)})

    def tables(self) -> dict[str, pd.DataFrame]:
        """Each gene of the signature, the name that it was found under, and whether it is used."""
        table = pd.DataFrame({"found_as": pd.Series(self.asked, dtype=object)}).rename_axis("gene")
        return {"genes": table.assign(used=table["found_as"].isin(self.gene_set))}

    def _missing(self, found: NDArray[np.bool_]) -> list[str]:
        return [self.gene_set[position] for position in np.flatnonzero(~found)]


def membership(sets: NDArray[np.intp], genes: int) -> csr_array:
    """Sets x genes of ones, from sets x size of positions. A product with it sums over each set."""
    starts = np.arange(0, sets.size + 1, sets.shape[1])
    return csr_array((np.ones(sets.size), sets.ravel(), starts), shape=(len(sets), genes))


def _symbols(genes: Sequence[str]) -> list[str]:
    if (kind := detect_kind(genes)) in ("symbol", "probe"):
        return list(genes)
    blank = Bulk(np.ones((1, len(genes))), pd.Index([""]), pd.Index(genes), "linear", kind)
    return list(map_genes(blank, "symbol").genes)


def _positions(wanted: tuple[str, ...], available: pd.Index) -> NDArray[np.intp]:
    if available.is_unique and ((exact := available.get_indexer(list(wanted))) >= 0).all():
        return np.asarray(exact)
    return _matched(wanted, tuple(available.to_numpy()))


@lru_cache(maxsize=32)
def _matched(wanted: tuple[str, ...], available: tuple[str, ...]) -> NDArray[np.intp]:
    """Matching takes far longer than fitting, and an audit fits a thousand times."""
    return match_genes(wanted, available)
