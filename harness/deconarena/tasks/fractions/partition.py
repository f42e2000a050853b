"""Divide a reference's cells so that the parts share no cell, nor a donor where there are any."""

import logging

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.expression.reference import Reference

log = logging.getLogger(__name__)
#: Random divisions of the donors that are tried for one with every type on both sides.
_TRIES = 200


def spread(reference: Reference, rng: np.random.Generator) -> NDArray[np.float64]:
    """A random place in (0, 1) for each cell, evenly spaced within its type."""
    order = pd.Series(rng.random(len(reference.labels))).groupby(reference.labels)
    return np.asarray((order.rank() - 0.5) / order.transform("size"))


def hold_out(
    reference: Reference, share: float, rng: np.random.Generator
) -> tuple[Reference, Reference]:
    """The training cells and the test cells: `share` of the donors, or else of each type."""
    if not 0 < share < 1:
        raise InputError(f"the test share must lie between 0 and 1, found {share}")
    if reference.donors is not None and len(set(reference.donors)) > 1:
        tested = _test_donors(reference, share, rng)
    else:
        if reference.donors is not None:
            log.warning("All cells are of one donor, so training and test cells share that donor.")
        places = pd.Series(spread(reference, rng))
        by_type = places.groupby(reference.labels)
        first, last = places == by_type.transform("min"), places == by_type.transform("max")
        tested = (((places < share) | first) & ~last).to_numpy()
    train, test = (reference.take(np.flatnonzero(side)) for side in (~tested, tested))
    if len(test.cell_types) < 2:
        raise InputError(
            f"mixtures need two cell types, but the test cells have {len(test.cell_types)}. "
            "Give two or more types, each with several cells and in more than one donor."
        )
    if absent := sorted(set(train.cell_types) - set(test.cell_types)):
        log.warning("No test cell is %s, so the test samples have none.", some(absent))
    return train, test


def _test_donors(reference: Reference, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    present = pd.crosstab(reference.donors, reference.labels) > 0
    has = present.to_numpy()
    number = int(np.clip(round(share * len(has)), 1, len(has) - 1))
    orders = [rng.permutation(len(has)) for _ in range(_TRIES)]
    usable = [order for order in orders if has[order[number:]].any(axis=0).all()]
    if not usable:
        rare = present.columns[has.sum(axis=0) <= number]
        raise InputError(
            f"holding out {number} of {len(has)} donors leaves no training cell of one of "
            f"{some(rare)}. Lower the test share, or leave those types out with --cell-types."
        )
    best = max(usable, key=lambda order: int(has[order[:number]].any(axis=0).sum()))
    return np.isin(np.asarray(reference.donors), present.index[best[:number]])


def deal(reference: Reference, folds: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each cell's fold: by donor if there are several, and then at most one fold to a donor.

    A type that would fall in one fold alone is dealt by cell, so that any model fitted on all
    folds but one has seen it.
    """
    places = spread(reference, rng)
    if reference.donors is None or len(set(reference.donors)) < 2:
        return (places * folds).astype(np.intp)
    donor, donors = pd.factorize(reference.donors)
    folds = min(folds, len(donors))
    fold = rng.permutation(len(donors))[donor] % folds
    confined = pd.Series(fold).groupby(reference.labels).transform("nunique") == 1
    return np.where(confined, places * folds, fold).astype(np.intp)
