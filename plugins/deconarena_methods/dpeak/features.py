"""What the learned methods know of a cell, and the examples that they learn from."""

from collections.abc import Callable

import numpy as np

from deconarena import Training
from deconarena.errors import InputError
from deconarena.tasks.dpeak.normalise import known_median
from deconarena.tasks.dpeak.plate import HIGH_SHARE, Plate
from deconarena_methods.dpeak.beads import Beads, Floats, by_well

# A plate's features (wells x barcodes x any) and the log2 level that each cell's peaks are
# measured from (wells x barcodes, NaN for an empty cell).
Describe = Callable[[Plate], tuple[Floats, Floats]]

# The middles of the two peaks among a cell's beads, if the high gene is the dimmer.
ROUGH_SHARES = np.array([1 / 3, 5 / 6])


def forest_features(plate: Plate) -> tuple[Floats, Floats]:
    """The winner's 60: 50 order statistics, the bead count and 9 values of context."""
    shares = (np.arange(50) + 0.5) / 50

    def describe(beads: Beads) -> Floats:
        statistics, median = beads.quantiles(shares), beads.medians()[:, None]
        # The smaller peak pulls the mean to its side of the median.
        high_is_dim = statistics.mean(axis=1, keepdims=True) > median
        rough = np.where(
            high_is_dim, beads.quantiles(ROUGH_SHARES), beads.quantiles(1 - ROUGH_SHARES)
        )
        return np.column_stack([statistics - median, beads.counts, median, rough, high_is_dim])

    cells = by_well(plate, describe)
    median, rough = cells[..., 51:52], cells[..., 52:54]
    barcode, whole = _mean(rough, 0), _mean(rough, (0, 1))
    well = _mean(rough - barcode, 1)
    context = [barcode - median, well, barcode + well - median, _mean(cells[..., 54:], 0)]
    context.append(whole.mean(axis=-1, keepdims=True))
    parts = [np.broadcast_to(part, (*plate.shape, part.shape[-1])) for part in context]
    return np.concatenate([cells[..., :52], *parts], axis=-1), median[..., 0]


def percentile_features(plate: Plate) -> tuple[Floats, Floats]:
    """The seventh place's 105: 101 percentiles, count, mean, variance and mean less median."""
    shares = np.linspace(0.01, 0.99, 101)  # The extreme beads are strays.

    def describe(beads: Beads) -> Floats:
        percentiles, median = beads.quantiles(shares), beads.medians()
        mean = percentiles.mean(axis=1)
        summary = [beads.counts, mean, percentiles.var(axis=1), mean - median, median]
        return np.column_stack([percentiles - median[:, None], *summary])

    cells = by_well(plate, describe)
    return cells[..., :-1], cells[..., -1]


def examples(
    train: Training, describe: Describe, limit: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Features and log2 targets (high, low) of up to `limit` cells, evenly from each plate."""
    features, targets = [], []
    for cohort in train.cohorts:
        plate: Plate = cohort.input
        cells, origin = describe(plate)
        truth = cohort.truth.values.reindex(index=plate.samples, columns=plate.genes).to_numpy()
        levels = np.stack(np.hsplit(np.log2(np.maximum(truth, 1.0)), 2), axis=-1)
        target = levels - _own_brightness(plate, levels)[:, None, None] - origin[..., None]
        known = np.argwhere(np.isfinite(target).all(axis=-1))
        chosen = tuple(rng.permutation(known)[: limit // len(train.cohorts)].T)
        features.append(cells[chosen])
        targets.append(target[chosen])
    if not sum(map(len, targets)):
        raise InputError(
            "this method learns from plates whose genes were also measured one to a barcode, "
            "and was given none: fit it on a d-peak dataset, or use plate-bayes, which needs "
            "no training"
        )
    return np.concatenate(features), np.concatenate(targets)


def at_least(least: int, setting: str, value: int) -> int:
    """`value`, if it is a size that a learner can work with."""
    if not isinstance(value, int) or value < least:
        raise InputError(f"{setting} must be a whole number of at least {least}, not {value!r}")
    return value


def _own_brightness(plate: Plate, levels: Floats) -> Floats:
    """How much brighter than its beads each well's truth is, beyond the plate's usual ratio.

    UNI is a separate detection. A learner that is left with its offsets spends itself on them.
    """
    beads = by_well(plate, lambda beads: beads.quantiles((np.arange(9) + 0.5) / 9).mean(axis=1))
    offsets = known_median(levels @ [HIGH_SHARE, 1 - HIGH_SHARE] - beads, axis=1)
    centred: Floats = offsets - known_median(offsets[:, None])
    return centred


def _mean(values: Floats, axis: int | tuple[int, int]) -> Floats:
    present = np.maximum((~np.isnan(values)).sum(axis=axis, keepdims=True), 1)
    mean: Floats = np.nansum(values, axis=axis, keepdims=True) / present
    return mean
