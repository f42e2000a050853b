"""The yardsticks of every dpeak board."""

import zlib

import numpy as np
import pandas as pd

from deconarena.contract.data import Training
from deconarena.tasks.dpeak.plate import Plate


class PriorMean:
    """Each gene's geometric mean in the training plates, or that of all genes for a new one."""

    def fit(self, train: Training) -> None:
        truth = pd.concat([cohort.truth.values for cohort in train.cohorts])
        self.levels = np.log2(truth.clip(lower=1)).mean()

    def predict(self, plate: Plate) -> pd.DataFrame:
        levels = self.levels.reindex(plate.genes).fillna(self.levels.mean()).to_numpy()
        rows = np.tile(np.exp2(levels), (len(plate.samples), 1))
        return pd.DataFrame(rows, plate.samples, plate.genes)


class Random:
    """Log2 intensities drawn evenly from 6 to 14, fixed by the seed and the well's id."""

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, train: Training) -> None:
        """Learn nothing."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        seeds = ([self.seed, zlib.crc32(str(well).encode())] for well in plate.samples)
        rows = [np.random.default_rng(seed).uniform(6, 14, len(plate.genes)) for seed in seeds]
        return pd.DataFrame(np.exp2(rows), plate.samples, plate.genes)


class BarcodeMedian:
    """Both genes get their barcode's median.

    A well's brightness alone earns it a high Spearman, which shows how much of that score is free.
    """

    def fit(self, train: Training) -> None:
        """Learn nothing."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        starts, stops = plate.offsets[:-1], plate.offsets[1:]
        medians, filled = np.full(len(starts), np.nan), stops > starts
        ends = (starts + stops)[filled]
        medians[filled] = (plate.intensities[(ends - 1) // 2] + plate.intensities[ends // 2]) / 2
        return plate.frame(medians, medians)
