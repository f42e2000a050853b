"""Labelled single cells of human PBMC: UMI counts, with no donors named."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from deconarena import Reference
from deconarena.formats.r_data import RSparse, read_r
from deconarena_datasets.catalogue import file
from deconarena_datasets.cohorts.caching import cached

#: For each cell type, the upstream labels that belong to it.
Labels = Mapping[str, Sequence[str]]


@cached
def sc_zheng_facs() -> Reference:
    study = _r("sc_zheng_facs/pbmc_facs.RData", "pbmc_facs")
    names = {
        "B": ["CD19+ B"],
        "CD4 T": [
            "CD4+ T Helper2",
            "CD4+/CD45RO+ Memory",
            "CD4+/CD25 T Reg",
            "CD4+/CD45RA+/CD25- Naive T",
        ],
        "CD8 T": ["CD8+ Cytotoxic T", "CD8+/CD45RA+ Naive Cytotoxic"],
        "NK": ["CD56+ NK"],
        "Monocyte": ["CD14+ Monocyte"],
        "Other": ["CD34+"],
    }
    labels = study["samples"]["celltype"].set_axis(study["counts"].rows)
    return _reference(study["counts"].matrix, study["genes"]["symbol"], labels, names)


@cached
def sc_pbmc3k() -> Reference:
    names = {
        "B": ["B"],
        "CD4 T": ["Naive CD4 T", "Memory CD4 T"],
        "CD8 T": ["CD8 T"],
        "NK": ["NK"],
        "Monocyte": ["CD14+ Mono", "FCGR3A+ Mono"],
        "DC": ["DC"],
        "Other": ["Platelet"],
    }
    labels = _r("sc_pbmc3k/pbmc_meta.rda", "pbmc_meta")["classified"]
    return _by_barcode(_r("sc_pbmc3k/pbmc3k.rda", "pbmc3k"), labels, names)


@cached
def sc_pbmc4k() -> Reference:
    names = {
        "B": ["B"],
        "CD4 T": ["T_CD4"],
        "CD8 T": ["T_CD8"],
        "NK": ["NK"],
        "Monocyte": ["MNP"],  # Mononuclear phagocytes, which include the few dendritic cells.
        "Other": ["?"],
    }
    labels = _r("sc_pbmc4k/PBMC_metaData.RData", "PBMC_metaData")["Annotation"]
    return _by_barcode(_r("sc_pbmc4k/PBMC_sc.RData", "PBMC_sc")["toc"], labels, names)


def _r(path: str, name: str) -> Any:
    return read_r(file(path).fetch())[name]


def _by_barcode(counts: RSparse, labels: pd.Series, names: Labels) -> Reference:
    """The labelled cells of a genes x cells matrix."""
    barcodes = counts.columns.str.removesuffix("-1")
    kept = np.flatnonzero(barcodes.isin(labels.index))
    return _reference(counts.matrix[:, kept].T, counts.rows, labels[barcodes[kept]], names)


def _reference(counts: Any, genes: Sequence[str], labels: pd.Series, names: Labels) -> Reference:
    """Cells x genes, with the columns of a repeated symbol added."""
    codes, symbols = pd.factorize(np.asarray(genes))
    counts = csr_array(counts, dtype=np.float32)
    places = codes[counts.indices].astype(counts.indptr.dtype)
    counts = csr_array((counts.data, places, counts.indptr), shape=(len(labels), len(symbols)))
    counts.sum_duplicates()
    types = {label: name for name, upstream in names.items() for label in upstream}
    pooled = np.array([types[label] for label in labels])
    return Reference(counts, pd.Index(symbols), pooled, cells=pd.Index(labels.index))
