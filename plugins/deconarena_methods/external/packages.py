"""What each method of immunedeconv and omnideconv needs and gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from deconarena import Method, Program
from deconarena_datasets.catalogue import file
from deconarena_methods.external.records import R_INSTALL
from deconarena_methods.fractions.standard import ABIS_SOURCE, TIL10_STUDIES

MCP_MARKERS = "signatures/mcp_counter/genes.txt"
# The package loses a dimension of some results when there is one sample.
_SCORES: dict[str, Any] = {"gives": "scores", "min_samples": 2}
_TUMOURS = _SCORES | {"tissues": ("tumour",), "example": "racle"}
IMMUNEDECONV: dict[str, dict[str, Any]] = {
    "quantiseq": {"studies": TIL10_STUDIES},
    # By its paper, EPIC's blood reference draws on the same two studies.
    "epic": {"studies": TIL10_STUDIES},
    "mcp_counter": {"gives": "scores", "independent": True, "downloads": [file(MCP_MARKERS)]},
    "timer": _TUMOURS,
    "cibersort": {"min_samples": 2},
    "cibersort_abs": _SCORES,
    "xcell": _SCORES,
    "abis": {"gives": "values", **ABIS_SOURCE},
    "consensus_tme": _TUMOURS,
    "estimate": _TUMOURS,
}


class Backend(NamedTuple):
    """An omnideconv method's R package, and the input that omnideconv's README asks for it."""

    package: str
    unit: str
    cells_per_million: bool = False
    donors: bool = False


OMNIDECONV = {
    "autogenes": Backend("reticulate", "tpm", cells_per_million=True),
    "bayesprism": Backend("BayesPrism", "counts"),
    "bisque": Backend("BisqueRNA", "counts", donors=True),
    "cdseq": Backend("CDSeq", "counts"),
    "cibersortx": Backend("uuid", "tpm", cells_per_million=True),
    "cpm": Backend("scBio", "counts"),
    "dwls": Backend("DWLS", "tpm"),
    "momf": Backend("MOMF", "counts"),
    "music": Backend("MuSiC", "tpm", donors=True),
    "rectangle": Backend("reticulate", "tpm"),
    "scaden": Backend("reticulate", "tpm"),
    "scdc": Backend("SCDC", "tpm", donors=True),
}


def for_immunedeconv(method: Method, settings: Mapping[str, Any]) -> Method:
    """The record of the method that the settings choose."""
    return _in_r(replace(method, **IMMUNEDECONV.get(str(settings.get("method")), {})))


def for_omnideconv(method: Method, settings: Mapping[str, Any]) -> Method:
    """The record of the method that the settings choose. A declared unit is kept."""
    if backend := OMNIDECONV.get(str(settings.get("method"))):
        needs = ("reference", "donors") if backend.donors else ("reference",)
        method = replace(method, needs=needs, unit=method.unit or backend.unit)
    return _in_r(method)


def _in_r(method: Method) -> Method:
    return replace(method, programs=[Program(method.settings.get("rscript", "Rscript"), R_INSTALL)])
