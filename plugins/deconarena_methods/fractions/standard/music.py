"""MuSiC (Wang et al. 2019): NNLS that trusts the genes that agree between donors."""

import logging

import numpy as np
import pandas as pd

from deconarena import Bulk, Prediction, Train, UnmetNeedError
from deconarena.errors import some
from deconarena_methods.fractions.standard.donors import by_donor
from deconarena_methods.fractions.standard.overlap import shared_genes
from deconarena_methods.fractions.standard.signature import check_types
from deconarena_methods.fractions.standard.solvers import (
    Design,
    Floats,
    in_parallel,
    nonnegative,
    shares,
)

log = logging.getLogger(__name__)

# The defaults of music_prop.
NU = 1e-4
CONVERGED = 0.01
MOST_ROUNDS = 1000
TOTAL = 100
# Values of the samples that are reweighted together. Few fit in the cache; many share each solve.
CACHED_VALUES = 2**15
HELD_VALUES = 2**19


class Music:
    """Fractions of cells among the reference's types. The `nnls` table has the unweighted fit."""

    def fit(self, train: Train) -> None:
        check_types(train.reference)
        sums, cells = by_donor(train.reference)
        self.cell_types = _seen_twice(cells, train)
        sums = sums.loc[:, sums.any()]
        totals = sums.sum(axis=1)
        profiles = sums.div(totals, axis=0)
        sizes = (totals / cells).groupby(level=0).mean()[self.cell_types].to_numpy()
        parts = [profiles.loc[name].to_numpy() for name in self.cell_types]
        self.genes = sums.columns
        self.design = np.column_stack([part.mean(axis=0) for part in parts]) * sizes
        self.variance = np.column_stack([part.var(axis=0, ddof=1) for part in parts]) * sizes**2

    def predict(self, bulk: Bulk) -> Prediction:
        overlap = shared_genes(bulk, self.genes, "the reference")
        design, variance = Design(self.design[overlap.found]), self.variance[overlap.found]
        fits = in_parallel(
            lambda rows: _reweighted(design, variance, overlap.values[rows]),
            len(bulk.samples),
            max(1, HELD_VALUES // len(variance)),
        )
        plain, weighted = shares(fits[:, 0]), shares(fits[:, 1])
        table = pd.DataFrame(plain, bulk.samples, self.cell_types)
        return overlap.answer(weighted, self.cell_types, {"nnls": table})


def _seen_twice(cells: pd.Series, train: Train) -> list[str]:
    """The types whose variance between donors can be measured."""
    if cells.index.get_level_values(1).nunique() < 2:
        raise UnmetNeedError(
            "music needs cells from two or more donors, and the reference has one. Give it a donor "
            "column or add a second reference, or use dwls or bayesprism, which need no donors"
        )
    donors = cells.groupby(level=0).size().reindex(train.reference.cell_types, fill_value=0)
    once, twice = list(donors.index[donors < 2]), list(donors.index[donors >= 2])
    asked = [name for name in once if name in train.cell_types]
    if asked or len(twice) < 2:
        raise UnmetNeedError(
            f"music needs each cell type in two or more donors, but has {some(asked or once)} in "
            "only one. Add a donor, or name the other types with --cell-types"
        )
    if once:
        log.warning("music leaves out %s, seen in only one donor", some(once))
    return twice


def _reweighted(design: Design, variance: Floats, counts: Floats) -> Floats:
    """Samples x (plain, weighted) x types. A gene at zero in a sample has no weight there."""
    targets = np.ascontiguousarray(shares(counts) * TOTAL)
    weights = np.sign(targets)
    plain = nonnegative(*design.equations(targets, weights))
    coefficients = plain.copy()
    todo = np.arange(len(targets))
    step = max(1, CACHED_VALUES // len(variance))
    for turn in range(MOST_ROUNDS + 1):
        equations = []
        for start in range(0, len(todo), step):
            rows = todo[start : start + step]
            y, c = targets[rows], coefficients[rows]
            # The residual is that of the last weighted system, as in R.
            spread = design.fitted(c) - y
            spread *= spread
            spread *= weights[rows]
            spread += c**2 @ variance.T
            spread += NU
            weights[rows] = new = np.divide(y > 0, spread, out=spread)
            equations.append(design.equations(y, new))
        gram, moment = (np.concatenate(parts) for parts in zip(*equations, strict=True))
        last = coefficients[todo]
        coefficients[todo] = nonnegative(gram, moment, last)
        if turn:
            todo = todo[np.abs(shares(coefficients[todo]) - shares(last)).sum(axis=1) >= CONVERGED]
        if not len(todo):
            break
    return np.stack([plain, coefficients], axis=1)
