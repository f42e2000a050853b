"""Every metric of every answer: the rows of `scores.parquet`."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from deconarena.contract.records import Metric
from deconarena.runner.answers import Answer

log = logging.getLogger(__name__)

#: The `target` of a value that sums up all targets.
OVERALL = "overall"
#: The `role` of a score on a study that the method came from. No leaderboard uses these.
TRAINING = "training"
COLUMNS = ["task", "dataset", "role", "method", "seed", "part", "target", "metric", "value"]

Score = tuple[str, str, float]


def scores_of(answer: Answer, metrics: Sequence[Metric]) -> Iterator[Score]:
    """Target, metric and value for each metric that applies. One that raises costs only itself."""
    for metric in metrics:
        try:
            measure = answer.measure(metric)
        except Exception as error:
            log.warning("The metric %s failed on %s: %r", metric.name, answer.job.method, error)
            continue
        if measure is not None:
            yield OVERALL, metric.name, float(measure.overall[0])
            if measure.by_target is not None:
                values = measure.by_target[0].tolist()
                for target, value in zip(answer.paired.targets, values, strict=True):
                    yield target, metric.name, value


def costs_of(answer: Answer) -> list[Score]:
    """The mean seconds of an answer's jobs, and the most memory that any took."""
    seconds = np.mean([job.fit_seconds + job.predict_seconds for job in answer.jobs])
    peak = max(job.peak_mb for job in answer.jobs)
    return [(OVERALL, "seconds", float(seconds)), (OVERALL, "peak_mb", float(peak))]


def score_table(scored: Iterable[tuple[Answer, Sequence[Score]]]) -> pd.DataFrame:
    """Answers and their scores as one long table."""
    rows = []
    for answer, scores in scored:
        job = answer.job
        role = TRAINING if answer.seen else job.role
        part = "/".join(filter(None, (job.serves, job.part)))
        head = job.task, job.dataset, role, job.method, job.seed, part
        rows += [(*head, *score) for score in scores]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"seed": int, "value": float})
