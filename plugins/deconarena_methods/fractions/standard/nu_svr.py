"""CIBERSORT's method, from its paper (Newman et al. 2015): nu-support-vector regression."""

from functools import partial

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction, Train
from deconarena_methods.fractions.standard.signature import Source, chosen
from deconarena_methods.fractions.standard.solvers import Design, Floats, in_blocks, shares
from deconarena_methods.fractions.standard.support_vectors import nu_svr, with_intercept

NUS = (0.25, 0.5, 0.75)


class NuSVR:
    """Shares of mRNA among the signature's types.

    The `fit` table has each sample's nu, RMSE, correlation and p-value: the share of random
    mixtures, drawn from all the input's values, that fit as well.

    Args:
        signature: as for `nnls`.
        permutations: the number of random mixtures; 0 for no p-values.
    """

    def __init__(self, *, signature: Source = None, permutations: int = 100, seed: int = 0) -> None:
        self.source, self.permutations, self.seed = signature, permutations, seed

    def fit(self, train: Train) -> None:
        if self.permutations < 0:
            raise InputError(f"nu-svr: permutations must be 0 or more, found {self.permutations}")
        self.signature = chosen(self.source, train)

    def predict(self, bulk: Bulk) -> Prediction:
        bulk = self.signature.comparable(bulk)
        profiles, overlap = self.signature.meet(bulk)
        solve = partial(_best_fit, with_intercept(_standardised(profiles, None)))
        fits = in_blocks(solve, overlap.values, len(NUS))
        table = pd.DataFrame(fits[:, -3:], bulk.samples, ["nu", "rmse", "correlation"])
        if self.permutations:
            random = np.random.default_rng(self.seed)
            drawn = [
                random.integers(n, size=(self.permutations, len(profiles)))
                for n in bulk.values.shape
            ]
            null = np.sort(in_blocks(solve, bulk.values[*drawn].astype(float), len(NUS))[:, -1])
            as_good = len(null) - np.searchsorted(null, fits[:, -1])
            table["p_value"] = (as_good + 1) / (len(null) + 1)
        return overlap.answer(fits[:, :-3], self.signature.cell_types, {"fit": table})


def _standardised(values: Floats, axis: int | None) -> Floats:
    spread = values.std(axis=axis, ddof=1, keepdims=True)
    centred: Floats = values - values.mean(axis=axis, keepdims=True)
    return centred / np.where(spread > 0, spread, np.inf)


def _best_fit(design: Design, mixtures: Floats) -> Floats:
    """Each sample's fractions at the nu that fits best, then that nu, its RMSE and correlation."""
    targets = np.repeat(_standardised(mixtures, 1), len(NUS), axis=0)
    nu = np.tile(NUS, len(mixtures))
    fractions = shares(np.maximum(nu_svr(design, targets, nu), 0))
    fitted = fractions @ design.matrix[:, :-1].T
    rmse = np.sqrt(np.mean((fitted - targets) ** 2, axis=1))
    correlation = np.vecdot(_standardised(fitted, 1), targets) / (targets.shape[1] - 1)
    ranking = np.where(fractions.any(axis=1), rmse, np.inf).reshape(-1, len(NUS))
    best = np.arange(len(mixtures)) * len(NUS) + ranking.argmin(axis=1)
    fits: Floats = np.column_stack([fractions, nu, rmse, correlation])[best]
    return fits
