"""CellPred: tissue composition from a linear model of each probe, trained on labelled samples."""

from deconarena import Method, hookimpl


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            "cellpred",
            task="fractions",
            build="deconarena_methods.fractions.cellpred.method:CellPred",
            description="linear model of the probes that follow each component, with factors",
            needs=("mixtures|reference",),
            unit="linear",
            gives="fractions",
            preload=("deconarena_methods.fractions.cellpred.method",),
            citation="Wang et al. 2010, Cancer Research 70:6448",
        )
    ]
