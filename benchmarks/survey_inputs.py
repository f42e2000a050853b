"""Write the speed survey's inputs: `python benchmarks/survey_inputs.py FOLDER TIMES`.

At TIMES = 1 they are 100 samples x 20,000 genes, 2,638 cells, and one plate of 96 wells.
"""

import shutil
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from deconarena.contract.registry import Registry
from deconarena.formats.tables import write_table
from deconarena.runner.loading import Loader
from deconarena.tasks.dpeak.simulate import simulate_plate

GENES = 20_000
DATASET = '[[dataset]]\nname = "own"\nmixtures = "bulk.tsv"\ntruth = "truth.tsv"\n'
ENTRY = """
from deconarena import Method, hookimpl

@hookimpl
def deconarena_methods():
    build = "deconarena_methods.fractions.cellpred.method:CellPred"
    return [Method("entry", "fractions", build)]
"""


def write_bulk(folder: Path, samples: int, loader: Loader) -> None:
    """Blends of real PBMC samples, with noise of their own."""
    cohort, generator = loader.load("cmipb2021").cohort, np.random.default_rng(0)
    real = cohort.input.frame()
    real = real[real.mean().nlargest(GENES).index]
    weights = generator.dirichlet(np.full(len(real), 0.1), samples)
    ids = pd.Index([f"S{number}" for number in range(samples)], name="sample")
    values = (weights @ real.to_numpy()) * generator.lognormal(0, 0.2, (samples, GENES))
    values = (1e6 * values / values.sum(axis=1, keepdims=True)).round(2)
    bulk = pd.DataFrame(values, ids, real.columns.rename("gene")).T
    truth = cohort.truth.values
    write_table(bulk, folder / "bulk.tsv")
    bulk.to_parquet(folder / "bulk.parquet")
    write_table(pd.DataFrame(weights @ truth.to_numpy(), ids, truth.columns), folder / "truth.tsv")


def write_cells(folder: Path, times: int, loader: Loader) -> None:
    cells = loader.load("sc_pbmc3k").reference
    cells = cells.take(np.tile(np.arange(len(cells.labels)), times))
    names = [f"cell{number}" for number in range(len(cells.labels))]
    about = pd.DataFrame({"cell_type": cells.labels}, names)
    anndata.AnnData(cells.counts, about, pd.DataFrame(index=cells.genes)).write(
        folder / "cells.h5ad"
    )


def main(home: Path, times: int) -> None:
    folder, loader = home / "command", Loader(Registry())
    folder.mkdir(parents=True)
    write_bulk(folder, 100 * times, loader)
    write_cells(folder, times, loader)
    for number in range(times):
        plate = simulate_plate("compound", seed=[99, number], wells=96).plate
        written = loader.registry.task("dpeak").logic.write_input(plate, home)
        written.rename(folder / f"plate{number}")
    (folder / "plates").mkdir()
    for plate in folder.glob("plate[0-9]*"):
        plate.rename(folder / "plates" / plate.name)
    (folder / "own.toml").write_text(DATASET)
    (folder / "entry.py").write_text(ENTRY)
    shutil.copytree(folder, home / "python", copy_function=lambda a, b: Path(b).hardlink_to(a))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
