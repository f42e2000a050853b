"""The paired bootstrap: every method meets the same resampled donors."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from deconarena.contract.data import Floats
from deconarena.contract.measures import mean_of_known
from deconarena.contract.records import Metric
from deconarena.runner.answers import Answer
from deconarena.tasks.statistics import donor_weights

#: A metric is given at most this many draws x samples x targets at once, which bounds memory.
_CELLS = 8_000_000


def draws_by_method(answers: Iterable[Answer], metric: Metric, count: int) -> dict[str, Floats]:
    """Each method's mean over datasets in each of `count` draws."""
    found: dict[str, dict[str, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    by_truth = defaultdict(list)
    for answer in answers:
        by_truth[id(answer.truth)].append(answer)
    for alike in by_truth.values():
        truth = alike[0].truth
        weights = donor_weights(truth.donors.tolist(), alike[0].job.study, count)
        step = max(1, _CELLS // truth.values.size)
        for answer in alike:
            parts = [
                answer.measure(metric, weights[at : at + step]) for at in range(0, count, step)
            ]
            values = np.concatenate([part.overall for part in parts if part is not None])
            found[answer.job.method][answer.job.dataset].append(values)
    return {
        method: _mean([_mean(values) for values in datasets.values()])
        for method, datasets in found.items()
    }


def _mean(arrays: list[Floats]) -> Floats:
    return mean_of_known(np.array(arrays), axis=0)
