"""Penalised logistic regression on genes."""

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction
from deconarena.tasks.response.signatures import SignatureSource
from deconarena.tasks.response.train import Patients
from deconarena_methods.response.gene_sets import GeneSetMethod
from deconarena_methods.response.regression import check_penalty, fit_odds


class GeneLogistic(GeneSetMethod):
    """Gives the log odds of response.

    Args:
        signature: the genes to use; by default the `top` most variable in the training data.
        c: the inverse of the penalty's strength, as in scikit-learn.
        l1_ratio: 0 for ridge, 1 for the lasso, and between them the elastic net.
        study: the study that a user's signature came from; several are separated by spaces.
    """

    def __init__(
        self,
        *,
        signature: SignatureSource | None = None,
        top: int = 2000,
        c: float = 0.1,
        l1_ratio: float = 0.0,
        study: str | None = None,
    ) -> None:
        check_penalty(c, l1_ratio)
        if not (isinstance(top, int) and top > 0):
            raise InputError(f"logistic[top]: expected a number of genes, found {top!r}")
        super().__init__(signature, study)
        self.top, self.c, self.l1_ratio = top, c, l1_ratio

    def fit(self, train: Patients) -> None:
        bulk = train.bulk
        if self.signature is None:
            variable = np.argsort(-bulk.values.var(axis=0), kind="stable")[: self.top]
            self.gene_set = bulk.genes[variable].tolist()
            values = bulk.values[:, variable].astype(np.float64)
        else:
            values = self.choose_genes(self.signature, bulk)
        self.odds = fit_odds(values, train.responded, self.c, self.l1_ratio)

    def predict(self, bulk: Bulk) -> Prediction:
        found, values = self.values(bulk)
        return self.answer(self.odds(values, found), bulk, found)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Also the log odds that each gene adds when its expression doubles."""
        weights = pd.DataFrame({"weight": self.odds.weights}, pd.Index(self.gene_set, name="gene"))
        return (super().tables() if self.asked else {}) | {"weights": weights}
