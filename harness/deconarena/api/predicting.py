"""`predict`: a method or a saved model on a user's own files."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import pandas as pd

import deconarena
from deconarena.api.comparing import compared
from deconarena.api.fitting import given_options, refuse_overwriting, task_of, training_data
from deconarena.contract.data import Prediction
from deconarena.contract.model import Model, build
from deconarena.contract.registry import Plugin, Registry
from deconarena.contract.settings import summands
from deconarena.errors import InputError, UnmetNeedError
from deconarena.formats.downloads import file_digest
from deconarena.runner.sources import mark

Named = str | os.PathLike[str] | Model
_TRAINING = ("reference", "mixtures", "truth")


@overload
def predict(
    method: Named | Sequence[Named],
    *inputs: Any,
    full: Literal[True],
    **options: Any,
) -> Prediction: ...


@overload
def predict(
    method: Named | Sequence[Named],
    *inputs: Any,
    full: Literal[False] = False,
    **options: Any,
) -> pd.DataFrame: ...


def predict(
    method: Named | Sequence[Named],
    *inputs: Any,
    out: str | os.PathLike[str] | None = None,
    datasets: Sequence[str] = (),
    seed: int = 0,
    task: str | None = None,
    plugins: Iterable[Plugin] = (),
    full: bool = False,
    **options: Any,
) -> pd.DataFrame | Prediction:
    """Predict for paths, DataFrames or AnnData, and give the values with samples in rows.

    Args:
        method: `name[key=value,...]`, which is fitted first; or a saved model or a `Model`.
            Several, as a list or joined by `+`, give their median, with tables that hold each one's
            answer and their `agreement`.
        out: a file for the values. Intervals, flags and provenance go in files beside it.
        datasets: registered datasets and references to train on.
        full: give the whole `Prediction`, with its quantiles, errors and flags.
        options: the task's file options, as in `fit`.
    """
    if not inputs:
        raise InputError("predict needs an input")
    with Registry(plugins).active() as registry:
        sources = _several(method)
        models, unfitted = _models(sources, seed, task or task_of(datasets, registry), registry)
        first = next(iter(models.values()))
        rules, options = first.task.logic, given_options(first.task, options)
        if out is not None:
            refuse_overwriting(out, [*sources, *inputs, *options.values()])
        if not unfitted and (datasets or any(key in options for key in _TRAINING)):
            raise InputError("a saved model is already trained; leave out the training data")
        for name, model in models.items():
            if model not in unfitted and "cell_types" in options:
                models[name] = _with_memory(
                    model, model.memory | {"targets": options["cell_types"]}
                )
        training = training_data(first.task, datasets, options, registry) if unfitted else None
        made = [_provenance(model) for model in models.values()]
        provenance = {
            "deconarena": deconarena.__version__,
            **(made[0] if len(made) == 1 else {"methods": made}),
            "datasets": list(datasets),
            "files": _checksums([*sources, *inputs, *options.values()]),
        }

        def answer(input: Any) -> Prediction:
            while training is not None and unfitted:
                context = {**training.context, **rules.describe(input)}
                _fit(unfitted.pop(0), replace(training, context=context))
            if len(models) > 1:
                return compared({n: _named_answer(n, m, input) for n, m in models.items()}, models)
            [model] = models.values()
            return rules.reported(model.predict(input), model.memory)

        path = None if out is None else Path(out)
        prediction = rules.deliver(answer, inputs, path, options, provenance)
    return prediction if full else prediction.values


def _several(method: Any) -> list[Any]:
    """The methods of a list, or of `a+b`. A model file's name may hold a plus sign."""
    if isinstance(method, str) and not os.path.isfile(method):  # noqa: PTH113
        return summands(method)
    if isinstance(method, list | tuple) and not method:
        raise InputError("predict needs a method")
    return list(method) if isinstance(method, list | tuple) else [method]


def _models(
    sources: list[Any], seed: int, task: str | None, registry: Registry
) -> tuple[dict[str, Model], list[Model]]:
    """Each model under its label, and those that are still to be fitted."""
    models, unfitted = {}, []
    for source in sources:
        model, fitted = _model(source, seed, task, registry)
        label = model.method.name if isinstance(source, Model) else str(source)
        if label in models:
            raise InputError(f"{label} is named twice")
        if (task := task or model.task.name) != model.task.name:
            raise InputError(f"{label} is for {model.task.name}, not {task}")
        models[label] = model
        unfitted += [] if fitted else [model]
    return models, unfitted


def _named_answer(label: str, model: Model, input: Any) -> Prediction:
    try:
        return model.predict(input)
    except InputError as error:
        raise type(error)(f"{label}: {error}") from error


def _provenance(model: Model) -> dict[str, Any]:
    settings = model.method.settings
    words = [w for value in settings.values() for w in (value if type(value) is list else [value])]
    return {
        "method": model.method.name,
        "settings": {key: str(value) for key, value in settings.items()},
        "seed": model.seed,
        "citation": model.method.citation,
        "code": _code(model),
        "method_files": _checksums(words),
    }


def _model(method: Any, seed: int, task: str | None, registry: Registry) -> tuple[Model, bool]:
    """The model, and whether it is fitted. A method's name comes before a file's."""
    if isinstance(method, Model):
        return method, True
    name = str(method).partition("[")[0].strip()
    known = isinstance(method, str) and any(m.name == name for m in registry.all("method"))
    if not known and (Path(method).is_file() or not isinstance(method, str)):
        return Model.load(method), True
    return build(method, seed=seed, task=task), False


def _with_memory(model: Model, memory: dict[str, Any]) -> Model:
    from copy import copy

    changed = copy(model)
    changed.memory = memory
    return changed


def _fit(model: Model, training: Any) -> None:
    try:
        model.fit(training)
    except UnmetNeedError as error:
        if not model.method.needs:
            raise
        raise UnmetNeedError(
            f"{error}. Give that here, name built-in data with -d, or predict with a model that "
            f"`deconarena fit {model.method.name} ... -o MODEL` saved"
        ) from error


def _code(model: Model) -> str:
    """A checksum of the method's own package, or of its file if it is in none."""
    module = sys.modules.get(type(model.instance).__module__)
    file = Path(getattr(module, "__file__", None) or os.devnull)
    return mark(str(file.parent if getattr(module, "__package__", None) else file))


def _checksums(sources: Iterable[Any]) -> dict[str, str]:
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    return {str(path): file_digest(path) for path in paths if os.path.isfile(path)}  # noqa: PTH113
