"""Stored predictions beside their truth, with folds put together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction, Truth
from deconarena.contract.measures import Measure, Paired
from deconarena.contract.records import Metric, Task, resolve
from deconarena.runner.folder import RunFolder


@dataclass(frozen=True, eq=False)
class Answer:
    """What one method said under one seed about one part of a dataset.

    Attributes:
        jobs: its rows of `jobs.parquet`, as named tuples: one for each fold.
    """

    task: Task
    jobs: Sequence[Any]
    truth: Truth
    prediction: Prediction

    @property
    def job(self) -> Any:
        """The first of `jobs`, for the columns that they share: dataset, method, seed, role..."""
        return self.jobs[0]

    @property
    def seen(self) -> bool:
        """Whether the method came from the study that it is scored on here."""
        return any(job.seen for job in self.jobs)

    @cached_property
    def paired(self) -> Paired:
        """Truth and prediction, lined up by the task's rules."""
        return self.task.logic.pair(self.truth, self.prediction, scores=self.job.scores)

    @property
    def share(self) -> float:
        """The share of the measured targets that it predicts."""
        return len(self.paired.targets) / len(self.truth.values.columns)

    def measure(self, metric: Metric, weights: Floats | None = None) -> Measure | None:
        """The metric under bootstrap `weights`, or plainly. None if it does not apply."""
        if (metric.scale and self.job.scores) or not self.paired.targets:
            return None
        found: Measure | None = resolve(metric.compute)(
            self.paired, self._ones if weights is None else weights
        )
        return found

    @cached_property
    def _ones(self) -> Floats:
        return np.ones((1, len(self.truth.values)))


def answers(folder: RunFolder, jobs: pd.DataFrame, task: Task) -> Iterator[Answer]:
    """An answer for each group of the task's jobs in which every fold is `ok`."""
    groups = defaultdict(list)
    for job in jobs[jobs["task"] == task.name].itertuples(index=False):
        groups[job.dataset, job.role, job.serves, job.part, job.seed, job.method].append(job)

    @cache
    def truth(keys: tuple[str, ...]) -> Truth:
        return Truth.joined([folder.truth(key) for key in keys])

    for folds in groups.values():
        if all(job.status == "ok" for job in folds):
            folds.sort(key=lambda job: str(job.split))
            prediction = Prediction.joined([folder.prediction(job.key) for job in folds])
            yield Answer(task, folds, truth(tuple(job.truth for job in folds)), prediction)
