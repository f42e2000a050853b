import numpy as np
import pandas as pd
import pytest

from deconarena import Training, build
from deconarena.tasks.dpeak.plate import Plate, offsets_of, synthetic_genes


@pytest.fixture(scope="session")
def plate_of():
    """Makes a plate from lists of linear intensities: wells x barcodes x beads."""

    def make(wells):
        cells = [np.sort(np.rint(cell)) for well in wells for cell in well]
        return Plate(
            pd.Index([f"W{number}" for number in range(len(wells))]),
            *synthetic_genes(len(wells[0])),
            np.concatenate(cells).astype(np.int32),
            offsets_of(np.array([len(cell) for cell in cells])),
        )

    return make


@pytest.fixture(scope="session")
def beads_at(plate_of):
    """Makes a plate with normal peaks at log2 `levels`: wells x barcodes x (high, low)."""

    def make(levels, sizes=(56, 28), width=0.25, seed=0):
        rng = np.random.default_rng(seed)
        counts = np.broadcast_to(sizes, levels.shape)
        return plate_of(
            [
                [2 ** rng.normal(np.repeat(pair, n), width) for pair, n in zip(*well, strict=True)]
                for well in zip(levels, counts, strict=True)
            ]
        )

    return make


@pytest.fixture(scope="session")
def log2_peaks():
    """Runs a method that needs no training, and gives wells x barcodes x (high, low)."""

    def run(name, plate):
        values = build(name).fit(Training()).predict(plate).values
        return np.log2(np.stack([values[plate.high_genes], values[plate.low_genes]], axis=-1))

    return run
