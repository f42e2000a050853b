"""Tree ensembles on order statistics: the contest's winner and its seventh place."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from deconarena import Training
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.dpeak.beads import Floats, in_threads, table
from deconarena_methods.dpeak.features import (
    at_least,
    examples,
    forest_features,
    percentile_features,
)
from deconarena_methods.dpeak.tree_sum import from_boosting, from_forest, tree_sum

BLOCK = 8192  # Cells that go through all the trees together, and stay in the processor's cache.


class _Trees(ABC):
    """One regressor for each gene's distance, in log2, from its cell's median."""

    cells: int
    seed: int

    @abstractmethod
    def _describe(self, plate: Plate) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def _grow(self, features: Floats, target: Floats) -> list[Floats]: ...

    def fit(self, train: Training) -> None:
        """Learn from a sample of the training plates' cells."""
        rng = np.random.default_rng(self.seed)
        features, targets = examples(train, self._describe, self.cells, rng)
        self.ensembles = [self._grow(features, target) for target in targets.T]

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        features, median = self._describe(plate)
        blocks = np.array_split(features.reshape(median.size, -1), median.size // BLOCK + 1)

        def walk(block: int) -> Floats:
            rows = blocks[block].astype(np.float32)
            return np.column_stack([tree_sum(trees, rows) for trees in self.ensembles])

        shifts = np.concatenate(in_threads(walk, len(blocks)))
        return table(plate, median[..., None] + shifts.reshape(*plate.shape, 2))


class Forest(_Trees):
    """The winner: random forests on order statistics and the plate's rough peaks.

    Args:
        trees: In each gene's forest.
        cells: The most cells to learn from.
        seed: For the sample of cells and the trees.
    """

    def __init__(self, *, trees: int = 10, cells: int = 48_000, seed: int = 0) -> None:
        self.trees = at_least(1, "trees", trees)
        self.cells = at_least(100, "cells", cells)
        self.seed = seed

    def _describe(self, plate: Plate) -> tuple[Floats, Floats]:
        return forest_features(plate)

    def _grow(self, features: Floats, target: Floats) -> list[Floats]:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            self.trees, min_samples_leaf=15, max_features=1 / 3, random_state=self.seed
        )
        return from_forest(forest.fit(features, target))


class Boosted(_Trees):
    """The seventh place: boosted trees on a cell's percentiles, with no use of the plate.

    Args:
        trees: In each gene's model.
        cells: The most cells to learn from.
        seed: For the sample of cells.
    """

    def __init__(self, *, trees: int = 120, cells: int = 100_000, seed: int = 0) -> None:
        self.trees = at_least(1, "trees", trees)
        self.cells = at_least(100, "cells", cells)
        self.seed = seed

    def _describe(self, plate: Plate) -> tuple[Floats, Floats]:
        return percentile_features(plate)

    def _grow(self, features: Floats, target: Floats) -> list[Floats]:
        from sklearn.ensemble import HistGradientBoostingRegressor
        from threadpoolctl import threadpool_limits

        model = HistGradientBoostingRegressor(
            max_iter=self.trees, early_stopping=False, random_state=self.seed
        )
        # Its steps are so short that threads gain little, and on a busy machine lose tenfold.
        with threadpool_limits(1, "openmp"):
            return from_boosting(model.fit(features.astype(np.float32), target))
