"""The four cohorts on which ImmuneCells.Sig was published, with that paper's labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena import Bulk, Cohort, Truth
from deconarena.formats.downloads import parsed
from deconarena.tasks.response.labels import responses
from deconarena.tasks.response.train import RESPONSE
from deconarena_datasets.response import COHORTS

#: PredictioR stores log2(TPM + 0.001).
_PSEUDOCOUNT = 0.001
_CHROMOSOMES = [*map(str, range(1, 23)), "X", "Y", "MT"]
#: The paper has two biopsies of this patient, and the matrix has one.
_RENAMED = {"Pt27A": "Pt27"}

_Reader = Callable[[list[Path]], pd.DataFrame]


def gse78220() -> Cohort:
    return _cohort("GSE78220", _predictior, "tpm")


def gse91061() -> Cohort:
    return _cohort("GSE91061", _riaz, "counts")


def prjeb23709() -> Cohort:
    return _cohort("PRJEB23709", _predictior, "tpm")


def mgsp() -> Cohort:
    return _cohort("MGSP", _predictior, "tpm")


def _cohort(name: str, read: _Reader, unit: str) -> Cohort:
    return parsed(name, COHORTS[name].downloads, partial(_parse, name, read, unit))


def _parse(name: str, read: _Reader, unit: str) -> Cohort:
    from deconarena.formats.r_data import read_r

    labels, *matrices = (download.fetch() for download in COHORTS[name].downloads)
    (table,) = read_r(labels).values()
    table = table["data"] if isinstance(table, dict) else table
    response = responses(table.set_index("sample")["class"].rename(index=_RENAMED), str(labels))
    expression = read(matrices)
    response = response[response.index.isin(expression.columns)]
    values = np.ascontiguousarray(expression[response.index].to_numpy(np.float64).T)
    cancer = pd.DataFrame({"cancer": "skcm"}, response.index)  # The TCGA code, which TIMER needs.
    bulk = Bulk(values, response.index, expression.index.rename(None), unit, factors=cancer)
    return Cohort(
        bulk, Truth(response.to_frame(RESPONSE), context={"tissue": "tumour"}), name, name
    )


def _predictior(paths: list[Path]) -> pd.DataFrame:
    """TPM, genes x samples, from SummarizedExperiments that each hold some of the patients."""
    from deconarena.formats.r_data import read_r

    parts = []
    for path in paths:
        (experiment,) = read_r(path).values()
        (logs,) = experiment["assays"]["data"]["listData"].values()
        names = experiment["NAMES"], experiment["colData"]["rownames"]
        parts.append(pd.DataFrame(logs.to_numpy(), *names))
    # Rounding turns the floor, which comes back as about 1e-10, into a true zero.
    return (np.exp2(pd.concat(parts, axis=1, join="inner")) - _PSEUDOCOUNT).round(8).clip(lower=0)


def _riaz(paths: list[Path]) -> pd.DataFrame:
    """Counts, genes x biopsies, under the symbols of the genome build that they were counted on."""
    from deconarena.formats.r_data import read_r

    counts = pd.read_csv(paths[0], index_col=0)
    counts.columns = ["_".join(name.split("_")[:2]) for name in counts.columns]
    genes = read_r(paths[1])["grch37"].dropna(subset="entrez")
    genes = genes[genes["chr"].isin(_CHROMOSOMES)]
    genes = genes.assign(other=genes["biotype"] != "protein_coding")
    genes = genes.sort_values(["other", "symbol"]).drop_duplicates("entrez")
    symbols = pd.Series(genes["symbol"].to_numpy(), genes["entrez"].astype(int))
    return counts.groupby(counts.index.map(symbols)).sum()
