"""The yardsticks of every fractions board. Neither looks at the expression to be predicted."""

import zlib

import numpy as np
import pandas as pd

from deconarena.errors import UnmetNeedError
from deconarena.expression.bulk import Bulk
from deconarena.tasks.fractions.train import Train


class PriorMean:
    """The training data's mean composition, for every sample.

    Each type's mean comes from the most fitting cohorts that measured it: the study's own under
    cross-validation, else those of the same tissue, else any, and each cohort weighs the same.
    Failing those, it is the type's share of the reference's cells.
    """

    def fit(self, train: Train) -> None:
        cohorts = train.training.cohorts
        means = pd.DataFrame([train.fractions_of(c).mean() for c in cohorts], dtype=float)
        means = means.reindex(columns=train.cell_types)
        own = [c.study == train.training.context.get("study") for c in cohorts]
        alike = [c.truth.context.get("tissue") == train.tissue for c in cohorts]
        mean = means.loc[own].mean().fillna(means.loc[alike].mean()).fillna(means.mean())
        if mean.isna().any() and train.references:
            mean = mean.fillna(pd.Series(train.reference.labels).value_counts(normalize=True))
        self.mean = mean.dropna()
        if self.mean.empty:
            raise UnmetNeedError("nothing in the training data measures these cell types")

    def predict(self, bulk: Bulk) -> pd.DataFrame:
        rows = np.tile(self.mean.to_numpy(), (len(bulk.samples), 1))
        return pd.DataFrame(rows, bulk.samples, self.mean.index)


class Random:
    """A flat Dirichlet draw for each sample, fixed by the seed and the sample's id."""

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, train: Train) -> None:
        if not train.cell_types:
            raise UnmetNeedError("random needs to know the cell types: give --cell-types")
        self.cell_types = train.cell_types

    def predict(self, bulk: Bulk) -> pd.DataFrame:
        flat = np.ones(len(self.cell_types))
        seeds = ([self.seed, zlib.crc32(str(sample).encode())] for sample in bulk.samples)
        rows = [np.random.default_rng(seed).dirichlet(flat) for seed in seeds]
        return pd.DataFrame(rows, bulk.samples, self.cell_types)
