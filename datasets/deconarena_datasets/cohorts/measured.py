"""Bulk cohorts whose cell fractions were measured by cytometry, or fixed by mixing.

Samples are matched by id. Truth is never rescaled or filled in: a row may sum to less than one.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena import Bulk, Cohort, Truth
from deconarena.expression.genes import map_genes
from deconarena.formats.r_data import read_r
from deconarena.formats.tables import read_table
from deconarena_datasets.catalogue import file, files
from deconarena_datasets.cohorts.caching import cached

PERCENT = 100
_FIVE = ("B", "CD4 T", "CD8 T", "NK", "Monocyte")
_CMI_PB_GATES = ("Bcells", "CD4Tcells", "CD8Tcells", "NK", "Monocytes")

#: For each cell type, the upstream gate that measures it, or the gates that add up to it.
Gates = Mapping[str, str | list[str]]


@cached
def sdy67_12() -> Cohort:
    bulk = _bulk(_table("sdy67_12/SDY67_expression.csv"), "counts")
    gates = _five("B cells", "CD4 T cells", "CD8 T cells", "NK cells", "Monocytes")
    return _cohort(bulk, _table("sdy67_12/SDY67_facs.csv"), gates, "pbmc")


@cached
def cmipb2020() -> Cohort:
    return _cmi_pb(2020, {**_five(*_CMI_PB_GATES), "DC": ["mDC", "pDC"]})


@cached
def cmipb2021() -> Cohort:
    return _cmi_pb(2021, _five(*_CMI_PB_GATES))


@cached
def sdy420() -> Cohort:
    study = _r("sdy420/sdy420.rds")
    gates = _five("B-cells", "CD4+ T-cells", "CD8+ T-cells", "NK cells", "Monocytes")
    return _cohort(_bulk(study["expr"], "log2", "array"), study["fcs"].T, gates, "pbmc")


@cached
def monaco() -> Cohort:
    gates = {**_five("B cells", "T CD4", "T CD8", "NK", "Monocytes"), "DC": "DCs"}
    flow = read_table(file("monaco/mmc7.xlsx").fetch(), part=0)
    bulk = _bulk(_table("monaco/TPMPBMC.txt"), "tpm")
    return _cohort(bulk, flow / PERCENT, gates, "pbmc")


@cached
def finotello() -> Cohort:
    halves = [_r(download.path) for download in files("finotello/bulk")]
    return _finotello(_bulk(pd.concat(halves, axis=1), "tpm"))


@cached
def finotello_counts() -> Cohort:
    counts = _r("finotello/GSE107572.rda")["bulk_expression_profiles"]
    return _finotello(_bulk(counts.rename(columns=lambda id: id.split("_merged")[0]), "counts"))


@cached
def hoek() -> Cohort:
    gates = {"B": "B", "T": "T", "NK": "NK", "Monocyte": "Mono", "DC": "DC"}
    bulk = _bulk(_r("hoek/bulk.RData"), "tpm")
    return _cohort(bulk, _r("hoek/RefData.RData"), gates, "pbmc", donor=_before_underscore)


@cached
def newman_blood() -> Cohort:
    study = _r("newman_blood/GSE127813.rda")
    gates = _five("B.cells", "T.cells.CD4", "T.cells.CD8", "NK.cells", "Monocytes")
    gates = {**gates, "Neutrophil": "Neutrophils"}
    bulk = _bulk(study["gene_expression"], "tpm")
    return _cohort(bulk, study["ground_proportion"], gates, "whole blood")


@cached
def shenorr_blood() -> Cohort:
    gates = {"Lymphocyte": "Lymphocytes", "Monocyte": "Monocytes", "Neutrophil": "Neutrophils"}
    bulk = _bulk(_r("shenorr_blood/GSE20300.rda"), "log2", "array")
    return _cohort(bulk, _r("shenorr_blood/cellCounts.rda") / PERCENT, gates, "whole blood")


@cached
def linsley() -> Cohort:
    gates = {"Lymphocyte": "Lymphocytes", "Monocyte": "Mon", "Neutrophil": "Neu"}
    # The counts were scaled between samples, but not by gene length.
    bulk = _bulk(_table("linsley/GSE60424_expression.csv"), "counts")
    return _cohort(bulk, _table("linsley/facs.csv"), gates, "whole blood")


@cached
def racle() -> Cohort:
    study = _r("racle/dataset_racle.rda")
    flow = study["ref"].pivot(index="sample", columns="cell_type", values="true_fraction")
    gates = {"B": "B cell", "CD4 T": "T cell CD4+", "CD8 T": "T cell CD8+", "NK": "NK cell"}
    return _cohort(_bulk(study["expr_mat"], "tpm"), flow, gates, "tumour", renormalise=False)


@cached
def becht_mix() -> Cohort:
    # The study mixed whole T cells, which the re-hosted table calls CD8.
    gates = {"B": "B.cell", "T": "CD8.T.cell", "NK": "NK.cells", "Monocyte": "monocytic.lineage"}
    gates["Neutrophil"] = "neutrophils"
    bulk = _bulk(_table("becht_mix/mix-64385.csv"), "log2", "array")
    # RNA was mixed, not cells, so the truth is each type's share of the mRNA.
    return _cohort(bulk, _table("becht_mix/prop-64385.csv").T, gates, "in vitro", measures="mrna")


def _cmi_pb(year: int, gates: Gates) -> Cohort:
    def visits(assay: str) -> pd.DataFrame:
        """Every day's table, with subject 4 on day 0 as `4_d0`."""
        days = {
            int(download.path.split(".day")[1].split(".")[0]): _table(download.path)
            for download in files(f"cmipb{year}/2022-01-07.{assay}.")
        }
        return pd.concat(days[day].add_suffix(f"_d{day}", axis=0) for day in sorted(days))

    bulk = map_genes(replace(_bulk(visits("rnaseq").T, "tpm"), gene_kind="ensembl"), "symbol")
    return _cohort(bulk, visits("cytof") / PERCENT, gates, "pbmc", donor=_before_underscore)


def _finotello(bulk: Bulk) -> Cohort:
    flow = _table("finotello/facs.csv").rename(lambda id: f"pbmc_{id.split()[-1]}")
    gates = {
        **_five("B", ["CD4T", "Treg"], "CD8T", "NK", "Mon"),
        "DC": "myeloid dendritic cells",
        "Neutrophil": "Neu",
    }
    return _cohort(bulk, flow, gates, "pbmc")


def _five(*gates: str | list[str]) -> Gates:
    return dict(zip(_FIVE, gates, strict=True))


def _before_underscore(sample: str) -> str:
    return sample.split("_")[0]


def _table(path: str) -> pd.DataFrame:
    return read_table(file(path).fetch(), repeats=True)


def _r(path: str) -> Any:
    (only,) = read_r(file(path).fetch()).values()
    return only


def _bulk(table: pd.DataFrame, unit: str, platform: str = "rna-seq") -> Bulk:
    """A genes x samples table, with the rows of a repeated gene averaged."""
    table = table.astype(float).groupby(level=0, sort=False).mean()
    samples, genes = (pd.Index(ids.tolist()) for ids in (table.columns, table.index))
    values = np.ascontiguousarray(table.to_numpy().T)
    return Bulk(values, samples, genes, unit, platform=platform)


def _cohort(
    bulk: Bulk,
    flow: pd.DataFrame,
    gates: Gates,
    tissue: str,
    *,
    donor: Callable[[str], str] = str,
    **facts: object,
) -> Cohort:
    """The samples of `bulk` that are among the rows of `flow`, a table of fractions by gate."""
    bulk = bulk.take(np.flatnonzero(bulk.samples.isin(flow.index)))
    flow = flow.loc[bulk.samples].astype(float)
    values = {
        name: flow[[gate] if isinstance(gate, str) else gate].to_numpy().sum(axis=1)
        for name, gate in gates.items()
    }
    donors = np.array([donor(sample) for sample in bulk.samples])
    context = {"tissue": tissue, "renormalise": True, **facts}
    return Cohort(bulk, Truth(pd.DataFrame(values, bulk.samples), donors, context=context))
