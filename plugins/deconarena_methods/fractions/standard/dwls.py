"""Dampened weighted least squares (Tsoucas et al. 2019), which weighs up weakly expressed genes."""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from deconarena import Bulk, Prediction, Train
from deconarena_methods.fractions.standard.r_random import r_sample
from deconarena_methods.fractions.standard.signature import Source, chosen
from deconarena_methods.fractions.standard.solvers import (
    Design,
    Floats,
    in_blocks,
    nnls,
    nonnegative,
    shares,
    unconstrained,
)

# The authors' values.
SUBSETS = 100
CONVERGED = 0.01
MOST_ROUNDS = 1000
STEP = 1 / 5


class DWLS:
    """Fractions of cells among the signature's types. The `fit` table has each sample's dampening.

    Args:
        signature: as for `nnls`.
    """

    def __init__(self, *, signature: Source = None) -> None:
        self.source = signature

    def fit(self, train: Train) -> None:
        self.signature = chosen(self.source, train)

    def predict(self, bulk: Bulk) -> Prediction:
        profiles, overlap = self.signature.meet(self.signature.comparable(bulk))
        design, genes = Design(profiles * self.signature.sizes), len(profiles)
        subsets = np.zeros((genes, SUBSETS))
        for number in range(SUBSETS):
            subsets[r_sample(number + 1, genes, genes // 2), number] = 1
        fits = in_blocks(partial(_solve, design, subsets), overlap.values)
        table = pd.DataFrame({"dampening": fits[:, -1]}, bulk.samples)
        return overlap.answer(shares(fits[:, :-1]), self.signature.cell_types, {"fit": table})


def _solve(design: Design, subsets: Floats, targets: Floats) -> Floats:
    """Each sample's coefficients, and after them its dampening constant j."""
    coefficients = nnls(design.matrix, targets)
    j = np.ones(len(targets))
    todo = np.flatnonzero(coefficients.any(axis=1))
    for row, raw in zip(todo, _raw_weights(design, coefficients[todo]), strict=True):
        j[row] = _dampening(design, subsets, targets[row], raw)
    for _ in range(MOST_ROUNDS):
        if not len(todo):
            break
        last = coefficients[todo]
        weights = np.minimum(_raw_weights(design, last), 2 ** (j[todo, None] - 1))
        change = STEP * (nonnegative(*design.equations(targets[todo], weights), last) - last)
        coefficients[todo] += change
        todo = todo[np.abs(change).sum(axis=1) > CONVERGED]
    return np.column_stack([coefficients, j])


def _raw_weights(design: Design, coefficients: Floats) -> Floats:
    """1 / (Sc)^2 over its minimum; infinite where nothing is predicted."""
    fitted = design.fitted(coefficients)
    with np.errstate(divide="ignore", over="ignore"):
        weights: Floats = (fitted.max(axis=1, keepdims=True) / fitted) ** 2
    return weights


def _dampening(design: Design, subsets: Floats, target: Floats, raw: Floats) -> int:
    """The j whose cap 2^(j-1) makes the solution vary least over random halves of the genes."""
    count = max(1, int(np.ceil(np.log2(raw[np.isfinite(raw)].max()))))
    caps = np.exp2(np.arange(count))
    # In order of weight, a cap keeps the genes before it and levels those after it. So running sums
    # over the bands between caps give every cap's equations from two passes over the genes.
    order = np.argsort(raw)
    raw, members = raw[order], subsets[order].T
    terms = np.column_stack([design.products, design.matrix * target[:, None]])[order]
    edges = [0, *np.searchsorted(raw, caps), len(raw)]
    bands = [slice(start, end) for start, end in pairwise(edges)]
    below = np.cumsum([members[:, b] @ (terms[b] * raw[b, None]) for b in bands[:-1]], axis=0)
    above = np.cumsum([members[:, b] @ terms[b] for b in bands[:0:-1]], axis=0)[::-1]
    sums = below + caps[:, None, None] * above
    types = design.matrix.shape[1]
    solutions = shares(unconstrained(design.unpack(sums[..., :-types]), sums[..., -types:]))
    return int(solutions.var(axis=1).mean(axis=1).argmin()) + 1
