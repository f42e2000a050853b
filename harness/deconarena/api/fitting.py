"""`fit`: a method trained on a user's files or on datasets, and saved."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from deconarena.contract.data import Training
from deconarena.contract.model import Model, build
from deconarena.contract.records import Task
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.rules import beside
from deconarena.errors import InputError, some, unknown_name
from deconarena.formats.atomic import replacing
from deconarena.runner.loading import Loader

log = logging.getLogger(__name__)


def fit(
    method: str,
    *,
    out: str | os.PathLike[str] | None = None,
    datasets: Sequence[str] = (),
    seed: int = 0,
    task: str | None = None,
    plugins: Iterable[Plugin] = (),
    **options: Any,
) -> Model:
    """Fit a method, and save it to `out` with its tables and figures beside it.

    Args:
        method: `name[key=value,...]`.
        datasets: registered datasets and references to train on.
        task: needed only when several tasks have a method of that name.
        options: the task's file options, each a path or the object that it would hold:
            `reference`, `mixtures` with `truth`, `factors`, `cell_types`, `unit` and so on.
    """
    with Registry(plugins).active() as registry:
        model = build(method, seed=seed, task=task or task_of(datasets, registry))
        options = given_options(model.task, options)
        if out is not None:
            refuse_overwriting(out, options.values())
        model.fit(training_data(model.task, datasets, options, registry))
        if out is not None:
            model.save(out)
            _write_companions(model, Path(out))
    return model


def task_of(datasets: Sequence[str], registry: Registry) -> str | None:
    """The task of the first of some datasets."""
    names = [datasets] if isinstance(datasets, str) else datasets
    return Loader(registry).record(names[0]).task if names else None


def given_options(task: Task, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, each of which the task must know."""
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() - task.logic.options:
        raise unknown_name(f"option of the {task.name} task", key, task.logic.options)
    if isinstance(given.get("cell_types"), str):
        given["cell_types"] = [n.strip() for n in given["cell_types"].split(",") if n.strip()]
    return given


def refuse_overwriting(out: str | os.PathLike[str], sources: Iterable[Any]) -> None:
    """Raise InputError if `out` is one of the files that the command reads."""
    for source in sources:
        if isinstance(source, list | tuple):
            refuse_overwriting(out, source)
        named = isinstance(source, str | os.PathLike) and Path(out).is_file()
        if named and Path(source).resolve() == Path(out).resolve():
            raise InputError(f"{out} is also an input; write the result to another file")


def training_data(
    task: Task, datasets: Sequence[str], options: Mapping[str, Any], registry: Registry
) -> Training:
    """What the options name, with each dataset's whole cohort or its splits' training side."""
    training, loader = task.logic.read_training(options), Loader(registry)
    cohorts, references = list(training.cohorts), list(training.references)
    names = [datasets] if isinstance(datasets, str) else list(datasets)
    names += [name for dataset in names for name in loader.record(dataset).pool]
    if other := [name for name in names if loader.record(name).task != task.name]:
        raise InputError(f"{some(other)}: not for the {task.name} task")
    for loaded in map(loader.load, dict.fromkeys(names)):
        if loaded.splits:
            train = max(loaded.splits, key=lambda split: split.role == "test").train
            cohorts += train.cohorts
            references += train.references
        elif loaded.cohort is not None:
            cohorts.append(loaded.cohort)
        else:
            references.append(loaded.reference)
    # The samples to come are taken to be like the first cohort, unless another differs from it.
    first, *rest = [cohort.truth.context for cohort in cohorts] or [{}]
    agreed = {k: v for k, v in first.items() if all(other.get(k, v) == v for other in rest)}
    context = {**agreed, **training.context}
    return replace(training, cohorts=cohorts, references=references, context=context)


def _write_companions(model: Model, out: Path) -> None:
    from deconarena.formats.tables import write_table

    for name, table in getattr(model.instance, "tables", dict)().items():
        write_table(table, path := beside(out, name, ".tsv"))
        log.info("Wrote %s", path)
    for name, figure in getattr(model.instance, "figures", dict)().items():
        with replacing(path := beside(out, name, ".png")) as draft:
            figure.savefig(draft, dpi=150)
        log.info("Wrote %s", path)
