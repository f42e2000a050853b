"""The ladder of Blum and Hardt (2015): a live score moves only on a clear improvement.

An entry that does not climb gets no score, so a probe learns next to nothing. Their two versions
are both applied, with standard errors from the bootstrap over donors, which suits any metric.
"""

from collections.abc import Sequence

import numpy as np

from deconarena.board.bootstrap import draws_by_method
from deconarena.contest.marking import mark
from deconarena.contract.data import Floats
from deconarena.contract.records import Metric
from deconarena.runner.answers import Answer

#: A team's k-th entry is tested at the level ALPHA / k, so trying often does not pay.
ALPHA = 0.05
#: Enough to know a standard error within 5%.
_DRAWS = 200
#: Further digits of a score would only carry the truth out.
DIGITS = 3


def climbs(new: Sequence[Answer], best: Sequence[Answer], metric: Metric, attempt: int) -> bool:
    """Whether a team's `attempt`-th entry is clearly better than its best.

    The gain must pass the paired t-test, as in the parameter-free ladder. Tiny changes pass that
    as easily as large ones, and add up, so the gain must also exceed a step, as in the plain
    ladder: the standard error of the new score itself.
    """
    from scipy.special import stdtrit

    gain = metric.loss(mark(best, metric)) - metric.loss(mark(new, metric))
    # Drawn whatever the gain, so that the time taken does not tell its sign.
    losses, before = _losses(new, metric), _losses(best, metric)
    donors = len({donor for answer in new for donor in answer.truth.donors})
    critical = stdtrit(donors - 1, 1 - ALPHA / attempt)
    return bool(gain > max(critical * _error(losses - before), _error(losses)))


def rung(score: float) -> float:
    """A score as the live board gives it."""
    return float(f"{score:.{DIGITS}g}")


def _losses(answers: Sequence[Answer], metric: Metric) -> Floats:
    [draws] = draws_by_method(answers, metric, _DRAWS).values()
    return np.asarray(metric.loss(draws))


def _error(draws: Floats) -> float:
    known = draws[np.isfinite(draws)]
    return float(known.std(ddof=1)) if len(known) > 1 else np.inf
