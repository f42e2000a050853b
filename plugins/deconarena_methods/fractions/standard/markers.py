"""Signature genes from single cells, by the procedure of DWLS (Tsoucas et al. 2019)."""

import logging

import numpy as np
import pandas as pd

from deconarena import InputError, Reference
from deconarena.errors import some
from deconarena_methods.fractions.standard.solvers import Floats

log = logging.getLogger(__name__)

# The paper's values.
PSEUDOCOUNT = 0.1
LEAST_LOG2_FOLD = 0.5
FALSE_DISCOVERY_RATE = 0.01
GENES_PER_TYPE = range(50, 201)
# Cells are scaled to their median depth, but to no more than droplet data reaches: the pseudocount
# is what keeps barely expressed genes from having the largest fold changes.
DEEPEST = 10_000
# Keeps the working arrays small however many cells there are.
CELLS_AT_ONCE = 256


def best_conditioned(reference: Reference) -> pd.Index:
    """The top 50 to 200 markers of each type: the number that gives the lowest condition number."""
    means, ranked = ranked_markers(reference)
    place = np.full(means.shape[1], np.inf)
    for genes in ranked:
        place[genes] = np.minimum(place[genes], np.arange(len(genes)))
    candidates = np.flatnonzero(place < GENES_PER_TYPE[-1])
    if len(candidates) < len(means):
        raise InputError(
            f"only {len(candidates)} genes tell the reference's {len(means)} cell types apart: "
            "check its labels, or pool similar types"
        )
    matrix, place = means[:, candidates].T, place[candidates]
    count = min(GENES_PER_TYPE, key=lambda count: float(np.linalg.cond(matrix[place < count])))
    return reference.genes[candidates[place < count]]


def levelling(profiles: Floats) -> Floats:
    """A factor for each gene (row) that brings its highest type to one.

    Published signatures hold genes of like abundance. Markers chosen by fold change span orders of
    magnitude, and unlevelled least squares would fit only the few most abundant.
    """
    factors: Floats = 1 / profiles.max(axis=1)
    return factors


def ranked_markers(reference: Reference) -> tuple[Floats, list[list[int]]]:
    """Mean expression (types x genes), and each type's markers by falling fold change."""
    counts = reference.counts
    depth = np.asarray(counts.sum(axis=1), dtype=np.float64).ravel()
    depth = np.where(depth > 0, depth, np.nan)
    factor = np.nan_to_num(min(np.nanmedian(depth), DEEPEST) / depth)
    kinds, sizes = np.unique(reference.labels, return_inverse=True, return_counts=True)[1:]
    sums = np.zeros((4, len(sizes), counts.shape[1]))
    for kind in range(len(sizes)):
        members = np.flatnonzero(kinds == kind)
        for start in range(0, len(members), CELLS_AT_ONCE):
            rows = members[start : start + CELLS_AT_ONCE]
            part = counts[rows]
            scaled = part.data * np.repeat(factor[rows], np.diff(part.indptr))
            logged = np.log2(scaled + PSEUDOCOUNT) * (scaled > 0)
            for total, values in zip(sums, (scaled, scaled > 0, logged, logged**2), strict=True):
                total[kind] += np.bincount(part.indices, values, counts.shape[1])
    totals, cells = sums[0], sizes[:, None].astype(np.float64)
    means = totals / cells
    fold = np.log2((means + PSEUDOCOUNT) / (_rest(totals) / _rest(cells) + PSEUDOCOUNT))
    p = hurdle_test(cells, *sums[1:])
    raised = (fold > LEAST_LOG2_FOLD) & ~np.asarray(reference.genes.str.contains("MIR|Mir"))
    ranked, untested = [], []
    for number, name in enumerate(reference.cell_types):
        genes = np.flatnonzero(raised[number])
        if (significant := _discoveries(p[number, genes])).size:
            genes = genes[significant]
        else:
            untested.append(name)
        ranked.append(genes[np.argsort(-fold[number, genes], kind="stable")].tolist())
    if untested:
        log.warning("no marker of %s is significant: chosen by fold change alone", some(untested))
    return means, ranked


def hurdle_test(cells: Floats, detected: Floats, total: Floats, squares: Floats) -> Floats:
    """P-values of each type against the rest under MAST's model (Finak et al. 2015), less priors.

    Two likelihood ratios are added: whether a gene is detected, and its log expression where it is.
    `total` and `squares` sum that over the cells of each type; all are types x genes.
    """

    def binomial(hits: Floats, n: Floats) -> Floats:
        yes, no = (k * np.log(np.where(k > 0, k / n, 1)) for k in (hits, n - hits))
        return np.asarray(yes + no)

    def explained(sums: Floats, n: Floats) -> Floats:
        return sums**2 / np.maximum(n, 1)

    found = detected.sum(axis=0)
    discrete = (
        binomial(detected, cells)
        + binomial(_rest(detected), _rest(cells))
        - binomial(found, cells.sum(axis=0))
    )
    pooled = squares.sum(axis=0) - explained(total.sum(axis=0), found)
    apart = (
        squares.sum(axis=0) - explained(total, detected) - explained(_rest(total), _rest(detected))
    )
    testable = (found > 2) & (apart > 1e-9 * squares.sum(axis=0))
    ratio = np.divide(pooled, apart, out=np.ones_like(apart), where=testable)
    # Twice this is chi-squared on two degrees of freedom, whose tail is exp(-x / 2).
    p: Floats = np.exp(-np.maximum(discrete + found / 2 * np.log(ratio), 0))
    return p


def _rest(by_type: Floats) -> Floats:
    rest: Floats = by_type.sum(axis=0) - by_type
    return rest


def _discoveries(p: Floats) -> np.typing.NDArray[np.intp]:
    """The positions that pass Benjamini and Hochberg's procedure, in order."""
    ordered = np.sort(p)
    passed = ordered[ordered * len(p) < FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1)]
    return np.flatnonzero(p <= passed.max(initial=-1))
