"""The mean log expression of a signature."""

import numpy as np
from numpy.typing import NDArray

from deconarena import Bulk, Floats, Prediction
from deconarena.errors import unknown_name
from deconarena.tasks.response.signatures import SignatureSource
from deconarena.tasks.response.train import Patients
from deconarena_methods.response.gene_sets import GeneSetMethod, membership

_SIGNS = {"up": 1.0, "down": -1.0, "learn": 1.0}


class SignatureMean(GeneSetMethod):
    """Scores a sample by its mean over the signature's genes.

    Args:
        direction: `up` if responders express them more, `down` if less, or `learn` to take the
            direction from the training patients, whose mean then scores 0.
        study: the study that a user's signature came from; several are separated by spaces.
    """

    def __init__(
        self,
        *,
        signature: SignatureSource = "IFNG.Sig",
        direction: str = "up",
        study: str | None = None,
    ) -> None:
        if direction not in _SIGNS:
            raise unknown_name("direction", str(direction), _SIGNS)
        super().__init__(signature, study)
        self.direction = direction

    def fit(self, train: Patients) -> None:
        learn = self.direction == "learn"
        values = self.choose_genes(self.signature or "", train.bulk if learn else None)
        self.centre, difference = self._learned(values, train)
        self.sign = float(np.copysign(1, difference.sum()))

    def predict(self, bulk: Bulk) -> Prediction:
        found, values = self.values(bulk)
        return self.answer(self.sign * (values - self.centre[found]).mean(axis=1), bulk, found)

    def predict_sets(self, train: Patients, bulk: Bulk, sets: NDArray[np.intp]) -> Floats:
        """Sets x samples: the scores with each row of `sets` as the signature, all at once."""
        centre, difference = self._learned(train.bulk.values, train)
        members = membership(sets, len(bulk.genes))
        signs = np.copysign(1, members @ difference)[:, None]
        return np.asarray(signs * (members @ (bulk.values - centre).T) / sets.shape[1])

    def _learned(self, values: Floats, train: Patients) -> tuple[Floats, Floats]:
        """Each gene's centre, and how much higher it is in responders."""
        if self.direction != "learn":
            return np.zeros(values.shape[1]), np.full(values.shape[1], _SIGNS[self.direction])
        high, low = values[train.responded].mean(axis=0), values[~train.responded].mean(axis=0)
        return (high + low) / 2, high - low
