"""Ranking probes inside each training fold, with one pass over the expression for all folds."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats
from deconarena_methods.fractions.cellpred.design import Design, Mask, basis, without

RANKINGS = ("correlation", "f")
BLOCK = 512  # Probes at a time: a block of a few hundred samples stays in the cache.
# A probe whose variance within a fold is below this share of its whole is constant there.
ROUNDING = 1e-5
# Above this many values the sums are made in single precision, which is twice as fast. With that
# many samples, correlations that agree to six digits are equally good.
DOUBLE_VALUES = 2_000_000


def rank_probes(
    values: Floats,
    scaled: Callable[[Floats], Floats],
    design: Design,
    sides: Sequence[Mask],
    count: int,
    *,
    by: str,
    balance: bool,
) -> list[NDArray[np.intp]]:
    """The best `count` probes, best first, judged on each of `sides` (masks of samples) alone.

    `scaled` puts a block of values on the model's scale. Factor effects are taken out of the
    probes and the shares first. With `balance` the components take turns; otherwise the probes
    that lead may all follow one of them.
    """
    axes = [_axes(design, side, whole=by == "f") for side in sides]
    kind: type[np.floating] = np.float64 if values.size <= DOUBLE_VALUES else np.float32
    stacked = np.vstack([block for three in axes for block in three]).astype(kind)
    members = np.array(sides, kind)
    products = np.empty((len(stacked), values.shape[1]))
    squares = np.empty((len(sides), values.shape[1]))
    for start in range(0, values.shape[1], BLOCK):
        block = scaled(values[:, start : start + BLOCK].astype(kind))
        block -= block.mean(axis=0)
        products[:, start : start + BLOCK] = stacked @ block
        squares[:, start : start + BLOCK] = members @ np.square(block, out=block)
    edges = np.cumsum([len(block) for three in axes for block in three])
    explained = iter(np.split(np.square(products, out=products), edges))

    ranked = []
    for total in squares:
        by_nuisance, by_each, by_all = next(explained), next(explained), next(explained)
        left = total - by_nuisance.sum(axis=0)
        usable = np.flatnonzero(left > ROUNDING * total)
        r_squared = by_each[:, usable] / left[usable]
        if by == "f":
            # F rises with the whole model's R squared. A probe queues for its closest component.
            whole = by_all.sum(axis=0)[usable] / left[usable]
            r_squared = np.where(r_squared == r_squared.max(axis=0), whole, whole - 1)
        queues = r_squared if balance else r_squared.max(axis=0, keepdims=True)
        ranked.append(usable[_take_turns(queues, count)])
    return ranked


def _axes(design: Design, side: Mask, *, whole: bool) -> tuple[Floats, ...]:
    """Unit vectors over samples, zero outside `side`: nuisance, each component, the `whole`."""
    nuisance = design.nuisance[side]
    parts = without(design.parts[side], nuisance)
    each = [basis(parts[:, [j]]) for j in range(len(design.components))]
    each = [axis for axis in each if axis.size] or [np.zeros((len(parts), 1))]
    axes = []
    known = basis(np.column_stack([np.ones(len(parts)), nuisance]))
    for inside in (known, np.hstack(each), basis(parts) if whole else parts[:, :0]):
        axes.append(np.zeros((inside.shape[1], len(side))))
        axes[-1][:, side] = inside.T
    return tuple(axes)


def _take_turns(scores: Floats, count: int) -> NDArray[np.intp]:
    """Each row's best probe, then each row's second best, and so on, without repeats."""
    if count < scores.shape[1]:
        best = np.sort(np.argpartition(-scores, count, axis=1)[:, :count], axis=1)
    else:
        best = np.tile(np.arange(scores.shape[1]), (len(scores), 1))
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1, kind="stable")
    turns = np.take_along_axis(best, order, axis=1).T.ravel()
    return turns[np.sort(np.unique(turns, return_index=True)[1])][:count]
