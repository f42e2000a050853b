"""Shares of groups of types, with intervals on the arcsine scale, where errors are about even."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from deconarena import Floats
from deconarena.expression.lineage import Lineage

#: The least standard deviation of an angle: near zero, about a tenth of a percent of the cells.
_LEAST = 0.02


def members(names: Sequence[str], types: Sequence[str], lineage: Lineage) -> Floats:
    """Names x types: 1 where a type is the name or descends from it."""
    return np.array([[name in lineage.ancestry(t) for t in types] for name in names], float)


def angle(shares: Floats) -> Floats:
    """The arcsine of the root of a share."""
    return np.arcsin(np.sqrt(np.clip(shares, 0, 1)))


@dataclass(frozen=True)
class Shares:
    """Samples x groups, and the standard deviation of each one's angle."""

    values: Floats
    deviation: Floats

    def quantile(self, level: float, stretch: float) -> Floats:
        """That quantile of each share."""
        moved = angle(self.values) + NormalDist().inv_cdf(level) * stretch * self.deviation
        return np.sin(np.clip(moved, 0, np.pi / 2)) ** 2


def shares_of(fractions: Floats, covariance: Floats, groups: Floats, whole: Floats) -> Shares:
    """Each of `groups` (groups x types, 1 for a member) as a share of the types in `whole`.

    `covariance` is that of log `fractions`, and is carried through by the delta method.
    """
    counted = fractions * whole
    counted /= counted.sum(axis=1, keepdims=True)
    values = np.minimum(counted @ groups.T, 1)
    slopes = counted[:, None] * (groups - values[:, :, None])
    variance = ((slopes @ covariance) * slopes).sum(axis=2)
    of_angle = variance / np.maximum(4 * values * (1 - values), 1e-12)
    return Shares(values, np.sqrt(np.maximum(of_angle, 0) + _LEAST**2))
