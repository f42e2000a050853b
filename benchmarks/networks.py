"""Time the simulator, NNICE and Scaden, beside scTAPE where its folder is given.

python benchmarks/networks.py simulate [--sctape FOLDER] [--peer-samples N]
python benchmarks/networks.py memory
python benchmarks/networks.py nnice [--hidden 300 --epochs 1]
python benchmarks/networks.py scaden [--sctape FOLDER] [--epochs N] [--genes N]

FOLDER holds the `TAPE` package and its imports, as `pip install --target FOLDER` leaves them.
"""

import argparse
import contextlib
import importlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from deconarena import Reference, Training, build
from deconarena.tasks.fractions.pseudobulk import dirichlet, mix

TYPES = list("abcdef")


@contextlib.contextmanager
def timed(what: str, times: float = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    whole = f"; x {times:g} = {wall * times:.0f} s wall, {cpu * times:.0f} s CPU" * (times != 1)
    print(f"{what}: {wall:.2f} s wall, {cpu:.2f} s CPU{whole}", flush=True)


def made_up(cells: int, genes: int) -> Reference:
    """Counts that are 8% non-zero, with abundances as skewed as those of droplet data."""
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-3.9, 2, genes) * rng.lognormal(0, 0.3, (len(TYPES), genes))
    block = sparse.csr_array(rng.poisson(np.tile(rates, (200, 1))).astype(np.float32))
    rows = np.arange(cells) % block.shape[0]
    names = pd.Index([f"G{number}" for number in range(genes)])
    return Reference(block[rows], names, np.array(TYPES)[rows % len(TYPES)])


def peer(folder: str, module: str) -> Any:
    os.environ["MPLBACKEND"] = "Agg"
    sys.path.append(folder)
    return importlib.import_module(f"TAPE.{module}")


def dense(reference: Reference) -> pd.DataFrame:
    return pd.DataFrame(reference.counts.toarray(), reference.labels, reference.genes)


def simulate(options: argparse.Namespace) -> None:
    cells, rng = made_up(6000, 15_000), np.random.default_rng(0)
    print(f"{cells.counts.nnz / 6000 / 15_000:.1%} non-zero")
    with timed("loading the kernel"):
        mix(cells, dirichlet(TYPES, 150, rng), rng)
    for _ in range(2):
        with timed("ours, 10,000 samples"):
            mix(cells, dirichlet(TYPES, 10_000, rng), rng)
    if options.sctape:
        generate, table = peer(options.sctape, "simulation").generate_simulated_data, dense(cells)
        with timed(f"scTAPE, {options.peer_samples:,} samples"):
            generate(table, samplenum=options.peer_samples, sparse=False)


def memory(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # A child inherits its parent's peak, so the cells are made in a process of their own.
        subprocess.run([sys.executable, __file__, "cells", "--to", f"{folder}/c.h5ad"], check=True)
        words = ["deconarena", "simulate", f"{folder}/c.h5ad", "-o", f"{folder}/out"]
        _, status, usage = os.wait4(subprocess.Popen(words).pid, 0)
    if status:
        sys.exit("simulate failed")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"100,000 cells: {usage.ru_utime + usage.ru_stime:.1f} s CPU, peak {gigabytes:.2f} GB")


def cells(options: argparse.Namespace) -> None:
    import anndata

    made = made_up(100_000, 15_000)
    obs = pd.DataFrame({"cell_type": made.labels}).rename(index=str)
    anndata.AnnData(made.counts, obs, pd.DataFrame(index=made.genes)).write_h5ad(options.to)


def nnice(options: argparse.Namespace) -> None:
    with timed("importing torch"):
        import torch
    from deconarena_methods.fractions.networks import losses

    training, epochs = Training([], [made_up(6000, 15_000)]), options.epochs or 10
    shared = f"top_genes=3000,genes=all,hidden={options.hidden},epochs={epochs}"
    for loss in ["published"] if options.hidden else ["published", "tilted"]:
        with timed(f"nnice[loss={loss},{shared}], from the cells", 10 / epochs):
            build(f"nnice[loss={loss},{shared}]").fit(training)
    network = torch.nn.Sequential(torch.nn.Linear(3000, 300), torch.nn.Linear(300, 1))
    optimiser = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    x, y, ones = torch.rand(10_000, 3000), torch.rand(10_000, 1), torch.ones(100, 1)
    with timed("one network of the 30 on its own, for 2 of 10 epochs", 30 * 5):
        for rows in [*torch.randperm(10_000).view(100, 100)] * 2:
            optimiser.zero_grad()
            (0.5 * losses.combined(y[rows], network(x[rows]), ones, 0.9)).sum().backward()
            optimiser.step()


def scaden(options: argparse.Namespace) -> None:
    import torch  # noqa: F401 (Neither side's time includes this import.)

    from deconarena.expression.sctransform import rank_genes
    from deconarena_datasets.simulated.cells import zheng

    split = zheng(train=0, test=1000)[0]
    (reference,), bulk, truth = split.train.references, split.test.input, split.test.truth.values
    if options.genes:
        best = rank_genes(reference.counts, reference.genes).index[: options.genes]
        kept = reference.genes.get_indexer(best)
        reference, bulk = reference.take_genes(kept), bulk.take_genes(kept)

    def report(fractions: pd.DataFrame) -> None:
        rmse = np.sqrt(((fractions - truth) ** 2).to_numpy().mean())
        print(f"  RMSE {rmse:.4f}, mean R {fractions.corrwith(truth).mean():.4f}", flush=True)

    with timed(f"ours, {len(bulk.genes):,} genes"):
        model = build("scaden").fit(replace(split.train, references=[reference]))
        fractions = model.predict(bulk).values
    report(fractions)
    if options.sctape:
        run, epochs = (
            peer(options.sctape, "deconvolution").ScadenDeconvolution,
            options.epochs or 128,
        )
        with timed(f"scTAPE, {epochs} of 128 epochs"):
            fractions = run(dense(reference), bulk.frame(), epochs=epochs)
        report(fractions)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (simulate, memory, cells, nnice, scaden)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("--sctape", metavar="FOLDER")
    parser.add_argument("--peer-samples", type=int, default=10_000)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--genes", type=int, help="give both sides only the most variable genes")
    parser.add_argument("--hidden", type=int, default=0)
    parser.add_argument("--to", type=Path, help="where `cells` writes the input of `memory`")
    arguments = parser.parse_args()
    steps[arguments.step](arguments)
