"""Methods that know nothing, against which the others are read."""

import zlib

import numpy as np

from deconarena.contract.data import Floats
from deconarena.expression.bulk import Bulk
from deconarena.tasks.response.train import Patients


class PriorMean:
    """One half for everyone.

    The training side's response rate would be worse than chance in cross-validation, where it
    falls whenever the fold left out is rich in responders, and so would flatter other methods.
    """

    def fit(self, train: Patients) -> None:
        """There is nothing to learn."""

    def predict(self, bulk: Bulk) -> Floats:
        return np.full(len(bulk.samples), 0.5)


class Random:
    """A uniform draw, seeded by the sample's values so that its neighbours do not change it."""

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, train: Patients) -> None:
        """There is nothing to learn."""

    def predict(self, bulk: Bulk) -> Floats:
        keys = [zlib.crc32(np.sort(row).tobytes()) for row in bulk.values]
        return np.array([np.random.default_rng([self.seed, key]).random() for key in keys])
