"""Quantile normalisation to a fixed target, so that no sample depends on another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def sort_with_order(values: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Finite values in ascending order, and the place that each came from."""
    # With each value's place in its last bits, a plain sort does the work of a slower argsort.
    low_bits = (1 << len(values).bit_length()) - 1
    keys = values.astype(np.float64).view(np.int64)
    keys &= ~low_bits
    keys |= np.arange(len(keys))
    keys.view(np.float64).sort()
    order: NDArray[np.intp] = np.bitwise_and(keys, low_bits, out=keys)
    ordered = values.take(order)
    if (ordered[1:] < ordered[:-1]).any():  # Some values differ only in those bits.
        order = np.argsort(values)
        ordered = values.take(order)
    return ordered, order


def runs(ordered: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The start and the length of each run of equal values in a sorted array."""
    edges = np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1], [True])))
    return edges[:-1], np.diff(edges)


def quantile_target(values: Floats) -> NDArray[np.float64]:
    """The mean of the sorted samples (rows)."""
    total = np.zeros(values.shape[1])
    for sample in values:
        total += np.sort(sample)
    return total / len(values)


def at_average_ranks(target: Floats, start: NDArray[np.intp], length: NDArray[np.intp]) -> Floats:
    """The target's value for each run of ties, read at the run's average rank."""
    middle: Floats = (target[start + (length - 1) // 2] + target[start + length // 2]) / 2
    return middle


def quantile_normalise(values: Floats, target: Floats) -> NDArray[np.float64]:
    """Give each sample (row) the distribution `target`, which is sorted. Ties stay tied."""
    normalised = np.empty(values.shape)
    for sample, out in zip(values, normalised, strict=True):
        ordered, order = sort_with_order(sample)
        start, length = runs(ordered)
        tied = len(start) < len(order)
        out[order] = np.repeat(at_average_ranks(target, start, length), length) if tied else target
    return normalised
