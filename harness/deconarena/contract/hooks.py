"""The hooks that a plugin may implement. Each returns a list of records."""

from collections.abc import Sequence

import pluggy

from deconarena.contract.records import Dataset, Method, Metric, Suite, Task

PROJECT = "deconarena"
hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def deconarena_methods() -> Sequence[Method]:
    """Methods. A name is unique within its task."""
    return ()


@_hookspec
def deconarena_datasets() -> Sequence[Dataset]:
    """Datasets and references."""
    return ()


@_hookspec
def deconarena_suites() -> Sequence[Suite]:
    """Suites."""
    return ()


@_hookspec
def deconarena_metrics() -> Sequence[Metric]:
    """Metrics. Every board of the task gains a column; no method is run again."""
    return ()


@_hookspec
def deconarena_tasks() -> Sequence[Task]:
    """Tasks."""
    return ()
