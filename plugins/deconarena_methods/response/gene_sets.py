"""What the methods that read a signature share: finding its genes, and saying which are missing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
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
#: Matching genes takes far longer than fitting, and an audit fits a thousand times.
_REMEMBERED = 64
_RESPONSE, _GENES = pd.Index([RESPONSE]), pd.Index(["genes"])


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
        self.gene_set = list(_symbols(signature.genes))
        self.asked = dict(zip(self.gene_set, self.gene_set, strict=True))
        if bulk is None:
            return np.empty((0, len(self.gene_set)))
        found, values = self.values(bulk, "the training data")
        names = np.where(found, bulk.genes.to_numpy()[_positions(self.gene_set, bulk.genes)], "")
        self.asked = dict(zip(self.gene_set, names.tolist(), strict=True))
        self.gene_set = names[found].tolist()
        return values

    def values(self, bulk: Bulk, place: str = "the input") -> tuple[NDArray[np.bool_], Floats]:
        """Which of `gene_set` are in `bulk`, and their values, samples x genes."""
        positions = _positions(self.gene_set, bulk.genes)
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
        """The scores, with a table of the signature's genes that they had to do without."""
        values = pd.DataFrame(scores[:, None], bulk.samples, _RESPONSE)
        missing = [gene for gene, name in self.asked.items() if not name] + self._missing(found)
        if not missing:
            return Prediction(values)
        names = np.full((len(scores), 1), " ".join(missing), object)
        return Prediction(values, tables={"missing": pd.DataFrame(names, bulk.samples, _GENES)})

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


@lru_cache(maxsize=_REMEMBERED)
def _symbols(genes: tuple[str, ...]) -> tuple[str, ...]:
    if (kind := detect_kind(genes)) in ("symbol", "probe"):
        return genes
    blank = Bulk(np.ones((1, len(genes))), pd.Index([""]), pd.Index(genes), "linear", kind)
    return tuple(map_genes(blank, "symbol").genes)


@dataclass(frozen=True)
class _Genes:
    """An index as a cache key, by identity: a cohort's folds all share theirs."""

    index: pd.Index = field(compare=False)
    identity: int


def _positions(wanted: Sequence[str], available: pd.Index) -> NDArray[np.intp]:
    return _matched(tuple(wanted), _Genes(available, id(available)))


@lru_cache(maxsize=_REMEMBERED)
def _matched(wanted: tuple[str, ...], available: _Genes) -> NDArray[np.intp]:
    index = available.index
    if index.is_unique and ((exact := index.get_indexer(list(wanted))) >= 0).all():
        return np.asarray(exact)
    return match_genes(wanted, index)
