"""ABIS (Monaco et al. 2019): robust regression on signatures scaled for each type's mRNA."""

from functools import partial

import numpy as np

from deconarena import Bulk, Prediction, Train
from deconarena.expression.quantiles import quantile_normalise
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.standard.signature import built_in
from deconarena_methods.fractions.standard.solvers import Design, Floats, in_blocks, unconstrained

# The defaults of MASS::rlm, with the authors' limit on rounds.
HUBER_K = 1.345
NORMAL_MAD = 0.6745
CONVERGED = 1e-4
MOST_ROUNDS = 100


class Abis:
    """Fractions of all cells in a blood sample.

    The regression has no constraint. Negative values become zero, as the authors advise, and a sum
    above one is scaled down to one; the `unconstrained` table keeps the values as they were.

    Args:
        arrays: use the array signature, which has no CD4 and CD8. By default, on for array input.
    """

    def __init__(self, *, arrays: bool | None = None) -> None:
        self.arrays = arrays

    def fit(self, train: Train) -> None:
        self.sequencing, self.array = built_in("abis"), built_in("abis-array")
        self.target = np.loadtxt(file("signatures/abis/target.txt").fetch())

    def predict(self, bulk: Bulk) -> Prediction:
        arrays = bulk.platform == "array" if self.arrays is None else self.arrays
        signature = self.array if arrays else self.sequencing
        profiles, overlap = signature.meet(bulk)
        values = overlap.values
        if arrays:
            target = np.quantile(self.target, np.linspace(0, 1, len(profiles)))
            values = quantile_normalise(values, target)
        raw = in_blocks(partial(huber_regression, Design(profiles)), values)
        cells = np.maximum(raw, 0)
        cells /= np.maximum(cells.sum(axis=1, keepdims=True), 1)
        table = overlap.answer(raw, signature.cell_types).values
        return overlap.answer(cells, signature.cell_types, {"unconstrained": table})


def huber_regression(design: Design, targets: Floats) -> Floats:
    """Huber's M-estimate by reweighted least squares, the scale being the residuals' MAD."""
    coefficients = unconstrained(design.matrix.T @ design.matrix, targets @ design.matrix)
    residuals = targets - design.fitted(coefficients)
    todo = np.arange(len(targets))
    going = np.ones(len(targets), dtype=bool)
    # The median by sorting, which numpy does several times faster than by selection.
    middle = [(targets.shape[1] - 1) // 2, targets.shape[1] // 2]
    for _ in range(MOST_ROUNDS):
        size = np.abs(residuals)
        limit = HUBER_K / NORMAL_MAD * np.sort(size)[:, middle].mean(axis=1, keepdims=True)
        going &= limit[:, 0] > 0
        if not going.all():
            todo, targets, residuals = todo[going], targets[going], residuals[going]
            size, limit = size[going], limit[going]
        if not len(todo):
            break
        weights = limit / np.maximum(size, limit)
        coefficients[todo] = unconstrained(*design.equations(targets, weights))
        last, residuals = residuals, targets - design.fitted(coefficients[todo])
        change = residuals - last
        going = np.vecdot(change, change) > CONVERGED**2 * np.vecdot(last, last)
    return coefficients
