"""The folders of a contest: the kit, the sealed folder and, once it is closed, the results."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.contest.terms import Terms, read_record, write_record
from deconarena.contract.conformity import well_formed
from deconarena.contract.data import Cohort, Prediction, Training, Truth
from deconarena.contract.records import Method, Metric, Task
from deconarena.contract.registry import Registry
from deconarena.errors import InputError, InvalidPredictionError, some
from deconarena.formats import store

KIT, SEALED, FINAL = "kit", "sealed", "final"
TERMS, TRAINING = "contest.json", "training"
_ORGANISER = "organiser.json"
#: A larger value could overflow a metric, and only on the side that its sample is on.
_LARGEST_VALUE = 1e15

#: An entry's values, samples x targets, for each input.
Values = dict[str, pd.DataFrame]


class Venue:
    """What the kit and the sealed folder both hold: the terms, and the data that code is run on."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def terms(self) -> Terms:
        """The contest's terms."""
        try:
            return Terms(**read_record(self.path / TERMS))
        except TypeError as error:
            raise InputError(f"{self.path / TERMS}: a key is missing or unknown") from error

    @cached_property
    def task(self) -> Task:
        """The contest's task, with its types made known to the store."""
        task = Registry().task(self.terms.task)
        _ = task.logic
        return task

    @cached_property
    def metric(self) -> Metric:
        """The metric that ranks."""
        metric: Metric = Registry().entry("metric", self.terms.metric, self.terms.task).record
        return metric

    @property
    def secrets(self) -> list[Path]:
        """What code must not see, where it is at hand: the sealed folder, then the data's own."""
        sealed = self.path.resolve().with_name(SEALED)
        return Sealed(sealed).secrets if os.access(sealed / _ORGANISER, os.R_OK) else []

    def data(self, name: str) -> Path:
        """The stored training data, or an input."""
        return self.path / "exact" / f"{name}.safetensors"

    def furnish(self, terms: Terms, training: Training, inputs: Mapping[str, Cohort]) -> None:
        """Write the terms and the data. The inputs' truth is left out, but for its labels."""
        write_record(self.path / TERMS, vars(terms), indent=2)
        store.save(training, self.data(TRAINING))
        labels = {}
        for name, cohort in inputs.items():
            store.save((cohort.input, cohort.truth.values.columns), self.data(name))
            labels[name] = cohort.input.samples, cohort.truth.values.columns
        memory = self.task.logic.present_training(self._any_method, training)[1]
        store.save((labels, memory), self.data("form"))

    def labels(self, name: str) -> tuple[pd.Index, pd.Index]:
        """The samples and targets that an answer for the input `name` must have."""
        samples, targets = self._form[0][name]
        return samples, targets

    def checked(self, name: str, answer: Prediction) -> pd.DataFrame:
        """An answer's values for one input. Whether it passes depends on nothing sealed."""
        samples, targets = self.labels(name)
        answer = well_formed(answer, samples)
        values = self.task.logic.conform(self._any_method, answer, self._form[1]).values
        values = complete(values, targets)
        if (values.abs() > _LARGEST_VALUE).any(axis=None):
            raise InvalidPredictionError(f"the prediction has values beyond {_LARGEST_VALUE:g}")
        return values

    @cached_property
    def _form(self) -> Any:
        _ = self.task
        return store.load(self.data("form"))

    @property
    def _any_method(self) -> Method:
        return Method("entry", self.terms.task, "", gene_ids="any")


class Sealed(Venue):
    """The organiser's folder, with the truth and every entry."""

    @property
    def secrets(self) -> list[Path]:
        return [self.path.resolve(), *map(Path, read_record(self.path / _ORGANISER)["sources"])]

    @property
    def final(self) -> Path:
        """Where `close` writes the results."""
        return self.path.parent / FINAL

    @property
    def closed(self) -> Path:
        """The record that exists from the moment at which `close` begins."""
        return self.path / "closed.json"

    def seal(
        self,
        sides: Mapping[str, Mapping[str, Cohort]],
        controls: Mapping[str, Values],
        dataset: str,
        sources: Iterable[Path],
    ) -> None:
        """Write each side's truth, the controls' values, and where the data came from."""
        for side, parts in sides.items():
            truth = {name: cohort.truth for name, cohort in parts.items()}
            store.save(truth, self.path / f"{side}.safetensors")
        store.save(dict(controls), self.path / "controls.safetensors")
        record = {"dataset": dataset, "sources": sorted(set(map(str, sources)))}
        write_record(self.path / _ORGANISER, record)

    def truth(self, side: str) -> dict[str, Truth]:
        """The truth of the test or the holdout, for each input that has such samples."""
        return dict(store.load(self.path / f"{side}.safetensors"))

    def controls(self) -> dict[str, Values]:
        """The values of each of the task's controls."""
        return dict(store.load(self.path / "controls.safetensors"))


def complete(values: pd.DataFrame, targets: pd.Index) -> pd.DataFrame:
    """The columns `targets`, every one of which an entry must predict."""
    if len(absent := targets.difference(values.columns, sort=False)):
        raise InvalidPredictionError(
            f"the prediction lacks {some(absent)}; an entry must predict all {len(targets):,}"
        )
    return values[targets]


def open_kit(path: str | os.PathLike[str]) -> Venue:
    """A kit, given its own folder or the contest's."""
    for folder in (Path(path, KIT), Path(path)):
        if (folder / TERMS).is_file():
            return Venue(folder)
    raise InputError(f"{path}: not a contest's kit, which has a {TERMS}")


def open_sealed(path: str | os.PathLike[str]) -> Sealed:
    """The sealed folder of the contest in `path`."""
    if not Path(path, SEALED, TERMS).is_file():
        raise InputError(
            f"{path}: has no {SEALED}/{TERMS}. Give the folder that `contest create` wrote; an "
            "entrant, who has only the kit, can `contest validate` an entry"
        )
    return Sealed(Path(path, SEALED))
