"""Time the standard fractions methods beside the originals, in CPU seconds on one thread.

    python benchmarks/baselines.py GOLDEN [CASE...] [--r-library DIR] [--dwls FILE]

GOLDEN is the folder of the originals' inputs and outputs that the tests read. R packages are looked
for in DIR and R's own libraries; FILE is DWLS's Deconvolution_functions.R. Both sides start with
the data in memory, and ours includes `fit`. A slow peer runs on the first few samples and is scaled
up. The last column is the difference between the answers, in the median and the worst sample.
"""

import argparse
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import zscore
from sklearn.svm import NuSVR
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from deconarena import Bulk, Floats, Reference, Training, build
from deconarena.expression.genes import match_genes
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.standard import vocabulary
from deconarena_methods.fractions.standard.signature import BUILT_IN

# R reads `bulk` (genes x samples) and `table(path)`; the first string prepares, the second is timed
# and gives samples x types.
R_FRAME = """
paths <- commandArgs(TRUE); work <- paths[1]; golden <- paths[2]; extra <- paths[3]
table <- function(path) read.delim(path, row.names = 1, check.names = FALSE)
genes <- readLines(file.path(work, "genes")); values <- file.path(work, "values")
bulk <- matrix(readBin(values, "double", file.size(values) / 8), length(genes))
dimnames(bulk) <- list(genes, seq_len(ncol(bulk)))
%s
spent <- system.time(answer <- %s)
write.csv(answer, file.path(work, "answer.csv"), row.names = FALSE)
writeLines(format(sum(spent[1:2])), file.path(work, "seconds"))
"""
R_QUANTISEQ = "library(quantiseqr)", "run_quantiseq(bulk)[, -1]"
R_MUSIC = (
    """library(SingleCellExperiment); library(MuSiC)
    counts <- as.matrix(table(file.path(golden, "inputs/hao_sc.tsv")))
    cells <- table(file.path(golden, "inputs/hao_cells.tsv"))
    sce <- SingleCellExperiment(list(counts = counts), colData = cells)""",
    """music_prop(bulk, sce, clusters = "cell_type", samples = "subject",
    verbose = FALSE)$Est.prop.weighted""",
)
R_DTANGLE = (
    """library(dtangle)
    pure <- t(table(file.path(golden, "dtangle/hao.reference_log2cpm.tsv")))""",
    """dtangle(log2(t(bulk) / colSums(bulk) * 1e6 + 1), references = pure,
    data_type = "rna-seq")$estimates""",
)
R_DWLS = (
    """library(quadprog)
    for (line in parse(extra)) if (identical(line[[1]], as.name("<-"))) eval(line)
    signature <- as.matrix(table(file.path(golden, "inputs/isc_signature.tsv")))""",
    "t(apply(bulk, 2, function(sample) solveDampenedWLS(signature, sample)))",
)
R_ABIS = (
    "library(MASS); signature <- as.matrix(table(extra))",
    "t(apply(bulk[rownames(signature), ], 2, function(y) coef(rlm(signature, y, maxit = 100))))",
)
R_MCP = (
    "library(MCPcounter); markers <- read.delim(extra, check.names = FALSE)",
    't(MCPcounter.estimate(log2(bulk + 1), "HUGO_symbols", genes = markers))',
)
R_E1071 = (
    """library(e1071); x <- as.matrix(table(extra)); rownames(x)[rownames(x) == "SQOR"] <- "SQRDL"
    x <- x[rownames(x) %in% genes, ]; x <- (x - mean(x)) / sd(x)""",
    """t(apply(scale(bulk[rownames(x), ]), 2, function(y) {
        shares <- sapply(c(0.25, 0.5, 0.75), function(nu) {
            fit <- svm(x, y, type = "nu-regression", kernel = "linear", nu = nu, scale = FALSE)
            proportions(pmax(drop(crossprod(fit$coefs, fit$SV)), 0))
        })
        shares[, which.min(colSums((x %*% shares - y)^2))]
    }))""",
)

Peer = Callable[[Bulk], tuple[float, pd.DataFrame] | None]


@dataclass(frozen=True)
class Case:
    method: str
    bulk: Callable[[], Bulk]
    peer: Peer | None = None
    peer_samples: int = 1000
    reference: Callable[[], Reference] | None = None
    names: dict[str, str] | None = None


def table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False)


def cohort(path: Path, unit: str, samples: int = 1000, platform: str = "rna-seq") -> Bulk:
    """Many samples from a few real ones, each value times log-normal noise."""
    real, random = table(path), np.random.default_rng(0)
    values = real.to_numpy(np.float64).T[np.arange(samples) % real.shape[1]]
    values *= np.exp(0.2 * random.standard_normal(values.shape, np.float32))
    return Bulk(values, pd.RangeIndex(samples).astype(str), real.index, unit, platform=platform)


def hao_cells(golden: Path) -> Reference:
    counts, cells = table(golden / "inputs/hao_sc.tsv"), table(golden / "inputs/hao_cells.tsv")
    labels, donors = cells["cell_type"].to_numpy(str), cells["subject"].to_numpy(str)
    return Reference(csr_array(counts.to_numpy().T), counts.index, labels, donors)


def wide_profiles() -> Floats:
    """Ten made-up types over 10,000 genes."""
    random = np.random.default_rng(0)
    return random.lognormal(3, 1, 10_000) * random.lognormal(0, 0.5, (10, 10_000))


def wide_reference() -> Reference:
    genes = pd.Index([f"g{number}" for number in range(10_000)])
    return Reference(csr_array(wide_profiles()), genes, np.arange(10).astype(str))


def wide_bulk() -> Bulk:
    random = np.random.default_rng(1)
    counts = random.poisson(random.dirichlet(np.ones(10), 100) @ wide_profiles() * 50)
    return Bulk(counts, pd.RangeIndex(100).astype(str), wide_reference().genes, "counts")


def in_r(
    code: tuple[str, str], options: argparse.Namespace, extra: Path | None, bulk: Bulk
) -> tuple[float, pd.DataFrame] | None:
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "genes").write_text("\n".join(bulk.genes) + "\n")
        bulk.values.tofile(work / "values")
        (work / "peer.R").write_text(R_FRAME % code)
        libraries = {"R_LIBS": str(options.r_library)} if options.r_library else {}
        command = ["Rscript", str(work / "peer.R"), folder, str(options.golden), str(extra)]
        environment = os.environ | libraries | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            logging.error("The peer did not run: %s", done.stderr[-300:])
            return None
        return float((work / "seconds").read_text()), pd.read_csv(work / "answer.csv")


def libsvm(name: str, bulk: Bulk) -> tuple[float, pd.DataFrame]:
    """The paper's procedure on scikit-learn's NuSVR."""
    signature = table(file(BUILT_IN[name][0]).fetch())
    columns = match_genes(signature.index, bulk.genes)
    signature = signature[columns >= 0]
    start = time.process_time()
    x = zscore(signature.to_numpy(), axis=None, ddof=1)
    rows = []
    for y in zscore(bulk.values[:, columns[columns >= 0]], axis=1, ddof=1):
        fits = [NuSVR(kernel="linear", nu=nu).fit(x, y).coef_[0] for nu in (0.25, 0.5, 0.75)]
        shares = np.maximum(fits, 0) / np.maximum(fits, 0).sum(axis=1, keepdims=True)
        rows.append(shares[np.linalg.norm(shares @ x.T - y, axis=1).argmin()])
    return time.process_time() - start, pd.DataFrame(rows, columns=signature.columns)


def cases(options: argparse.Namespace) -> dict[str, Case]:
    inputs = options.golden / "inputs"
    pbmc = partial(cohort, inputs / "pbmc3_tpm.tsv", "tpm")
    monaco = partial(cohort, file("monaco/TPMPBMC.txt").fetch(), "tpm")
    hao = partial(cohort, inputs / "hao_bulk.tsv", "counts", platform="umi")
    cells = partial(hao_cells, options.golden)
    mcp = file("signatures/mcp_counter/genes.txt").fetch()
    abis = file(BUILT_IN["abis"][0]).fetch()

    def r(code: tuple[str, str], extra: Path | None = None) -> Peer:
        return partial(in_r, code, options, extra)

    return {
        "quantiseq": Case("quantiseq", pbmc, r(R_QUANTISEQ), names=vocabulary.TIL10),
        "music": Case("music", hao, r(R_MUSIC), reference=cells),
        "dtangle": Case("dtangle", hao, r(R_DTANGLE), reference=cells),
        "dwls": Case(
            f"dwls[signature={inputs / 'isc_signature.tsv'}]",
            partial(cohort, inputs / "isc_bulk.tsv", "tpm"),
            r(R_DWLS, options.dwls) if options.dwls else None,
            peer_samples=1,
        ),
        "abis": Case("abis", monaco, r(R_ABIS, abis), 100, names=vocabulary.ABIS),
        **{
            f"nu-svr-{name}": Case(
                f"nu-svr[signature={name},permutations=0]",
                monaco,
                partial(libsvm, name),
                samples,
                names=BUILT_IN[name][1],
            )
            for name, samples in (("til10", 60), ("abis", 4))
        },
        "nu-svr-til10-r": Case(
            "nu-svr[signature=til10,permutations=0]",
            monaco,
            r(R_E1071, file(BUILT_IN["til10"][0]).fetch()),
            60,
            names=vocabulary.TIL10,
        ),
        "bayesprism": Case("bayesprism", wide_bulk, reference=wide_reference),
        "nnls": Case("nnls", hao, reference=cells),
        "weighted-ls": Case("weighted-ls", hao, reference=cells),
        "mcp-counter": Case("mcp-counter", pbmc, r(R_MCP, mcp), names=vocabulary.MCP_COUNTER),
    }


def measure(name: str, case: Case) -> list[object]:
    bulk = case.bulk()
    training = Training(references=[case.reference()] if case.reference else [])
    model = build(case.method)
    start = time.process_time()
    prediction = model.fit(training).predict(bulk)
    ours = time.process_time() - start
    row: list[object] = [name, "{:,} x {:,}".format(*bulk.values.shape), f"{ours:.2f}"]
    peer = case.peer(bulk.take(np.arange(case.peer_samples))) if case.peer else None
    if peer is None:
        return [*row, "not measured"]
    seconds, answer = peer
    if case.names:
        answer = answer.rename(columns=case.names).T.groupby(level=0).sum().T
    values = prediction.tables.get("unconstrained", prediction.values)
    gap = np.abs(values[answer.columns].to_numpy()[: len(answer)] - answer.to_numpy()).max(axis=1)
    seconds *= len(bulk.samples) / len(answer)
    difference = f"{np.median(gap):.0e}, {gap.max():.0e}"
    return [*row, f"{seconds:,.2f} (from {len(answer):,})", f"{seconds / ours:,.1f}x", difference]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("golden", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--r-library", type=Path)
    parser.add_argument("--dwls", type=Path)
    options = parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    known = cases(options)
    if unknown := set(options.cases) - known.keys():
        parser.error(f"unknown case {', '.join(unknown)}; known: {', '.join(known)}")
    with threadpool_limits(1):
        rows = [measure(name, known[name]) for name in options.cases or known]
    headers = ["case", "samples x genes", "ours, s", "peer, s", "ratio", "difference"]
    print(tabulate([row + [""] * (6 - len(row)) for row in rows], headers, disable_numparse=True))


if __name__ == "__main__":
    main()
