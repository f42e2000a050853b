"""Neural networks trained on pseudo-bulk, on labelled mixtures, or on both."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deconarena import Method, hookimpl
from deconarena_datasets.catalogue import file

#: The two lists that stand in for the NNICE paper's 4,815 immune genes.
IMMPORT, INNATEDB = "genes/Immport_GeneList.tsv", "genes/InnateDB_genes_1508.csv"
_NETWORKS = {
    "nnice": (
        "nnice:Nnice",
        "Quantile regression with calibrated intervals",
        "Jin, Hu and Liu 2024, Scientific Reports, doi:10.1038/s41598-024-65053-w",
    ),
    "scaden": (
        "dense:Scaden",
        "The mean of three softmax networks",
        "Menden et al. 2020, Science Advances",
    ),
    "dnn": (
        "dense:Dnn",
        "One dense network, with a softmax or linear output",
        "digitalDLSorter: Torroja and Sanchez-Cabo 2019, Frontiers in Genetics",
    ),
}


def _with_gene_lists(method: Method, settings: Mapping[str, Any]) -> Method:
    """The record with the immune gene lists among its downloads, if the settings use them."""
    default = "immune" if settings.get("loss") == "published" else "all"
    if (settings.get("genes") or default) != "immune":
        return replace(method, downloads=())
    return replace(method, downloads=(file(IMMPORT), file(INNATEDB)))


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            name,
            task="fractions",
            build=f"{__name__}.{build}",
            description=description,
            needs=["reference|mixtures"],
            unit="linear",
            gives="fractions",
            adjust=_with_gene_lists,
            preload=["torch", "numba", "scipy.optimize"],
            citation=citation,
        )
        for name, (build, description, citation) in _NETWORKS.items()
    ]
