"""Registers the dpeak task, its metrics and its controls."""

from typing import Literal

from deconarena.contract.hooks import hookimpl
from deconarena.contract.records import Method, Metric, Task

TASK = "dpeak"
_HERE = __package__
_METRICS: list[tuple[str, Literal["high", "low"] | float, str]] = [
    ("spearman", "high", "Median over genes of the rank correlation across wells"),
    ("spearman_high", "high", "The same, for the genes with two thirds of the beads"),
    ("spearman_low", "high", "The same, for the genes with one third of the beads"),
    ("auc", "high", "Mean ROC area for true z-scores of at least 2 and at most -2"),
    ("auc_1", "high", "The same, at a cutoff of 1"),
    ("auc_3", "high", "The same, at a cutoff of 3"),
    ("z_mse", "low", "Mean squared error of z-scores"),
    ("log2_mse", "low", "Mean squared error of log2 intensities"),
    ("log2_bias", 0.0, "Mean error of log2 intensities"),
    ("kd_recall", "high", "Share of knock-downs with z under -2 and a gene-wise rank under 10"),
    ("kd_precision", "high", "Share of such values that are knock-downs"),
    ("kd_recall_in_well", "high", "Recall with the rank taken among the well's genes"),
    ("replicate_mad", "low", "75th percentile over genes of the replicates' MAD, averaged"),
    ("replicate_spearman", "high", "75th percentile of the replicates' correlations, averaged"),
]


@hookimpl
def deconarena_tasks() -> list[Task]:
    shown = ("auc", "log2_mse", "z_mse", "kd_recall")
    description = "The expression of the two genes that share each L1000 bead colour"
    rules, starter = f"{_HERE}.rules:DpeakRules", Method("", TASK, f"{_HERE}.starter:Starter")
    return [
        Task(
            TASK,
            rules,
            "spearman",
            shown,
            description,
            draws=200,
            example="demo-plate",
            starter=starter,
        )
    ]


@hookimpl
def deconarena_metrics() -> list[Metric]:
    return [
        Metric(name, TASK, f"{_HERE}.metrics:{name}", best, name.startswith("log2"), description)
        for name, best, description in _METRICS
    ]


@hookimpl
def deconarena_methods() -> list[Method]:
    def control(name: str, build: str, description: str, *needs: str) -> Method:
        return Method(name, TASK, f"{_HERE}.controls:{build}", description, needs, control=True)

    return [
        control("prior-mean", "PriorMean", "The training plates' mean", "plates"),
        control("random", "Random", "Intensities drawn at random"),
        # Not a control in the board's sense, since it looks at the beads.
        Method("barcode-median", TASK, f"{_HERE}.controls:BarcodeMedian", "No deconvolution"),
    ]
