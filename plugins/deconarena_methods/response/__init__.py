"""Methods that score patients for response to therapy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from deconarena import Method, hookimpl

_SPARSE = ("scipy.sparse",)
_SKLEARN = ("sklearn.linear_model",)


def _trained_unless_directed(method: Method, settings: Mapping[str, Any]) -> Method:
    return replace(method, needs=("mixtures",) if settings.get("direction") == "learn" else ())


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            "nearest-centroid",
            "response",
            f"{__name__}.centroid:NearestCentroid",
            "Correlation with the responders' and non-responders' mean over a signature",
            needs=("mixtures",),
            unit="log2",
            gene_ids="symbol",
            preload=_SPARSE,
            citation="Budczies et al. 2014 (cancerclass); Xiong, Wang and You 2020",
        ),
        Method(
            "signature-mean",
            "response",
            f"{__name__}.mean:SignatureMean",
            "Mean log expression of a signature; needs no training",
            unit="log2",
            gene_ids="symbol",
            adjust=_trained_unless_directed,
            preload=_SPARSE,
        ),
        Method(
            "logistic",
            "response",
            f"{__name__}.logistic:GeneLogistic",
            "Penalised logistic regression on the most variable genes, or on a signature",
            needs=("mixtures",),
            unit="log2",
            gene_ids="symbol",
            preload=_SKLEARN,
        ),
        Method(
            "fractions-logistic",
            "response",
            f"{__name__}.cell_fractions:FractionsLogistic",
            "Penalised logistic regression on the cell fractions that a fractions method gives",
            needs=("mixtures",),
            gene_ids="any",
            # The fractions method may be one that looks at all samples together.
            independent=False,
            example="PRJEB23709",  # The simulated cohort lacks the genes of quantiseq's signature.
            preload=_SKLEARN,
        ),
    ]
