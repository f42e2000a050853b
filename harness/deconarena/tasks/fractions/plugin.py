"""Registers the fractions task, its metrics and its controls."""

from typing import Literal

from deconarena.contract.hooks import hookimpl
from deconarena.contract.records import Method, Metric, Task

_TASK = "fractions"
_HERE = __package__


@hookimpl
def deconarena_tasks() -> list[Task]:
    shown = ("pearson", "pearson_pooled", "mae", "coverage")
    description = "The share of each cell type in each bulk sample"
    starter = Method(
        "", _TASK, f"{_HERE}.starter:Starter", needs=["reference"], unit="cpm", gives="fractions"
    )
    rules = f"{_HERE}.rules:FractionsRules"
    return [Task(_TASK, rules, "rmse", shown, description, example="demo-even", starter=starter)]


@hookimpl
def deconarena_metrics() -> list[Metric]:
    def metric(name: str, best: Literal["high", "low"] | float, scale: bool, text: str) -> Metric:
        return Metric(name, _TASK, f"{_HERE}.metrics:{name}", best, scale, text)

    return [
        metric("rmse", "low", True, "Root mean squared error"),
        metric("pearson", "high", False, "Pearson R within each type, averaged"),
        metric("pearson_pooled", "high", True, "One R over all types, as papers report it"),
        metric("spearman", "high", False, "Rank correlation within each type, averaged"),
        metric("mae", "low", True, "Mean absolute error"),
        metric("mad", "low", True, "Median absolute error"),
        metric("slope", 1.0, True, "Slope of predicted on true"),
        metric("intercept", 0.0, True, "Intercept of predicted on true"),
        metric("concordance", "high", True, "Lin's concordance correlation"),
        metric("coverage", 0.8, True, "Share of the 80% intervals that hold the truth"),
        metric("interval_share", "high", True, "Share of values that have an interval"),
        metric("interval_width", "low", True, "Mean width of the 80% interval"),
        metric("pinball", "low", True, "Mean tilted loss of the 0.1 and 0.9 quantiles"),
    ]


@hookimpl
def deconarena_methods() -> list[Method]:
    def control(name: str, build: str, description: str, *needs: str) -> Method:
        target = f"{_HERE}.controls:{build}"
        return Method(name, _TASK, target, description, needs, gene_ids="any", control=True)

    return [
        control("prior-mean", "PriorMean", "The training data's mean", "mixtures|reference"),
        control("random", "Random", "Fractions drawn at random"),
    ]
