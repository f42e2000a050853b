"""TIMER (Li et al. 2016): regression on purified immune cells after ComBat, for tumours."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction, Train, UnmetNeedError
from deconarena.errors import unknown_name
from deconarena.formats.r_data import read_r
from deconarena.formats.tables import read_table
from deconarena_datasets.catalogue import files
from deconarena_methods.fractions.standard import vocabulary
from deconarena_methods.fractions.standard.combat import combat
from deconarena_methods.fractions.standard.overlap import marker_genes, shared_genes
from deconarena_methods.fractions.standard.solvers import Floats, unconstrained

log = logging.getLogger(__name__)

REFERENCE_URL = (
    "https://raw.githubusercontent.com/omnideconv/immunedeconv/"
    "6f6f66ea5dd549ae5f1c99d32f9b6aeee3d1f15a/inst/extdata/timer/precalculated/"
    "immune.expression.curated.RData"
)
# That file's object id in git, by which it is told from any other reference.
REFERENCE_BLOB = "8e4e40ca30810b21e7c7cdb369a63886aea6b563"
STAND_IN = "not a TIMER estimate: made with a reference other than TIMER's"
HIGHEST_GENES = 5


class Timer:
    """Scores of six immune types, which depend on the other samples of the same cancer.

    Args:
        reference: TIMER's `immune.expression.curated.RData`, or a table of log2 profiles with genes
            in rows and columns named `TYPE__1`, `TYPE__2` and so on.
        cancer: a TCGA code such as `skcm`. By default each sample's `cancer` factor.
        renamed: also find genes under their past or later symbols, which the original does not.
    """

    def __init__(
        self,
        *,
        reference: str | Path | None = None,
        cancer: str | None = None,
        renamed: bool = False,
    ) -> None:
        self.source, self.cancer, self.renamed = reference, cancer, renamed

    def fit(self, train: Train) -> None:
        if self.source is None:
            raise UnmetNeedError(
                f"timer needs its reference of purified cells. Save {REFERENCE_URL} and name it: "
                "timer[reference=FILE,cancer=skcm]"
            )
        path = Path(self.source)
        self.purified, self.labels = _read_reference(path)
        self.caveat = "" if _blob_id(path) == REFERENCE_BLOB else STAND_IN
        if self.caveat:
            log.warning("%s is not TIMER's own reference, so the scores are not TIMER's", path)

    def predict(self, bulk: Bulk) -> Prediction:
        cancers = self._cancers(bulk)
        bulk = replace(bulk, genes=pd.Index([gene.split("|")[0] for gene in bulk.genes]))
        usable = (bulk.genes.str.len() > 1) & ~bulk.genes.duplicated()
        highest = [np.argsort(-sample, kind="stable")[:HIGHEST_GENES] for sample in bulk.values]
        usable[np.concatenate(highest)] = False
        bulk = bulk.take_genes(np.flatnonzero(usable))
        parts = [
            self._one_cancer(bulk.take(np.flatnonzero(cancers == cancer)), cancer)
            for cancer in dict.fromkeys(cancers)
        ]
        return Prediction.joined(parts).mapped(lambda frame: frame.loc[bulk.samples])

    def _cancers(self, bulk: Bulk) -> np.typing.NDArray[np.str_]:
        if self.cancer is not None:
            return np.full(len(bulk.samples), self.cancer.lower())
        if bulk.factors is None or "cancer" not in bulk.factors:
            raise UnmetNeedError(
                "timer needs the samples' TCGA code: timer[cancer=skcm], or a factor named cancer"
            )
        return np.strings.lower(bulk.factors["cancer"].to_numpy(dtype=str))

    def _one_cancer(self, bulk: Bulk, cancer: str) -> Prediction:
        common = shared_genes(bulk, self.purified.index, str(self.source), renamed=self.renamed)
        tumours, arrays = combat([common.values, self.purified.to_numpy()[common.found].T])
        types = [name for name in dict.fromkeys(self.labels) if name != "NK"]
        medians = np.array([np.median(arrays[np.equal(self.labels, t)], axis=0) for t in types])
        types = [vocabulary.TIMER.get(name, name) for name in types]

        genes = _markers(cancer).intersection(self.purified.index)
        owners = self.purified.loc[genes].T.groupby(np.array(self.labels)).median().idxmax()
        owners, name = owners.replace(vocabulary.TIMER), f"TIMER's {cancer} markers"
        overlap = marker_genes(bulk, owners, name, renamed=self.renamed)
        rows = self.purified.index[common.found].isin(genes)
        scores = drop_negative(medians[:, rows].T, tumours[:, rows])
        return overlap.answer(scores, types, caveat=self.caveat)


def drop_negative(design: Floats, targets: Floats) -> Floats:
    """Least squares, deleting the most negative type and refitting until all are positive."""
    gram, moment = design.T @ design, targets @ design
    free = np.ones(moment.shape, dtype=bool)
    while True:
        solution = unconstrained(gram, moment, free)
        remaining = np.where(free, solution, np.inf)
        wrong = remaining.min(axis=1) <= 0
        if not wrong.any():
            return solution
        free[wrong, remaining.argmin(axis=1)[wrong]] = False


def _markers(cancer: str) -> pd.Index:
    lists = {Path(f.path).stem.removeprefix("genes_"): f for f in files("signatures/timer/genes_")}
    if cancer not in lists:
        raise unknown_name("TCGA code", cancer, lists)
    (genes,) = read_r(lists[cancer].fetch()).values()
    return pd.Index(np.asarray(genes).ravel()).unique()


def _read_reference(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """Purified samples (genes x samples) and each one's type."""
    if path.suffix.lower() != ".rdata":
        table = read_table(path)
        labels = [name.partition("__")[0] for name in table.columns]
    else:
        match list(read_r(path).values()):
            case [{"genes": pd.DataFrame() as table, "celltypes": pd.Series() as names}]:
                labels = names.index.tolist()
            case _:
                raise InputError(f"{path}: expected a list of `genes` and `celltypes`, as TIMER's")
    table = table[~table.index.duplicated()].astype(float).dropna()
    if len(labels) != table.shape[1] or len(set(labels) - {"NK"}) < 2 or len(table) < len(labels):
        raise InputError(f"{path}: expected genes in rows, and samples of two or more cell types")
    return table.set_axis(range(len(labels)), axis=1), labels


def _blob_id(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()
