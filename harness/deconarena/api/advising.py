"""`list methods --for FILE`: which methods suit a user's input, and which to start with."""

import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena.api.fitting import given_options, training_data
from deconarena.contract.data import Training
from deconarena.contract.model import build, unmet
from deconarena.contract.records import DEFAULT_TASK, Method, Task, resolve
from deconarena.contract.registry import Registry
from deconarena.errors import InputError

#: Enough to show whether a method can read an input.
TRIAL_SAMPLES = 24
_ORDER = ("default", "yes", "maybe", "no")


def suited(
    sources: Sequence[Any], task: str | None, options: Mapping[str, Any], registry: Registry
) -> pd.DataFrame:
    """Each method of the input's task, with whether it `suits` and `why`.

    `attrs` has the `task`, a summary of the `input`, and the `default` method or None.
    """
    with registry.active():
        claiming = (t.name for t in registry.all("task") if t.logic.recognises(sources[0]))
        found = registry.task(task or next(claiming, DEFAULT_TASK))
        rules, options = found.logic, given_options(found, options)
        input = rules.read_input(sources, options)
        training = training_data(found, (), options, registry)
        training = replace(training, context={**training.context, **rules.describe(input)})
        advice = rules.advice(input, training)
        methods = (m for m in registry.all("method") if m.task == found.name)
        verdicts = {
            method.name: _verdict(method.using({}), found, training, input, advice.trial)
            for method in methods
            if not (method.template or method.control)
        }
    verdicts |= {name: ("no", why) for name, why in advice.against.items() if name in verdicts}
    default = next((n for n in advice.preferred if verdicts.get(n, ("no",))[0] == "yes"), None)
    if default:
        verdicts[default] = "default", advice.preferred[default]
    rows = sorted(verdicts.items(), key=lambda row: (_ORDER.index(row[1][0]), row[0]))
    frame = pd.DataFrame([(name, *row) for name, row in rows], columns=["name", "suits", "why"])
    frame.attrs = {"task": found.name, "input": advice.summary, "default": default}
    return frame


def _verdict(
    method: Method, task: Task, training: Training, input: Any, trial: bool
) -> tuple[str, str]:
    if reason := unmet(method, task, training):
        return "no", reason
    if len(input.samples) < method.min_samples:
        return "no", f"needs at least {method.min_samples} samples"
    if _lacks_a_setting(method):
        return "maybe", method.description
    # What brings its own genes may not find them. What must learn first would take too long to try.
    learns = method.needs or (not method.downloads and (training.references or training.cohorts))
    if trial and not (learns or method.programs):
        some = input.take(np.arange(min(len(input.samples), TRIAL_SAMPLES)))
        try:
            with _quiet():
                build(method.name, task=task.name).fit(training).predict(some)
        except InputError as error:
            return "no", str(error)
    if method.tissues and "tissue" not in training.context:
        return "maybe", f"only for {' or '.join(method.tissues)}: say which with --tissue"
    return "yes", method.description


def _lacks_a_setting(method: Method) -> bool:
    parameters = inspect.signature(resolve(method.build)).parameters.values()
    required = {p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD}
    return bool(required - {"task", "seed", *method.settings})


@contextmanager
def _quiet() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
