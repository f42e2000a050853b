"""Losses over a batch, the first axis. `weight` is 0 where truth is missing or held out."""

from torch import Tensor, maximum

_TINY = 1e-12  # keeps a square root's gradient finite at zero


def mean(values: Tensor, weight: Tensor) -> Tensor:
    """The weighted mean over the batch; 0 where nothing has weight."""
    return (values * weight).sum(0) / weight.sum(0).clamp(min=_TINY)


def tilted_loss(error: Tensor, q: Tensor) -> Tensor:
    """max(q e, (q - 1) e). Over residuals, its minimum is at the quantile q."""
    return maximum(q * error, (q - 1) * error)


def rmse(truth: Tensor, estimate: Tensor, weight: Tensor) -> Tensor:
    """The root mean squared error."""
    return (mean((truth - estimate) ** 2, weight) + _TINY).sqrt()


def pearson(truth: Tensor, estimate: Tensor, weight: Tensor) -> Tensor:
    """Pearson's R; 0 for a constant."""
    a, b = truth - mean(truth, weight), estimate - mean(estimate, weight)
    return mean(a * b, weight) / (mean(a * a, weight) * mean(b * b, weight) + _TINY).sqrt()


def combined(truth: Tensor, estimate: Tensor, weight: Tensor, alpha: float) -> Tensor:
    """NNICE's e = alpha (1 - R) + (1 - alpha) RMSE. It is never negative."""
    error = rmse(truth, estimate, weight)
    return alpha * (1 - pearson(truth, estimate, weight)) + (1 - alpha) * error
