"""Parametric ComBat without covariates (Johnson, Li and Rabinovic 2007), as TIMER uses it."""

from collections.abc import Sequence

import numpy as np

from deconarena_methods.fractions.standard.solvers import Floats

# sva stops when no estimate changes by more than this share.
CONVERGED = 1e-4
MOST_ROUNDS = 1000


def combat(batches: Sequence[Floats]) -> list[Floats]:
    """Remove each batch's shift and scale. Batches are samples x genes, over the same genes.

    A gene that is constant within a batch is left alone. If a batch has one sample its variance is
    unknown, and only the means are adjusted.
    """
    varies = np.all([np.ptp(batch, axis=0) > 0 for batch in batches if len(batch) > 1], axis=0)
    adjusted = [np.array(batch, dtype=np.float64) for batch in batches]
    if np.sum(varies) < 2:
        return adjusted
    parts = [batch[:, varies] for batch in adjusted]
    samples = sum(len(part) for part in parts)
    centre = sum(part.sum(axis=0) for part in parts) / samples
    spread = np.sqrt(sum(part.var(axis=0) * len(part) for part in parts) / samples)
    means_only = any(len(part) == 1 for part in parts)
    for batch, part in zip(adjusted, parts, strict=True):
        standard = (part - centre) / spread
        shift, variance = _posterior(standard, means_only)
        batch[:, varies] = (standard - shift) / np.sqrt(variance) * spread + centre
    return adjusted


def _posterior(standard: Floats, means_only: bool) -> tuple[Floats, Floats]:
    """A batch's shift and variance for each gene, shrunk towards those of all genes."""
    n = len(standard)
    mean = standard.mean(axis=0)
    prior_mean, prior_variance = mean.mean(), mean.var(ddof=1)
    if means_only:
        return (prior_variance * mean + prior_mean) / (prior_variance + 1), np.ones_like(mean)
    observed = standard.var(axis=0, ddof=1)
    m, v = observed.mean(), observed.var(ddof=1)
    shape, scale = (2 * v + m**2) / v, (m * v + m**3) / v
    shift, variance = mean, observed
    for _ in range(MOST_ROUNDS):
        old = np.concatenate([shift, variance])
        shift = (n * prior_variance * mean + variance * prior_mean) / (
            n * prior_variance + variance
        )
        squares = (n - 1) * observed + n * (mean - shift) ** 2
        variance = (scale + squares / 2) / (n / 2 + shape - 1)
        # sva divides by the signed old value, so a negative shift never holds the loop up.
        if np.all(
            (np.abs(np.concatenate([shift, variance]) - old) <= CONVERGED * old) | (old <= 0)
        ):
            break
    return shift, variance
