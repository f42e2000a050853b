"""Least squares on the reference's mean profiles. Its settings are its constructor's keywords."""

import numpy as np
import pandas as pd

from deconarena import Bulk, Train


class Starter:
    def __init__(self, *, floor: float = 1e-5) -> None:
        self.floor = floor

    def fit(self, train: Train) -> None:
        """`train` also has `cell_types`, `mixtures` and `genes`. Attributes set here are saved."""
        profiles = train.reference.profiles()  # cell types x genes
        self.profiles = profiles / profiles.sum(axis=1).mean()

    def predict(self, bulk: Bulk) -> pd.DataFrame:
        """Samples x cell types."""
        genes = self.profiles.columns.intersection(bulk.genes)
        # Dividing each gene by its level keeps the loudest few from deciding everything.
        level = self.profiles[genes].max().to_numpy() + self.floor
        signature = self.profiles[genes].to_numpy() / level
        amounts = np.linalg.lstsq(signature.T, (bulk.frame()[genes].to_numpy() / level).T)[0].T
        amounts = amounts.clip(min=1e-12)
        shares = amounts / amounts.sum(axis=1, keepdims=True)
        return pd.DataFrame(shares, index=bulk.samples, columns=self.profiles.index)
