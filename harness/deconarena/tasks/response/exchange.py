"""The response task's data for other programs and for estimators."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction
from deconarena.expression.bulk import Bulk
from deconarena.tasks.exchanging import ExpressionExchange, joined
from deconarena.tasks.response.train import RESPONSE, Patients


class ResponseExchange(ExpressionExchange):
    """Truth crosses as 1 for a responder and 0 for a non-responder."""

    training_names = ("mixtures", "truth")
    classes = True

    def of_training(
        self, train: Patients, names: Collection[str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        if not names:
            return {}, {}
        bulk = joined([train.bulk])
        truth = pd.Series(train.responded.astype(int), bulk.samples, name=RESPONSE)
        return {name: {"mixtures": bulk, "truth": truth}[name] for name in names}, {}

    def answer(self, table: pd.DataFrame, input: Bulk) -> Prediction:
        return self.rules.read_prediction(table, {})

    def examples(self, train: Patients, seed: int) -> tuple[Floats, Floats, dict[str, Any]]:
        context = train.training.context
        coming = context["genes"] if context.get("gene_kind") == train.bulk.gene_kind else None
        features, memory = self.learned(train.bulk, coming)
        labels = train.responded.astype(np.float64)[:, None]
        return features, labels, memory | {"targets": [RESPONSE]}
