"""An entry's values beside the truth of one side, in the form that the board scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deconarena.contest.folders import Values
from deconarena.contract.data import Prediction, Truth
from deconarena.contract.measures import mean_of_known
from deconarena.contract.records import Metric, Task
from deconarena.runner.answers import Answer


@dataclass(frozen=True)
class Row:
    """The columns of `jobs.parquet` that scoring and ranking read. `part` is an input's name."""

    method: str = ""
    status: str = "ok"
    control: bool = False
    part: str = ""
    dataset: str = "the holdout"
    study: str = ""
    seed: int = 0
    ranked: bool = True
    seen: bool = False
    scores: bool = False
    independent: bool = True
    message: str = ""


_NAMELESS = Row()


def answers_of(
    task: Task, truth: Mapping[str, Truth], values: Values, row: Row = _NAMELESS
) -> list[Answer]:
    """An answer for each input of one side. Values of other samples take no part."""
    return [
        Answer(
            task, [replace(row, part=name)], part, Prediction(values[name].loc[part.values.index])
        )
        for name, part in truth.items()
    ]


def mark(answers: Sequence[Answer], metric: Metric) -> float:
    """The metric's mean over inputs; NaN if it does not apply."""
    measures = [answer.measure(metric) for answer in answers]
    return float(mean_of_known(np.array([np.nan if m is None else m.overall[0] for m in measures])))
