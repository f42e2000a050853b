"""A classifier on the cell fractions that any fractions method gives."""

from pathlib import Path

import numpy as np
import pandas as pd

from deconarena import Bulk, Floats, InputError, Model, Training, build
from deconarena.errors import some
from deconarena.tasks.response.train import Patients
from deconarena_methods.response.regression import check_penalty, fit_odds


class FractionsLogistic:
    """Gives the log odds of response from each sample's cell fractions.

    Args:
        method: a fractions method with its settings, which is fitted on the references if there
            are any; or a file that `fit` wrote, for one that needs labelled mixtures.
        c: the inverse of the ridge penalty's strength, as in scikit-learn.
    """

    def __init__(self, *, method: str = "quantiseq", c: float = 0.1, seed: int = 0) -> None:
        check_penalty(c, 0)
        self.method, self.c, self.seed = str(method), c, seed

    def fit(self, train: Patients) -> None:
        self.deconvolver = self._deconvolver(train)
        self.studies = self.deconvolver.trained_on
        # Cohorts are deconvolved apart: each keeps its own unit, platform and genes.
        parts = [self.deconvolver.predict(c.input).values for c in train.training.cohorts]
        fractions = pd.concat(parts, join="inner")
        self.cell_types = fractions.columns.tolist()
        self.odds = fit_odds(fractions.to_numpy(), train.responded, self.c, 0)

    def predict(self, bulk: Bulk) -> Floats:
        fractions = self.deconvolver.predict(bulk).values
        found = np.isin(self.cell_types, fractions.columns)
        if not found.any():
            raise InputError(f"{self.method} gives none of {some(self.cell_types)} for this input")
        return self.odds(fractions[np.compress(found, self.cell_types)].to_numpy(), found)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The log odds that one unit of each cell type's value adds."""
        types = pd.Index(self.cell_types, name="cell_type")
        return {"weights": pd.DataFrame({"weight": self.odds.weights}, types)}

    def _deconvolver(self, train: Patients) -> Model:
        try:
            model = build(self.method, seed=self.seed, task="fractions")
        except InputError:
            if not Path(self.method).is_file():
                raise
            model = Model.load(self.method)
            if model.task.name != "fractions":
                raise InputError(f"{self.method}: not a model of cell fractions") from None
            return model
        training = train.training
        context = {**model.task.logic.describe(training.cohorts[0].input), **training.context}
        return model.fit(Training(references=training.references, context=context))
