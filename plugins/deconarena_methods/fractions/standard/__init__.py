"""The field's standard fractions methods, written anew on shared batched solvers."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deconarena import Method, hookimpl
from deconarena_datasets.catalogue import file, files

HGNC_2017 = "genes/HGNC_genenames_20170418.txt.gz"
# Published signatures find none of their genes in simulated data, so `check` uses this.
HUMAN_EXAMPLE = "hoek"
# Its purified cells include those of Hoek et al. 2015 and Linsley et al. 2014.
TIL10_STUDIES = ("hoek", "linsley")
ABIS_SOURCE: dict[str, Any] = {"studies": ("monaco",), "tissues": ("pbmc", "whole blood")}
_TIL10: dict[str, Any] = {
    "downloads": files("signatures/quantiseq/TIL10"),
    "studies": TIL10_STUDIES,
    "example": HUMAN_EXAMPLE,
}
_ABIS = {"downloads": files("signatures/abis/"), "example": HUMAN_EXAMPLE, **ABIS_SOURCE}
_SIGNATURES = {"til10": _TIL10, "abis": _ABIS, "abis-array": _ABIS}


def _for_signature(method: Method, settings: Mapping[str, Any]) -> Method:
    """A signature takes the reference's place, and brings its own gene ids and sources."""
    signature = settings.get("signature")
    if signature is None:
        return method
    if isinstance(signature, str) and signature.lower() in _SIGNATURES:
        return replace(method, needs=(), gene_ids="symbol", **_SIGNATURES[signature.lower()])
    # TPM is made once the file has shown which ids to map to, since gene lengths go by id.
    return replace(method, needs=(), gene_ids="any", unit="linear")


def _for_markers(method: Method, settings: Mapping[str, Any]) -> Method:
    return method if settings.get("markers") is None else replace(method, downloads=())


def _for_arrays(method: Method, settings: Mapping[str, Any]) -> Method:
    return replace(method, independent=settings.get("arrays") is False)


def _method(name: str, build: str, description: str, citation: str, **declared: Any) -> Method:
    declared = {"unit": "tpm", "gives": "fractions", "licence": "MIT"} | declared
    build = f"{__name__}.{name.replace('-', '_')}:{build}"
    return Method(name, "fractions", build, description, citation=citation, **declared)


def _on_signature(name: str, build: str, description: str, citation: str) -> Method:
    return _method(name, build, description, citation, needs=("reference",), adjust=_for_signature)


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        _on_signature(
            "nnls",
            "NNLS",
            "Non-negative least squares on a reference's markers or a signature",
            "Lawson and Hanson 1974, Solving Least Squares Problems",
        ),
        _on_signature(
            "dtangle",
            "Dtangle",
            "Mean log ratio of marker genes to the pure cell types",
            "Hunt et al. 2019, Bioinformatics",
        ),
        _on_signature(
            "nu-svr",
            "NuSVR",
            "Support-vector regression with permutation p-values: CIBERSORT's method",
            "Newman et al. 2015, Nature Methods",
        ),
        _on_signature(
            "weighted-ls",
            "WeightedLS",
            "Weighted least squares with a share of unknown cells: EPIC's method",
            "Racle et al. 2017, eLife",
        ),
        _on_signature(
            "dwls",
            "DWLS",
            "Dampened weighted least squares, for rare cell types",
            "Tsoucas et al. 2019, Nature Communications",
        ),
        _method(
            "music",
            "Music",
            "NNLS weighted by how well genes agree between donors",
            "Wang et al. 2019, Nature Communications",
            needs=("reference", "donors"),
            unit="counts",
        ),
        _method(
            "bayesprism",
            "BayesPrism",
            "Shares of reads, with the reference adapted to the samples",
            "Chu et al. 2022, Nature Cancer",
            needs=("reference",),
            unit="counts",
            independent=False,
            preload=("scipy.special",),
        ),
        _method(
            "quantiseq",
            "Quantiseq",
            "Ten human immune types and the rest, from TIL10; arrays are normalised together",
            "Finotello et al. 2019, Genome Medicine",
            gene_ids="symbol",
            independent=False,
            adjust=_for_arrays,
            licence="MIT; TIL10 is BSD-3-Clause",
            **_TIL10 | {"downloads": (*_TIL10["downloads"], file(HGNC_2017))},
        ),
        _method(
            "abis",
            "Abis",
            "Human blood cell types by robust regression on the ABIS signatures",
            "Monaco et al. 2019, Cell Reports",
            gene_ids="symbol",
            licence="MIT; the signatures are GPL-2.0",
            **_ABIS,
        ),
        _method(
            "mcp-counter",
            "MCPCounter",
            "Marker scores of ten human immune and stromal populations",
            "Becht et al. 2016, Genome Biology",
            unit=None,
            gene_ids="any",
            gives="scores",
            downloads=[file(f"signatures/mcp_counter/{n}.txt") for n in ("genes", "probesets")],
            adjust=_for_markers,
            example=HUMAN_EXAMPLE,
            licence="MIT; the markers are CC0-1.0",
        ),
        _method(
            "timer",
            "Timer",
            "Scores of six immune types in human tumours; needs TIMER's reference file",
            "Li et al. 2016, Genome Biology",
            gene_ids="symbol",
            gives="scores",
            independent=False,
            tissues=("tumour",),
            example="racle",
            downloads=files("signatures/timer/genes_"),
            licence="MIT; the markers and reference are GPL-2.0",
        ),
    ]
