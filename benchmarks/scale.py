"""The largest jobs: `predict` on 10,000 samples, and every ensemble of ten methods on a full plate.

python benchmarks/scale.py [predict] [subsets]
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from survey import command_line, measured

SAMPLES = (1_000, 10_000)
METHODS = ("anchored", "quantiseq", "abis", "mcp-counter", "nnls", "nnice")
TEN = ["plate-bayes", "barcode-median", "dpeak-kde", "dpeak-kmeans", "dpeak-robust-kmeans"]
TEN += ["dpeak-gmm", "dpeak-gmm-plain", "dpeak-gmm-outliers", "dpeak-forest", "dpeak-boosted"]


def write(folder: Path, samples: int) -> None:
    from survey_inputs import Loader, Registry, write_bulk

    write_bulk(folder, samples, Loader(Registry()))


def predict(folder: Path) -> None:
    for samples in SAMPLES:
        with ProcessPoolExecutor(1) as other:  # A child's peak memory starts at its parent's.
            other.submit(write, folder, samples).result()
        for method in METHODS:
            trained = {"datasets": ["sc_pbmc3k"]} if method in ("nnls", "nnice") else {}
            words = command_line("predict", [method, "bulk.tsv"], {"out": "out.tsv", **trained})
            seconds, peak, _ = measured(words, folder)
            print(f"{method}, {samples:,} samples: {seconds:.1f} s, {peak:.2f} GB", flush=True)


def subsets(folder: Path) -> None:
    options = {"datasets": ["l1000-compound"], "methods": TEN, "validation": True, "out": "run"}
    measured(command_line("run", [], options), folder)
    seconds, peak, _ = measured(command_line("ensemble", ["run"], {}), folder)
    print(f"ensemble, 1,023 subsets as mean and median: {seconds:.1f} s, {peak:.2f} GB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["predict", "subsets"]:
        with tempfile.TemporaryDirectory() as name:
            {"predict": predict, "subsets": subsets}[part](Path(name))
