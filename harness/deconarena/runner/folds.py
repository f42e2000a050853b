"""Cross-validation folds that never part a donor's samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def grouped_folds(
    groups: NDArray[Any], count: int, seed: int, strata: NDArray[Any] | None = None
) -> NDArray[np.intp]:
    """Each sample's fold. There are `count` folds, or one for each group if those are fewer.

    Groups are dealt in random order, largest first, each to the fold that has least of its stratum.
    """
    _, first, members, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    kinds = np.unique(np.zeros(len(groups)) if strata is None else strata, return_inverse=True)[1]
    filled = np.zeros((min(count, len(sizes)), kinds.max() + 1))
    order = np.random.default_rng(seed).permutation(len(sizes))
    fold_of = np.empty(len(sizes), np.intp)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        kind = kinds[first[group]]
        # The first key keeps a fold from staying empty when strata are small.
        totals = filled.sum(axis=1)
        fold_of[group] = np.lexsort((totals, filled[:, kind], totals > 0))[0]
        filled[fold_of[group], kind] += sizes[group]
    return fold_of[members]
