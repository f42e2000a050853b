"""Normalisation that is learned from the training samples and then applied to each sample alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats, storable
from deconarena.expression.quantiles import quantile_normalise, quantile_target

NORMALISATIONS = ("quantile", "total", "none")
SCALES = ("linear", "log")
# Logarithms start at 1, or at this share of the mean for data whose unit is much smaller.
FLOOR_SHARE = 1 / 16


@storable
@dataclass(frozen=True, eq=False)
class Normaliser:
    """One of `NORMALISATIONS`, frozen.

    Attributes:
        profile: each probe's training mean.
        target: the quantiles that every sample is given; empty for the other kinds.
        levels: the lowest and highest mean of a sample that `none` leaves as it is.
    """

    kind: str
    profile: Floats
    target: Floats
    levels: tuple[float, float]
    array: bool

    def probes(self, present: NDArray[np.intp]) -> "Normaliser":
        """For samples that have only those probes, which keep the quantiles they held."""
        if len(present) == len(self.profile):
            return self
        target = self.target
        if len(target):
            target = target[np.sort(np.argsort(np.argsort(self.profile))[present])]
        return replace(self, profile=self.profile[present], target=target)

    def apply(self, values: Floats) -> Floats:
        if self.kind == "quantile":
            return quantile_normalise(values, self.target)
        level = values.mean(axis=1, keepdims=True) / self.profile.mean()
        kept = level <= 0
        if self.kind == "none":
            kept |= (level >= self.levels[0]) & (level <= self.levels[1])
        return values if kept.all() else values / np.where(kept, 1, level)

    @cached_property
    def floor(self) -> float:
        return min(1.0, FLOOR_SHARE * float(np.abs(self.profile).mean()))

    def on_scale(self, values: Floats, scale: str) -> Floats:
        """Normalised values on the linear or the log2 scale."""
        if scale == "linear":
            return values
        logged = np.maximum(values, self.floor) if self.array else values + self.floor
        return np.log2(logged, out=logged)


def learn_normaliser(values: Floats, kind: str, *, array: bool, guard: bool) -> Normaliser:
    """With `guard`, even `none` rescales a sample that is far brighter or dimmer than these."""
    profile = values.mean(axis=0)
    target = quantile_target(values) if kind == "quantile" else np.empty(0)
    levels = (0.0, float(np.finfo(float).max))
    if guard:
        seen = values.mean(axis=1) / profile.mean()
        levels = (float(seen.min() - np.ptp(seen)), float(seen.max() + np.ptp(seen)))
    return Normaliser(kind, profile, target, levels, array)
