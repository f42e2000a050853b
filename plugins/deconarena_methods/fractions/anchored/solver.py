"""The most probable amounts of each type in many samples at once, under correlated noise.

The model of one sample is `logs = log(amounts @ profiles + floor) + noise`, where the noise has
the covariance `diag(variance) + factors.T @ factors` and log amounts have a Gaussian prior.
"""

from dataclasses import dataclass

import numpy as np

from deconarena import Floats

#: The largest change of a log amount in one step, beyond which the linearisation is not trusted.
_STRIDE = 1.5
#: The prior variance of a log amount of which nothing is assumed.
VAGUE = 9.0
_TOLERANCE = 2e-3
_STEPS = 25


@dataclass(frozen=True)
class Solution:
    """Log amounts (samples x types), their covariance, and residuals (samples x genes)."""

    log_amounts: Floats
    covariance: Floats
    residuals: Floats


def solve(
    logs: Floats,
    profiles: Floats,
    floor: Floats,
    variance: Floats,
    factors: Floats,
    *,
    start: Floats,
    centre: Floats,
    spread: Floats,
) -> Solution:
    """Gauss-Newton steps from `start`. The prior leaves the sum of the amounts free.

    `centre` is the prior's mean for each type, and `spread` its variance in each sample or all.
    """
    types, genes = profiles.shape
    weight = 1 / variance
    # By Woodbury's identity the noise's precision is diag(weight) - absorbed.T @ absorbed.
    inner = np.linalg.cholesky(np.eye(len(factors)) + (factors * weight) @ factors.T)
    absorbed = np.linalg.solve(inner, factors * weight)
    pairs = (profiles[:, None] * profiles * weight).reshape(-1, genes).T
    crossed = (profiles[:, None] * absorbed).reshape(-1, genes).T

    pull = np.broadcast_to(1 / spread, start.shape)
    prior = pull[:, :, None] * (np.eye(types) - (pull / pull.sum(axis=1, keepdims=True))[:, None])
    # A sample with no signal at all still gets a finite answer.
    prior += 1e-6 * np.eye(types)
    log_amounts, precision = start.copy(), prior.copy()
    active = np.arange(len(logs))
    for step in range(_STEPS):
        amounts = np.exp(log_amounts[active])
        inverse = 1 / (amounts @ profiles + floor)
        residuals = logs[active] + np.log(inverse)
        pressure = residuals * weight - (residuals @ absorbed.T) @ absorbed
        gradient = amounts * ((pressure * inverse) @ profiles.T)
        gradient -= np.einsum("sij,sj->si", prior[active], log_amounts[active] - centre)
        lost = (inverse @ crossed).reshape(len(active), types, len(factors))
        information = (inverse**2 @ pairs).reshape(-1, types, types) - lost @ lost.mT
        precision[active] = information * amounts[:, :, None] * amounts[:, None] + prior[active]
        change = np.linalg.solve(precision[active], gradient[:, :, None])[:, :, 0]
        # Large residuals can make full steps circle the optimum, so later ones are shortened.
        change = np.clip(change, -_STRIDE, _STRIDE) * min(1, 6 / (step + 1))
        log_amounts[active] += change
        moved = np.abs(change * amounts).max(axis=1) / amounts.sum(axis=1)
        active = active[(moved > _TOLERANCE) | (np.abs(change).max(axis=1) > 0.25)]
        if not len(active):
            break
    residuals = logs - np.log(np.exp(log_amounts) @ profiles + floor)
    return Solution(log_amounts, np.linalg.inv(precision), residuals)
