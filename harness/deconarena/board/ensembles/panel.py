"""Several methods' stored answers to the same samples, ready to be combined and scored."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from deconarena.contract.combining import Blend, commensurate
from deconarena.contract.data import Floats, Prediction
from deconarena.contract.records import Metric
from deconarena.runner.answers import Answer


class Panel:
    """Answers that each cover every target of one truth, by method."""

    def __init__(self, answers: Mapping[str, Answer], scores: bool) -> None:
        self.answers, self.scores = answers, scores
        self.first = next(iter(answers.values()))
        self.truth = self.first.truth

    @cached_property
    def values(self) -> dict[str, Floats]:
        """Each member's values on the shared scale, in the truth's order."""
        rules, targets = self.first.task.logic, self.truth.values.columns
        return {
            name: commensurate(a.prediction.values[targets], self.scores, rules, self.truth.context)
            for name, a in self.answers.items()
        }

    def frame(self, values: Floats) -> pd.DataFrame:
        """An array under the truth's labels."""
        return pd.DataFrame(values, self.truth.values.index, self.truth.values.columns, copy=False)

    def measure(self, values: Floats, metrics: Sequence[Metric]) -> list[float]:
        """The overall value of each metric for combined `values`; NaN where it does not apply."""
        answer = Answer(
            self.first.task, self.first.jobs, self.truth, Prediction(self.frame(values))
        )
        found = [answer.measure(metric) for metric in metrics]
        return [np.nan if measure is None else float(measure.overall[0]) for measure in found]

    def score(self, blend: Blend, metrics: Sequence[Metric]) -> list[float]:
        """The same for a blend of its members."""
        return self.measure(blend.of(self.values), metrics)
