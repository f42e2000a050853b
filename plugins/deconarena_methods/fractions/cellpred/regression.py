"""CellPred's two regressions: probes on shares to train, then a sample on the slopes to predict."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats, storable
from deconarena_methods.fractions.cellpred.design import NO_SPREAD, Design, Mask

# A probe's noise is pulled towards that of the other probes with the weight of this many
# samples, the usual prior degrees of freedom of moderated statistics on arrays (Smyth 2004).
PRIOR_SAMPLES = 4.0
# The noise correlations are shrunk halfway to none: neither is trusted above the other.
INDEPENDENT_SHARE = 0.5
# Keeps the weights finite when the training data have no noise at all.
LEAST_UNEXPLAINED = 1e-12


@storable
@dataclass(frozen=True, eq=False)
class ProbeModels:
    """g = b0 + sum_j b_j p_j + factor effects + e, for each probe (the last axis of each array).

    It is held about the training means, so that a direction in which the training shares do
    not vary gets no slope and is predicted at its mean.
    """

    mean_parts: Floats
    mean_factors: Floats
    mean: Floats
    slopes: Floats  # On each part but the last.
    effects: Floats
    noise: Floats  # Rows whose cross-product is the covariance of e.
    variance: Floats  # Of g, less factor effects.
    degrees_of_freedom: float

    def probes(self, which: slice | NDArray[np.intp]) -> "ProbeModels":
        return replace(
            self,
            mean=self.mean[which],
            slopes=self.slopes[:, which],
            effects=self.effects[:, which],
            noise=self.noise[:, which],
            variance=self.variance[which],
        )

    def solve(self, values: Floats, factors: Floats, *, weighted: bool) -> tuple[Floats, Floats]:
        """Each sample's parts, unbounded, and its misfit: the RMS residual in noise units."""
        spread = self._spread()
        centred = values - self.mean - (factors - self.mean_factors) @ self.effects
        weights = self._weigh(self.slopes / spread, spread) / spread if weighted else self.slopes
        inverse = np.linalg.pinv(self.slopes @ weights.T, rcond=1e-10, hermitian=True)
        shift = centred @ weights.T @ inverse
        misfit = np.sqrt(np.mean(np.square((centred - shift @ self.slopes) / spread), axis=1))
        return self.mean_parts + np.column_stack([shift, -shift.sum(axis=1)]), misfit

    def _spread(self) -> Floats:
        """Moderated standard deviations: probes were picked for fitting well, partly by luck."""
        own = np.einsum("ij,ij->j", self.noise, self.noise)
        typical = max(float(np.median(own / self.variance)), LEAST_UNEXPLAINED) * self.variance
        trust = self.degrees_of_freedom / (self.degrees_of_freedom + PRIOR_SAMPLES)
        spread: Floats = np.sqrt(trust * own + (1 - trust) * typical)
        return spread

    def _weigh(self, slopes: Floats, spread: Floats) -> Floats:
        """`slopes` times the inverse of the shrunk noise correlation, up to a constant."""
        noise = self.noise / spread
        ridge = INDEPENDENT_SHARE / (1 - INDEPENDENT_SHARE) * np.eye(min(noise.shape))
        if len(noise) >= noise.shape[1]:
            return np.asarray(np.linalg.solve(noise.T @ noise + ridge, slopes.T).T, np.float64)
        # Woodbury's identity: the system is as large as the samples, not the probes.
        return slopes - np.linalg.solve(noise @ noise.T + ridge, noise @ slopes.T).T @ noise


def regress(values: Floats, design: Design, side: Mask) -> ProbeModels:
    """Least squares of `values` (the samples of `side` x probes) on the design."""
    blocks = design.parts[side, :-1], design.factors[side], design.studies[side]
    terms = np.hstack(blocks)
    terms -= terms.mean(axis=0)
    left, spread, right = np.linalg.svd(terms, full_matrices=False)
    real = spread > NO_SPREAD * np.sqrt(len(terms)) / 10
    mean = values.mean(axis=0)
    centred = values - mean
    coefficients = (right[real].T / spread[real]) @ (left[:, real].T @ centred)
    free, known = blocks[0].shape[1], blocks[0].shape[1] + blocks[1].shape[1]
    slopes, effects = coefficients[:free], coefficients[free:known]
    centred -= terms[:, free:known] @ effects
    freedom = max(len(terms) - 1 - int(real.sum()), 0)
    # A new study's offset is unknown, so the training studies' offsets count as noise.
    noise = (centred - terms[:, :free] @ slopes) / np.sqrt(max(freedom, 1))
    if len(noise) > noise.shape[1]:
        noise = np.linalg.qr(noise, mode="r")
    variance = np.einsum("ij,ij->j", centred, centred) / len(terms)
    mean_parts, mean_factors = design.parts[side].mean(axis=0), blocks[1].mean(axis=0)
    return ProbeModels(mean_parts, mean_factors, mean, slopes, effects, noise, variance, freedom)


def nearest_valid(parts: Floats, give: Floats) -> Floats:
    """The nearest rows that are non-negative and sum to one. Part j moves in step with give[j]."""
    give = np.maximum(give / give.max(), 1e-12)
    order = np.argsort(-parts / give, axis=1)
    excess = np.take_along_axis(parts, order, axis=1).cumsum(axis=1) - 1
    step = (excess / give[order].cumsum(axis=1)).max(axis=1, keepdims=True)
    valid = (parts - step * give).clip(0)
    summing_to_one: Floats = valid / valid.sum(axis=1, keepdims=True)
    return summing_to_one
