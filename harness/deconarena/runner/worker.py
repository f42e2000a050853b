"""One job, in a process of its own: build, fit, predict, and store the prediction."""

import base64
import logging
import random
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from deconarena.contract import plugins
from deconarena.contract.model import Model
from deconarena.contract.records import ANY_TASK
from deconarena.contract.registry import Registry
from deconarena.errors import InputError, InvalidPredictionError, UnmetNeedError
from deconarena.formats import store
from deconarena.runner.messages import Outcome, Request
from deconarena.runner.sources import Watch

_LONGEST_MESSAGE = 2_000


def work(request: Request, watch: Watch) -> Outcome:
    """Run the job. Whatever it raises becomes its status, with the traceback in its log."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("deconarena").setLevel(logging.INFO)
    logging.getLogger("deconarena_methods").setLevel(logging.INFO)
    try:
        with Registry(request.plugins).active() as registry:
            outcome, own = _fit_and_predict(request, registry)
        scratch = [tempfile.gettempdir(), request.data, str(Path(request.out).parent)]
        return replace(outcome, sources=watch.marks(own, scratch))
    except BaseException as error:
        traceback.print_exc()
        text = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(status_of(error), text[:_LONGEST_MESSAGE])


def _fit_and_predict(request: Request, registry: Registry) -> tuple[Outcome, list[str]]:
    sys.path += [folder for folder in request.import_path if folder not in sys.path]
    task = _record(request, registry, "task", request.task)
    _ = task.logic  # Its types must be known before the data is opened.
    method = _record(request, registry, "method", request.method)
    training, input = store.load(request.data)
    # A method that draws from a global generator is then repeatable too.
    random.seed(request.seed)
    np.random.seed(request.seed)  # noqa: NPY002
    model = Model(method, task, request.settings, request.seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(request.seed)
    _, fit_seconds = _timed(model.fit, training)
    prediction, predict_seconds = _timed(model.predict, input)
    outcome = Outcome("ok", "", fit_seconds, predict_seconds)
    store.save(prediction, request.out)
    own = [*request.origins.values(), type(model.instance).__module__]
    return replace(outcome, studies=model.studies), own


def _timed(step: Callable[[Any], Any], argument: Any) -> tuple[Any, float]:
    """A step's result and seconds, less the compiling that only a machine's first job does."""
    compiling: list[float] = []
    events = sys.modules.get("numba.core.event")
    started = time.perf_counter()
    with events.install_timer("numba:compile", compiling.append) if events else nullcontext():
        result = step(argument)
    return result, time.perf_counter() - started - sum(compiling)


def _record(request: Request, registry: Registry, kind: str, name: str) -> Any:
    """A record from its own plugin alone: a job does not pay for importing all the others."""
    origin = request.origins[kind]
    if not origin:
        import cloudpickle

        return cloudpickle.loads(base64.b64decode(request.sent[kind]))
    entries = registry.given if origin.endswith(".toml") else plugins.entries(origin)
    for entry in entries:
        record = entry.record
        wanted = record.name == name and isinstance(record, plugins.KINDS[kind])
        if wanted and getattr(record, "task", None) == ANY_TASK:
            return replace(record, task=request.task)
        if wanted and getattr(record, "task", request.task) == request.task:
            return record
    raise InputError(f'{origin} no longer registers the {kind} "{name}"')


def status_of(error: BaseException) -> str:
    """The status of a job that raised `error`."""
    if isinstance(error, UnmetNeedError):
        return "skipped"
    if isinstance(error, InvalidPredictionError):
        return "invalid"
    return "out_of_memory" if isinstance(error, MemoryError) else "error"
