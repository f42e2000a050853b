"""The harness's own cost beside benchopt's: 20 datasets x 10 methods that do nothing.

    python benchmarks/harness.py [--benchopt PROGRAM] [--repeats 5]

The two take turns, and each figure is the median wall time of the whole command.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

PLUGIN = """
from functools import partial
from deconarena import Dataset, Method, Suite, hookimpl

def load(number):
    import numpy as np, pandas as pd
    from deconarena import Bulk, Cohort, Truth
    generator, ids = np.random.default_rng(number), [f"s{{n}}" for n in range(10)]
    bulk = Bulk(generator.random((10, 5)), ids, list("abcde"), "linear")
    return Cohort(bulk, Truth(pd.DataFrame(generator.dirichlet([1, 1], 10), ids, ["A", "B"])))

class Nothing:
    def fit(self, train):
        pass
    def predict(self, bulk):
        import pandas as pd
        return pd.DataFrame(0.5, bulk.samples, ["A", "B"])

DATASETS = [f"d{{n}}" for n in range({datasets})]

@hookimpl
def deconarena_datasets():
    return [Dataset(name, "fractions", partial(load, n)) for n, name in enumerate(DATASETS)]

@hookimpl
def deconarena_methods():
    return [Method(f"m{{n}}", "fractions", Nothing) for n in range({methods})]

@hookimpl
def deconarena_suites():
    return [Suite("idle", DATASETS)]
"""
PEER_OBJECTIVE = """
from benchopt import BaseObjective

class Objective(BaseObjective):
    name = "idle"
    sampling_strategy = "run_once"
    def set_data(self, x): self.x = x
    def get_objective(self): return {"x": self.x}
    def evaluate_result(self, y): return {"value": float(abs(self.x - y).mean())}
    def get_one_result(self): return {"y": 0.0}
"""
PEER_DATASET = """
import numpy as np
from benchopt import BaseDataset

class Dataset(BaseDataset):
    name = "d{number}"
    def get_data(self): return {{"x": np.random.default_rng({number}).random((10, 5))}}
"""
PEER_SOLVER = """
from benchopt import BaseSolver

class Solver(BaseSolver):
    name = "m{number}"
    def set_objective(self, x): pass
    def run(self, _): pass
    def get_result(self): return {{"y": 0.5}}
"""


def write_peer(folder: Path, datasets: int, methods: int) -> None:
    for kind, text, count in (
        ("datasets", PEER_DATASET, datasets),
        ("solvers", PEER_SOLVER, methods),
    ):
        (folder / kind).mkdir(parents=True)
        for number in range(count):
            (folder / kind / f"n{number}.py").write_text(text.format(number=number))
    (folder / "objective.py").write_text(PEER_OBJECTIVE)


def seconds(command: list[str], folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchopt", help="the benchopt program, installed elsewhere")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--datasets", type=int, default=20)
    parser.add_argument("--methods", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "idle.py").write_text(PLUGIN.format(**vars(options)))
        ours = str(Path(sys.executable).with_name("deconarena"))
        tools = {"deconarena": ([ours, "run", "idle", "--plugin", "idle.py"], "runs")}
        if options.benchopt:
            write_peer(folder / "peer", options.datasets, options.methods)
            tools["benchopt"] = [options.benchopt, "run", "peer", "--no-plot"], "peer/__cache__"
        times: dict[str, dict[str, list[float]]] = {}
        for _ in range(options.repeats):
            for tool, (command, cache) in tools.items():
                shutil.rmtree(folder / cache, ignore_errors=True)
                cases = {"--help": [command[0], "--help"], "cold": command, "cached": command}
                for case, words in cases.items():
                    times.setdefault(case, {}).setdefault(tool, []).append(seconds(words, folder))
    rows = []
    for case, by_tool in times.items():
        medians = {tool: statistics.median(values) for tool, values in by_tool.items()}
        share = {"share": medians["deconarena"] / medians["benchopt"]} if options.benchopt else {}
        rows.append({"case": case, **medians, **share})
    print(tabulate(rows, "keys", "pipe", floatfmt=".2f"))


if __name__ == "__main__":
    main()
