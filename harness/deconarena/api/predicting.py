"""`predict`: a method or a saved model on a user's own files."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import deconarena
from deconarena.api.fitting import given_options, refuse_overwriting, task_of, training_data
from deconarena.contract.data import Prediction
from deconarena.contract.model import Model, build
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, UnmetNeedError
from deconarena.formats.downloads import file_digest
from deconarena.runner.sources import mark

_TRAINING = ("reference", "mixtures", "truth")


def predict(
    method: str | os.PathLike[str] | Model,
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
        out: a file for the values. Intervals, flags and provenance go in files beside it.
        datasets: registered datasets and references to train on.
        full: give the whole `Prediction`, with its quantiles, errors and flags.
        options: the task's file options, as in `fit`.
    """
    if not inputs:
        raise InputError("predict needs an input")
    with Registry(plugins).active() as registry:
        model, fitted = _model(method, seed, task or task_of(datasets, registry), registry)
        rules, options = model.task.logic, given_options(model.task, options)
        if out is not None:
            refuse_overwriting(out, [method, *inputs, *options.values()])
        if fitted and (datasets or any(key in options for key in _TRAINING)):
            raise InputError("a saved model is already trained; leave out the training data")
        if fitted and "cell_types" in options:
            memory = model.memory | {"targets": options["cell_types"]}
            model = _with_memory(model, memory)
        training = None if fitted else training_data(model.task, datasets, options, registry)
        provenance = {
            "deconarena": deconarena.__version__,
            "method": model.method.name,
            "settings": {key: str(value) for key, value in model.method.settings.items()},
            "seed": model.seed,
            "citation": model.method.citation,
            "code": _code(model),
            "datasets": list(datasets),
            "files": _checksums([method, *inputs, *options.values()]),
        }

        def answer(input: Any) -> Prediction:
            nonlocal training
            if training is not None:
                context = {**training.context, **rules.describe(input)}
                _fit(model, replace(training, context=context))
                training = None
            return rules.reported(model.predict(input), model.memory)

        path = None if out is None else Path(out)
        prediction = rules.deliver(answer, inputs, path, options, provenance)
    return prediction if full else prediction.values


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
