"""The nearest-centroid classifier of the cancerclass package, with correlation distance."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Bulk, Floats, InputError, Prediction
from deconarena.errors import some
from deconarena.tasks.response.signatures import SignatureSource
from deconarena.tasks.response.train import RESPONSE, Patients
from deconarena_methods.response.gene_sets import GeneSetMethod, membership

log = logging.getLogger(__name__)

_NO_CALL = "No call, scored 0: all genes of the signature are equal"
#: A sum of squares this small, in log2 units, is rounding error: the vector is flat.
_FLAT = 1e-10
#: Sets scored at a time, so that their sums stay in the processor's cache.
_BLOCK = 500


class NearestCentroid(GeneSetMethod):
    """Scores a sample by how much nearer it is to the responders' centroid than to the others'.

    The score is minus cancerclass's z, whose positive class is the non-responders. It lies between
    -1 and 1, and above 0 calls a response.

    Args:
        top: use only this many genes, those with the smallest Welch p-value in training.
        study: the study that a user's signature came from; several are separated by spaces.
    """

    # Two genes, once centred and scaled, can only be one of two points.
    fewest_genes = 3

    def __init__(
        self,
        *,
        signature: SignatureSource = "ImmuneCells.Sig",
        top: int | None = None,
        study: str | None = None,
    ) -> None:
        if top is not None and not (isinstance(top, int) and top >= self.fewest_genes):
            raise InputError(f"nearest-centroid[top]: expected 3 or more genes, found {top!r}")
        super().__init__(signature, study)
        self.top = top

    def fit(self, train: Patients) -> None:
        values = self.choose_genes(self.signature or "", train.bulk)
        kept = np.flatnonzero(np.ptp(values, axis=0) > 0)
        if len(kept) < self.fewest_genes:
            raise InputError(f"fewer than 3 genes of {self.name} vary in the training data")
        if self.top is not None:
            kept = kept[np.argsort(welch_p(values[:, kept], train.responded), kind="stable")]
        self.gene_set = [self.gene_set[position] for position in kept]
        self.centroids = _centroids(values[:, kept], train.responded)

    def predict(self, bulk: Bulk) -> Prediction:
        found, values = self.values(bulk)
        values, centroids = values[:, : self.top], self.centroids[:, found][:, : self.top]
        everything = np.arange(values.shape[1])[None]
        scores = _scores(values, centroids, np.ones(values.shape[1], bool), everything)
        answer = self.answer(scores[0], bulk, found)
        if not (flat := np.ptp(values, axis=1) == 0).any():
            return answer
        # A tumour without immune cells can have zero for every gene of a short signature.
        log.warning("%s in %s", _NO_CALL, some(bulk.samples[flat]))
        flags = pd.DataFrame({RESPONSE: np.where(flat, _NO_CALL, "")}, bulk.samples)
        return replace(answer, values=answer.values.mask(flags != "", 0.0), flags=flags)

    def predict_sets(self, train: Patients, bulk: Bulk, sets: NDArray[np.intp]) -> Floats | None:
        """Sets x samples: the scores with each row of `sets` as the signature, all at once."""
        if self.top is not None:
            return None
        values = train.bulk.values
        centroids = _centroids(values, train.responded)
        return _scores(bulk.values, centroids, np.ptp(values, axis=0) > 0, sets)


def welch_p(values: Floats, responded: NDArray[np.bool_]) -> Floats:
    """Each gene's two-sided p-value in Welch's t-test between the classes."""
    from scipy.special import stdtr

    classes = values[responded], values[~responded]
    first, second = (part.var(axis=0, ddof=1) / len(part) for part in classes)
    difference = np.abs(classes[0].mean(axis=0) - classes[1].mean(axis=0))
    spread = first**2 / (len(classes[0]) - 1) + second**2 / (len(classes[1]) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stdtr((first + second) ** 2 / spread, -difference / np.sqrt(first + second))
    return np.where(spread > 0, p, 0)


def _centroids(values: Floats, responded: NDArray[np.bool_]) -> Floats:
    return np.stack([values[rows].mean(axis=0, dtype=float) for rows in (~responded, responded)])


def _scores(
    values: Floats, centroids: Floats, used: NDArray[np.bool_], sets: NDArray[np.intp]
) -> Floats:
    """Every correlation is made of sums over a set's genes, and one sparse product gives them."""
    x = np.ascontiguousarray((values * used).T, np.float64)
    negative, positive = (centroid[:, None] for centroid in centroids * used)
    small = [used[:, None], negative, positive, negative**2, positive**2, negative * positive]
    terms = np.hstack([*small, x, x**2, x * negative, x * positive])
    scores = np.empty((len(sets), len(values)))
    for start in range(0, len(sets), _BLOCK):
        sums = membership(sets[start : start + _BLOCK], len(x)) @ terms
        count, n, p, nn, pp, between = sums[:, : len(small)].T[:, :, None]
        s, ss, sn, sp = np.hsplit(sums[:, len(small) :], 4)
        count = np.maximum(count, 1)
        nn, pp, ss = nn - n * n / count, pp - p * p / count, ss - s * s / count
        nearer = _distance(sn - s * n / count, ss, nn) - _distance(sp - s * p / count, ss, pp)
        apart = _distance(between - n * p / count, nn, pp)
        scores[start : start + _BLOCK] = nearer / np.where(apart > 0, apart, np.inf)
    return scores


def _distance(product: Floats, first: Floats, second: Floats) -> Floats:
    """sqrt(2 - 2r), from the centred sums of products and squares of two vectors."""
    lengths = [np.sqrt(np.where(squares > _FLAT, squares, np.inf)) for squares in (first, second)]
    return np.asarray(np.sqrt(np.maximum(2 - 2 * product / (lengths[0] * lengths[1]), 0)))
