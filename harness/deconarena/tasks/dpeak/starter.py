"""Two quantiles of each barcode's beads. Its settings are its constructor's keywords."""

import numpy as np
import pandas as pd

from deconarena import Training
from deconarena.tasks.dpeak.plate import Plate


class Starter:
    def __init__(self, *, tail: float = 1 / 6) -> None:
        self.tail = tail

    def fit(self, train: Training) -> None:
        """`train.cohorts` holds plates with their truth. This method learns nothing from them."""

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Wells x genes, as linear intensities. The harness blanks barcodes that have no beads."""
        starts, counts = plate.offsets[:-1], plate.counts.ravel()
        places = [starts + (counts * q).astype(int) for q in (self.tail, 0.5, 1 - self.tail)]
        dim, middle, bright = (plate.intensities.take(p, mode="clip") * 1.0 for p in places)
        # The median bead belongs to the gene that has two thirds of them.
        low = np.where(middle**2 > dim * bright, dim, bright)
        return plate.frame(middle, low)
