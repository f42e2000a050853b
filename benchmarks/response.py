"""Measure the random-set null: its speed, and how often noise gives p under 0.05.

    python benchmarks/response.py speed [--library R_LIBRARY]
    python benchmarks/response.py noise [--cohorts 400]

`--library` is an R library in which you have installed cancerclass, to time it side by side.
"""

import argparse
import logging
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from deconarena import Training, audit, build
from deconarena.board.audit.gene_sets import matched_sets
from deconarena.expression.genes import match_genes
from deconarena.tasks.response.metrics import weighted_auc
from deconarena.tasks.response.simulate import simulate_patients
from deconarena_datasets.response.melanoma import mgsp

SETS, R_SETS, REPEATS = 10_000, 100, 3
R_TIMER = """
.libPaths(commandArgs(TRUE)[1])
suppressMessages(library(cancerclass))
x <- as.matrix(read.delim("x.tsv", row.names = 1))
sets <- as.matrix(read.delim("sets.tsv")) + 1
labels <- AnnotatedDataFrame(read.delim("labels.tsv", row.names = 1))
cat(system.time(for (i in seq_len(nrow(sets))) {
  data <- ExpressionSet(x[sets[i, ], ], labels)
  predict(fit(data, method = "welch.test"), data, "NR", ngenes = ncol(sets), dist = "cor")
})[["elapsed"]])
"""


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def speed(library: str | None) -> None:
    cohort = mgsp()
    training, truth = Training([cohort]), cohort.truth.values.to_numpy()
    model = build("nearest-centroid").fit(training)
    bulk = cohort.input.to("log2")
    own = match_genes(model.instance.gene_set, bulk.genes)

    def sets(count: int) -> np.ndarray:
        return matched_sets(bulk.values.mean(axis=0), own, count, np.random.default_rng(0))

    def null() -> np.ndarray:
        train, _ = model.task.logic.present_training(model.method, training)
        scores = model.instance.predict_sets(train, bulk, sets(SETS)).T
        return weighted_auc(np.broadcast_to(truth, scores.shape), scores, np.ones((1, len(truth))))

    seconds = best_seconds(null)
    print(f"MGSP, {len(truth)} patients, {SETS:,} sets of {len(own)} genes")
    print(f"drawn, fitted, predicted and scored: {seconds:.2f} s, mean AUC {null().mean():.3f}")
    whole = best_seconds(lambda: audit("nearest-centroid", "MGSP", shuffles=20, random_sets=SETS))
    print(f"a whole audit, with those sets also cross-validated and 20 shuffles: {whole:.2f} s")
    if library is not None:
        with tempfile.TemporaryDirectory() as folder:
            bulk.frame().T.to_csv(Path(folder, "x.tsv"), sep="\t")
            pd.DataFrame(sets(R_SETS)).to_csv(Path(folder, "sets.tsv"), sep="\t", index=False)
            classes = cohort.truth.values["response"].map({0: "NR", 1: "R"}).rename("class")
            classes.to_csv(Path(folder, "labels.tsv"), sep="\t")
            Path(folder, "timer.R").write_text(R_TIMER)
            command = ["Rscript", "timer.R", str(Path(library).resolve())]
            done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        each = float(done.stdout.split()[-1]) / R_SETS
        print(f"cancerclass, on {R_SETS} sets: {each * 1000:.1f} ms each")
        print(f"ratio: {each * SETS / seconds:.0f}")


def noise(cohorts: int) -> None:
    """With 20 draws, the one p-value under 0.05 is 1/21."""
    tables = [
        audit(
            "nearest-centroid",
            simulate_patients(30, effect=0, seed=seed, biology=seed),
            shuffles=20,
            random_sets=20,
            seed=seed,
        ).table
        for seed in range(cohorts)
    ]
    for column in ("shuffled_p", "random_p"):
        small = int((pd.concat(tables)[column] < 0.05).sum())
        low, high = binomtest(small, cohorts).proportion_ci()
        print(f"{column}: under 0.05 in {small} of {cohorts} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", nargs="?", choices=["speed", "noise"], default="speed")
    parser.add_argument("--library")
    parser.add_argument("--cohorts", type=int, default=400)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.what == "speed":
        speed(arguments.library)
    else:
        noise(arguments.cohorts)
