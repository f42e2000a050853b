"""A method in use: built with its settings, fitted, asked to predict, saved and loaded."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from deconarena.contract.conformity import well_formed
from deconarena.contract.data import Prediction, Training
from deconarena.contract.records import DEFAULT_TASK, Method, Task, resolve
from deconarena.contract.registry import Registry
from deconarena.contract.settings import call, parse
from deconarena.errors import InputError, UnmetNeedError
from deconarena.formats import store


def build(name: str, *, seed: int = 0, task: str | None = None) -> Model:
    """The method `name[key=value,...]`, ready to fit. This is how one method builds another."""
    spec, registry = parse(name), Registry.current()
    if task is None and any(
        e.record.task == DEFAULT_TASK for e in registry.named("method", spec.name)
    ):
        task = DEFAULT_TASK
    method: Method = registry.entry("method", spec.name, task).record
    return Model(method, registry.task(method.task), spec.settings, seed)


def unmet(method: Method, task: Task, training: Training) -> str | None:
    """Why `method` cannot be fitted on `training` on this machine; None if it can."""
    for program in method.programs:
        if shutil.which(program.name) is None:
            return f"needs the program {program.name}. {program.install}".strip()
    return task.logic.unmet(method, training)


@store.storable
class Model:
    """A method's object, with the task's conversions and checks around it.

    Attributes:
        method: its record, with the settings in force.
        instance: what the record's `build` returned.
    """

    def __init__(self, method: Method, task: Task, settings: dict[str, Any], seed: int) -> None:
        self.method = method.using(settings)
        self.task = task
        self.settings = settings
        self.seed = seed
        self.instance = call(
            resolve(method.build), self.method.settings, method.name, seed=seed, task=task.name
        )
        self.memory: dict[str, Any] = {}
        self.trained_on: list[str] = []

    def fit(self, training: Training) -> Model:
        """Learn from `training`. Raises UnmetNeedError if that lacks what the method needs."""
        if reason := unmet(self.method, self.task, training):
            raise UnmetNeedError(f"{self.method.name} {reason}")
        train, self.memory = (
            self.task.logic.present_training(self.method, training)
            if not self.method.direct
            else (training, {})
        )
        self.instance.fit(train)
        sources = [*training.cohorts, *training.references]
        self.trained_on = sorted({source.study for source in sources if source.study})
        return self

    def predict(self, input: Any) -> Prediction:
        """The checked prediction for an input of the task's type."""
        rules, method = self.task.logic, self.method
        if len(input.samples) < method.min_samples:
            raise UnmetNeedError(
                f"{method.name} needs at least {method.min_samples} samples in one call, "
                f"and has {len(input.samples)}"
            )
        if method.direct:
            return well_formed(self.instance.predict(input), input.samples)
        answer = self.instance.predict(rules.present_input(method, input, self.memory))
        answer = answer if isinstance(answer, Prediction) else Prediction(answer)
        answer = rules.reviewed(replace(answer, values=rules.frame(answer.values, input)), input)
        return rules.conform(method, well_formed(answer, input.samples), self.memory)

    @property
    def studies(self) -> list[str]:
        """The studies behind its signature, gene list or weights, and those of methods it built."""
        inner = (study for model in self._inner() for study in model.studies)
        return sorted({*self.method.studies, *getattr(self.instance, "studies", ()), *inner})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model as arrays and JSON."""
        try:
            store.save(self, path, {"model": self.method.name})
        except TypeError as error:
            raise InputError(
                f"{self.method.name} cannot be saved: {error}. Give it state() and restore(state)"
            ) from error

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model:
        """A saved model. Its method must be registered."""
        if "model" not in store.header(path):
            raise InputError(f"{path}: not a model that `fit` wrote")
        model: Model = store.load(path)
        return model

    def to_stored(self) -> dict[str, Any]:
        """What `save` writes."""
        state = getattr(self.instance, "state", None)
        return {
            "task": self.task.name,
            "method": self.method.name,
            "settings": self.settings,
            "seed": self.seed,
            "trained_on": self.trained_on,
            "memory": self.memory,
            "state": state() if callable(state) else vars(self.instance),
        }

    @classmethod
    def from_stored(cls, get: Callable[[str], Any]) -> Model:
        """The model again. Its task and method are loaded first, for the types that they store."""
        registry = Registry.current()
        task = registry.task(get("task"))
        _ = task.logic
        method = registry.entry("method", get("method"), task.name).record
        model = cls(method, task, get("settings"), get("seed"))
        model.memory, model.trained_on = get("memory"), get("trained_on")
        getattr(model.instance, "restore", vars(model.instance).update)(get("state"))
        return model

    def _inner(self) -> Iterator[Model]:
        for value in getattr(self.instance, "__dict__", {}).values():
            items = value.values() if isinstance(value, dict) else value
            members = items if isinstance(value, dict | list | tuple) else [value]
            yield from (member for member in members if isinstance(member, Model))
