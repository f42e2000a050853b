"""The method under audit, and the metric that it is judged by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from deconarena.contract.data import Floats, Prediction, Split, Training, Truth
from deconarena.contract.measures import Measure, Paired, mean_of_known
from deconarena.contract.model import Model
from deconarena.contract.records import Method, Metric, Task, resolve
from deconarena.errors import InputError

#: Splits whose predictions are put together before they are scored, such as one cohort's folds.
Part = Sequence[Split]
#: Scores that differ by less than this are equal: sums taken in another order differ by rounding.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Subject:
    """A method with its settings. `saved` is a fitted model, which is used as it is."""

    method: Method
    task: Task
    settings: dict[str, Any]
    metric: Metric
    seed: int
    saved: Model | None = None

    @property
    def record(self) -> Method:
        """The method's record under its settings."""
        return self.method.using(self.settings)

    def fitted(self, training: Training) -> Model:
        """A new model, which keeps nothing from an earlier fit."""
        return self.saved or Model(self.method, self.task, self.settings, self.seed).fit(training)

    def predicted(self, part: Part) -> list[Prediction]:
        """The prediction for each split's test side."""
        answers = (self.fitted(split.train).predict(split.test.input) for split in part)
        return [replace(answer, tables={}) for answer in answers]

    def paired(self, part: Part, predictions: Sequence[Prediction] | None = None) -> Paired:
        """The part's truth beside the method's predictions."""
        prediction = Prediction.joined(self.predicted(part) if predictions is None else predictions)
        return self.pair(Truth.joined([split.test.truth for split in part]), prediction)

    def pair(self, truth: Truth, prediction: Prediction) -> Paired:
        """The two lined up by the task's rules."""
        return self.task.logic.pair(truth, prediction, scores=self.record.gives == "scores")

    def measure(self, paired: Paired, weights: Floats | None = None) -> Measure:
        """The metric in each draw of `weights`; by default on the samples as they are."""
        compute: Callable[[Paired, Floats], Measure | None] = resolve(self.metric.compute)
        found = compute(paired, np.ones((1, len(paired.truth))) if weights is None else weights)
        if found is None:
            raise InputError(f"{self.metric.name} does not apply here: choose another --metric")
        return found

    def score(self, pairs: Sequence[Paired]) -> float:
        """The metric's mean over parts."""
        return float(mean_of_known(np.array([self.measure(p).overall[0] for p in pairs])))

    def beats(self, score: Any, other: Any) -> Any:
        """Whether `score` is better than `other` by more than rounding."""
        return self.metric.loss(score) < self.metric.loss(other) - _TIE

    def p_value(self, score: float, null: Floats) -> float:
        """The share of `null` that does as well as `score`, which itself counts as one of them."""
        return float((1 + np.sum(~self.beats(score, null))) / (1 + len(null)))
