"""Registers the response task, its metric and its controls."""

from deconarena import Method, Metric, Task, hookimpl

_HERE = "deconarena.tasks.response"


@hookimpl
def deconarena_tasks() -> list[Task]:
    description = "A score for each patient's response to therapy, from bulk expression"
    rules = f"{_HERE}.rules:ResponseRules"
    starter = Method("", "response", f"{_HERE}.starter:Starter", needs=["mixtures"], unit="log2")
    return [
        Task(
            "response",
            rules,
            "auc",
            description=description,
            example="demo-response",
            starter=starter,
        )
    ]


@hookimpl
def deconarena_metrics() -> list[Metric]:
    description = "The chance that a responder scores above a non-responder; ties count half"
    return [Metric("auc", "response", f"{_HERE}.metrics:auc", description=description)]


@hookimpl
def deconarena_methods() -> list[Method]:
    return [
        Method(
            "prior-mean",
            "response",
            f"{_HERE}.controls:PriorMean",
            "Control: the same score for every patient",
            gene_ids="any",
            control=True,
        ),
        Method(
            "random",
            "response",
            f"{_HERE}.controls:Random",
            "Control: a random score for each patient",
            gene_ids="any",
            control=True,
        ),
    ]
