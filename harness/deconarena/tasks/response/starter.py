"""A difference of class means. Its settings are its constructor's keywords."""

import pandas as pd

from deconarena import Bulk, Patients


class Starter:
    def __init__(self, *, genes: int = 50) -> None:
        self.genes = genes

    def fit(self, train: Patients) -> None:
        """Attributes set here are saved with the model."""
        expression = train.bulk.frame()  # patients x genes
        difference = expression[train.responded].mean() - expression[~train.responded].mean()
        effect = difference / (expression.std() + 0.1)
        self.weights = effect[effect.abs().nlargest(self.genes).index]

    def predict(self, bulk: Bulk) -> pd.Series:
        """A score for each patient: the higher, the likelier a response."""
        genes = self.weights.index.intersection(bulk.genes)
        return bulk.frame()[genes] @ self.weights[genes]
