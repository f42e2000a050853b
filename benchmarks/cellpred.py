"""Times CellPred's fit, and CEL reading and RMA beside R's affy if that is installed.

    python benchmarks/cellpred.py [fit] [rma] [--arrays N]

The arrays are simulated at the size of HG-U133 Plus 2. Both sides get the chip's layout ready-made
and start their clocks after their imports. Each figure is the best of `--repeats` runs.
"""

import argparse
import gzip
import shutil
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from deconarena import Bulk, Cohort, Training, Truth, build
from deconarena.expression.intensities import read_intensities
from deconarena.expression.scans import Layout, Scans

SIDE, PROBE_SETS, PROBES = 1164, 54_675, 11
NAMES = pd.Index([f"p{number:05}_at" for number in range(PROBE_SETS)])
HEADER = (
    f"Cols={SIDE}\nRows={SIDE}\nTotalX={SIDE}\nTotalY={SIDE}\nGridCornerUL=0 0\nGridCornerUR=1 0\n"
    "GridCornerLR=1 1\nGridCornerLL=0 1\nDatHeader=[0..65534]  a:CLS=1 RWS=1 XIN=1 YIN=1 VE=30 "
    "2.0 01/01/20 00:00:00 \x14 \x14 bench.1sq \x14 6\nAlgorithm=Percentile\n"
    "AlgorithmParameters=Percentile:75\n"
)
R_SCRIPT = """
suppressMessages(library(affy))
arguments <- commandArgs(TRUE)
setwd(arguments[1])
cells <- matrix(readBin("cells.bin", "integer", 1e7) + 1, ncol = 11, byrow = TRUE)
bench <- new.env()
for (set in seq_len(nrow(cells)))
  assign(sprintf("p%05d_at", set - 1), cbind(pm = cells[set, ], mm = NA), bench)
files <- sort(Sys.glob("*.CEL*"))
best <- function(step) min(replicate(as.integer(arguments[2]), system.time(step())[["elapsed"]]))
reading <- best(function() batch <<- ReadAffy(filenames = files, cdfname = "bench"))
summarising <- best(function() result <<- rma(batch, verbose = FALSE))
at_once <- best(function() justRMA(filenames = files, cdfname = "bench"))
writeBin(c(exprs(result)), "affy.bin")
cat(reading, summarising, min(at_once, reading + summarising))
"""


def best(step: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = step()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def time_fit(repeats: int, samples: int = 200) -> None:
    rng = np.random.default_rng(0)
    shares = pd.DataFrame(rng.dirichlet([2, 2, 2], samples), columns=["tumour", "stroma", "gland"])
    shares.index = shares.index.astype(str)
    profiles = 2 ** (rng.normal(7, 2, PROBE_SETS) + rng.normal(0, 0.3, (3, PROBE_SETS)))
    values = shares.to_numpy() @ profiles * rng.lognormal(0, 0.3, (samples, PROBE_SETS))
    bulk = Bulk(values, shares.index, NAMES, "linear", "probe", "array")
    training = Training([Cohort(bulk, Truth(shares))])
    seconds, model = best(partial(build("cellpred").fit, training), repeats)
    print(f"fit, {PROBE_SETS:,} probes x {samples} samples, 54 settings: {seconds:.2f} s")
    print(f"predict, {samples} samples: {best(partial(model.predict, bulk), repeats)[0]:.2f} s")


def binary_cel(values: NDArray[np.float64]) -> bytes:
    cells = np.zeros(len(values), [("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
    cells["mean"], cells["deviation"], cells["pixels"] = values, (values / 7).round(1), 25
    strings = (HEADER.encode(), b"Percentile", b"Percentile:75")
    counted = b"".join(struct.pack("<i", len(string)) + string for string in strings)
    return (
        struct.pack("<5i", 64, 4, SIDE, SIDE, len(values)) + counted + bytes(16) + cells.tobytes()
    )


def text_cel(values: NDArray[np.float64]) -> bytes:
    y, x = np.divmod(np.arange(len(values)), SIDE)
    table = pa.table([x, y, values, (values / 7).round(1), 0 * x + 25], list("abcde"))
    rows = pa.BufferOutputStream()
    csv.write_csv(table, rows, csv.WriteOptions(include_header=False, delimiter="\t"))
    head = (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{HEADER}\n[INTENSITY]\nNumberCells={len(values)}\n"
        "CellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n"
    )
    return head.encode() + bytes(rows.getvalue())


FORMATS: dict[str, Callable[[NDArray[np.float64]], bytes]] = {
    "v4": binary_cel,
    "v4.gz": lambda values: gzip.compress(binary_cel(values), 1),
    "v3": text_cel,
    "v3.gz": lambda values: gzip.compress(text_cel(values), 1),
}


def time_rma(kind: str, arrays: int, repeats: int, folder: Path) -> None:
    rng = np.random.default_rng(0)
    cells = rng.permutation(SIDE**2)[: PROBE_SETS * PROBES].astype(np.int32)
    cells.tofile(folder / "cells.bin")
    signal = rng.lognormal(4, 1.6, SIDE**2)
    files = [folder / f"{number:03}.CEL" for number in range(arrays)]
    for path in files:
        values = signal * rng.lognormal(rng.normal(0, 0.2), 0.3, SIDE**2)
        values += rng.normal(80, 12, SIDE**2)
        path.write_bytes(FORMATS[kind](values.clip(20, 65_534).round(1)))

    reading, scans = best(partial(read_intensities, files), repeats)
    assert isinstance(scans, Scans)
    scans = replace(scans, layout=Layout(NAMES, np.full(PROBE_SETS, PROBES), cells))
    scans.take(np.arange(1)).learn()  # Finishes the imports.
    summarising, (bulk, _) = best(scans.learn, repeats)
    ours = [reading, summarising, reading + summarising]
    theirs = [np.nan] * 3
    if shutil.which("Rscript"):
        (folder / "affy.R").write_text(R_SCRIPT)
        command = ["Rscript", str(folder / "affy.R"), str(folder), str(repeats)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        theirs = [float(word) for word in printed.split()[-3:]]
        difference = np.abs(np.fromfile(folder / "affy.bin") - bulk.values.ravel()).max()
        print(f"{kind}: largest difference from affy {difference:.1g}")
    for step, own, other in zip(("read", "RMA", "both"), ours, theirs, strict=True):
        print(
            f"{kind}, {arrays} arrays, {step}: {own:.2f} s; affy {other:.2f} s; {other / own:.1f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["fit", "rma"], help="fit, rma or both")
    parser.add_argument("--arrays", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    if "fit" in options.parts:
        time_fit(options.repeats)
    for kind in options.formats if "rma" in options.parts else ():
        with tempfile.TemporaryDirectory() as folder:
            time_rma(kind, options.arrays, options.repeats, Path(folder))


if __name__ == "__main__":
    main()
