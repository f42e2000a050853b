"""What a metric receives and returns.

A metric is `compute(paired, weights) -> Measure | None`. `weights` is draws x samples: how often
each sample counts in each bootstrap draw, and one row of ones for the plain score. None means that
the metric does not apply, as coverage does not to a prediction without quantiles.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from deconarena.contract.data import Floats, Truth


@dataclass(frozen=True, eq=False)
class Paired:
    """Truth and prediction side by side, each samples x `targets`, for the targets both have.

    Attributes:
        truth: NaN where nothing was measured.
        source: the whole truth, for its annotations.
        memo: room for what several metrics derive from the pair.
    """

    truth: Floats
    values: Floats
    targets: Sequence[str]
    source: Truth
    quantiles: Mapping[float, Floats] = field(default_factory=dict)
    memo: dict[str, Any] = field(default_factory=dict)


class Measure(NamedTuple):
    """A metric's value in each draw: `overall` (draws,) and `by_target` (draws, targets)."""

    overall: Floats
    by_target: Floats | None = None


Compute = Callable[[Paired, Floats], Measure | None]


def mean_of_known(values: Floats, axis: int = -1) -> Floats:
    """The mean along an axis of the values that are not NaN; NaN where there are none."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis))


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    out = np.full(np.broadcast(top, bottom).shape, otherwise, dtype=np.float64)
    np.divide(top, bottom, out=out, where=bottom != 0)
    return out


def over_targets(by_target: Floats) -> Measure:
    """The measure whose overall value is the mean over targets."""
    return Measure(mean_of_known(by_target), by_target)


def per_target(function: Callable[[Floats, Floats], float]) -> Compute:
    """A metric from a plain `function(truth, predicted)` of one target's measured samples."""

    def compute(paired: Paired, weights: Floats) -> Measure:
        values = np.full((len(weights), len(paired.targets)), np.nan)
        for draw, counts in enumerate(weights):
            rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
            for target in range(len(paired.targets)):
                known = rows[~np.isnan(paired.truth[rows, target])]
                if len(known):
                    pair = paired.truth[known, target], paired.values[known, target]
                    values[draw, target] = function(*pair)
        return over_targets(values)

    return compute
