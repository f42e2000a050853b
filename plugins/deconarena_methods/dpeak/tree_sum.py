"""Fitted trees as one plain array, since scikit-learn's own cannot be loaded safely."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.formats.compiled import kernel
from deconarena_methods.dpeak.beads import Floats

# The columns of a tree, which has a row for each node. A leaf's left child is not after it.
LEFT, RIGHT, FEATURE, THRESHOLD, VALUE = range(5)


def from_forest(forest: Any) -> list[Floats]:
    """Trees whose sum is what a fitted `RandomForestRegressor` predicts."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    return [
        np.column_stack(
            [t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0] / len(trees)]
        )
        for t in trees
    ]


def from_boosting(model: Any) -> list[Floats]:
    """Trees whose sum is what a fitted `HistGradientBoostingRegressor` predicts."""
    fields = ("left", "right", "feature_idx", "num_threshold", "value")
    trees = [np.column_stack([tree.nodes[name] for name in fields]) for [tree] in model._predictors]
    return [np.array([[0, 0, 0, 0, model._baseline_prediction.item()]], np.float64), *trees]


def tree_sum(trees: list[Floats], rows: NDArray[np.float32]) -> Floats:
    """The sum of the leaves that each row reaches."""
    total = np.zeros(len(rows))
    for tree in trees:
        # The kernel trusts these positions, and a model file may come from anyone.
        if not _is_sound(tree, rows.shape[1]):
            raise InputError("the model's trees are damaged: fit it again")
        _add_leaves(tree, rows, total)
    return total


def _is_sound(tree: Floats, features: int) -> bool:
    if tree.ndim != 2 or tree.shape[1] != VALUE + 1 or len(tree) == 0:
        return False
    inner = np.flatnonzero(tree[:, LEFT] > np.arange(len(tree)))
    children, feature = tree[inner, :FEATURE], tree[inner, FEATURE]
    onward = (children >= inner[:, None] + 1) & (children < len(tree))
    return bool(onward.all() and ((feature >= 0) & (feature < features)).all())


@kernel()
def _add_leaves(tree: Floats, rows: NDArray[np.float32], total: Floats) -> None:
    for row in range(len(rows)):
        node = 0
        while tree[node, LEFT] > node:
            above = rows[row, int(tree[node, FEATURE])] > tree[node, THRESHOLD]
            node = int(tree[node, LEFT + above])
        total[row] += tree[node, VALUE]
