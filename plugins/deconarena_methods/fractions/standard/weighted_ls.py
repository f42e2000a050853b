"""EPIC's method, from its paper (Racle et al. 2017): weighted least squares with a remainder."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Prediction, Reference, Train
from deconarena.errors import some
from deconarena.expression.lineage import OTHER
from deconarena_methods.fractions.standard.donors import by_donor
from deconarena_methods.fractions.standard.markers import best_conditioned, levelling
from deconarena_methods.fractions.standard.overlap import shared_genes
from deconarena_methods.fractions.standard.signature import (
    Source,
    describe,
    given,
    per_million,
    read_profiles,
    usable_reference,
    whole,
)
from deconarena_methods.fractions.standard.solvers import Floats, at_most_one, shares

# The paper caps a gene's weight at this many times the median.
HEAVIEST = 100
# Keeps a gene that never varies from dividing by zero; the cap then limits its weight.
EPSILON = 1e-12


class WeightedLS:
    """Fractions of all cells in the sample: the signature's types and `Other`.

    Genes weigh more the less they vary between the reference's donors, and all the same if that is
    unknown. A cell of `Other` is taken to hold the median type's mRNA.

    Args:
        signature: as for `nnls`, in TPM.
        variability: with a signature of one's own, a table like it of each value's spread.
    """

    def __init__(self, *, signature: Source = None, variability: Source = None) -> None:
        self.source, self.variability = signature, variability

    def fit(self, train: Train) -> None:
        self.whole: pd.DataFrame | None = None
        spread = None
        if self.source is None:
            if self.variability is not None:
                raise InputError("weighted-ls: variability goes with a signature; name that too")
            reference = usable_reference(train)
            signature = replace(whole(reference), name="the reference's signature")
            self.whole = signature.profiles
            self.signature = signature.only(best_conditioned(reference))
            spread = _between_donors(reference).loc[self.signature.profiles.index].to_numpy()
        else:
            self.signature = given(self.source, train)
            if self.variability is not None:
                table, own = read_profiles(self.variability), self.signature.profiles
                lacking = [
                    *own.index.difference(table.index),
                    *own.columns.difference(table.columns),
                ]
                if lacking:
                    raise InputError(f"{describe(self.variability)}: lacks {some(lacking)}")
                spread = table.loc[own.index, own.columns].to_numpy()
        profiles = self.signature.profiles.to_numpy()
        self.weights = gene_weights(profiles, spread)
        if self.source is None:
            self.weights *= levelling(profiles) ** 2

    def predict(self, bulk: Bulk) -> Prediction:
        bulk = self.signature.comparable(bulk)
        profiles, overlap = self.signature.meet(bulk)
        mixtures = overlap.values
        if self.whole is not None:
            # The remainder means something only if both sides are shares of the same genes.
            common = shared_genes(bulk, self.whole.index, "the reference")
            profiles = profiles / self.whole.to_numpy()[common.found].sum(axis=0)
            total = common.values.sum(axis=1, keepdims=True)
            mixtures = mixtures / np.where(total > 0, total, 1)
        weighted = profiles * self.weights[overlap.found, None]
        mrna = at_most_one(profiles.T @ weighted, mixtures @ weighted)
        mrna = np.column_stack([mrna, np.maximum(0, 1 - mrna.sum(axis=1))])
        sizes = np.append(self.signature.sizes, np.median(self.signature.sizes))
        return overlap.answer(shares(mrna / sizes), [*self.signature.cell_types, OTHER])


def gene_weights(profiles: Floats, spread: Floats | None) -> Floats:
    """The paper's w: expression over variability, summed over the types where that is known."""
    if spread is None or np.isnan(spread).all():
        return np.ones(len(profiles))
    u = np.nansum(profiles / (spread + EPSILON), axis=1)
    # A gene that only types of unknown variability express has no measure, so it is ordinary.
    u[u == 0] = np.median(u[u > 0]) if u.any() else 1
    weights: Floats = np.minimum(u, HEAVIEST * np.median(u))
    return weights


def _between_donors(reference: Reference) -> pd.DataFrame:
    """Half the interquartile range of donors' TPM: genes x types, NaN for a type with one donor."""
    sums, _ = by_donor(reference)
    tpm, labels = per_million(sums, reference), sums.index.get_level_values(0)
    spread = pd.DataFrame(np.nan, reference.genes, reference.cell_types)
    for name in reference.cell_types:
        if len(donors := tpm[labels == name]) > 1:
            low, high = np.quantile(donors, [0.25, 0.75], axis=0)
            spread[name] = (high - low) / 2
    return spread
