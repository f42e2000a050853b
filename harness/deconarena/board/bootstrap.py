"""The paired bootstrap: every method meets the same resampled donors."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from deconarena.contract.data import Floats
from deconarena.contract.measures import mean_of_known
from deconarena.contract.records import Metric
from deconarena.runner.answers import Answer

#: The ends of a 95% interval.
TAILS = (0.025, 0.975)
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


def donor_weights(donors: Sequence[str], study: str, count: int) -> Floats:
    """Draws x samples: how often each sample's donor is drawn.

    The draws depend only on the study and its donors, so they are the same for every method, seed
    and fold order, and for datasets that score the same people.
    """
    names, members = np.unique(donors, return_inverse=True)
    generator = np.random.default_rng(zlib.crc32("\n".join([study, *names]).encode()))
    size = len(names)
    drawn = generator.integers(size, size=(count, size)) + size * np.arange(count)[:, None]
    times = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)
    return times[:, members].astype(np.float64)


def interval(draws: Floats) -> tuple[float, float]:
    """The central 95% of the draws in which the value is defined."""
    known = draws[~np.isnan(draws)]
    low, high = np.quantile(known, TAILS) if len(known) else (np.nan, np.nan)
    return float(low), float(high)


def _mean(arrays: list[Floats]) -> Floats:
    return mean_of_known(np.array(arrays), axis=0)
