"""Plate-wide correction of wells whose two genes were called the wrong way round."""

import numpy as np
from numpy.typing import NDArray

from deconarena_methods.dpeak.beads import Floats

FEWEST_WELLS = 5  # Fewer calls than this say nothing about a gene's spread.
RIDGE = 1e-3  # Keeps a covariance invertible when a feature does not vary.


def odds_of_swap(calls: Floats, trusted: NDArray[np.bool_], *, pooled: bool) -> Floats:
    """For each call, the log odds that it belongs to the barcode's other gene.

    Each gene's calls are taken to be bivariate normal over the trusted wells.

    Args:
        calls: Wells x barcodes x (high, low) x (level, cluster size).
        trusted: Wells x barcodes.
        pooled: Whether the two genes share a covariance, as in linear discriminant analysis.

    Returns:
        Wells x barcodes x 2; minus infinity for a barcode with too few trusted wells.
    """
    wells = trusted.sum(axis=0)
    weight = trusted[..., None, None]
    mean = np.where(weight, calls, 0).sum(axis=0) / np.maximum(wells, 1)[:, None, None]
    centred = np.where(weight, calls - mean, 0)
    x, y = centred[..., 0], centred[..., 1]
    moments = np.stack([(x * x).sum(axis=0), (y * y).sum(axis=0), (x * y).sum(axis=0)])
    moments /= np.maximum(wells - 1, 1)[:, None]
    if pooled:
        moments[:] = moments.mean(axis=-1, keepdims=True)
    xx, yy, xy = moments[0] + RIDGE, moments[1] + RIDGE, moments[2] * (1 - RIDGE)
    determinant = xx * yy - xy * xy

    def log_density(points: Floats) -> Floats:
        dx, dy = points[..., 0] - mean[..., 0], points[..., 1] - mean[..., 1]
        distance = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant
        result: Floats = -(distance + np.log(determinant)) / 2
        return result

    odds = log_density(calls[:, :, ::-1])[:, :, ::-1] - log_density(calls)
    return np.where((wells >= FEWEST_WELLS)[:, None], odds, -np.inf)


def swapped(calls: Floats, swap: NDArray[np.bool_]) -> Floats:
    """`calls` with the two genes exchanged in the cells marked in `swap`."""
    return np.where(swap[..., None, None], calls[..., ::-1, :], calls)
