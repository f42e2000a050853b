"""Taking every name off a contest's data. Ids can tell a sample's truth, and a study its seed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Training, Truth
from deconarena.contract.rules import TaskRules


class Disguise:
    """Gives opaque names. One study, or one donor of a study, gets the same name everywhere."""

    def __init__(self, rules: TaskRules, random: Generator) -> None:
        self.rules, self.random = rules, random
        self._studies: dict[str, str] = {}
        self._donors: dict[tuple[str, str], str] = defaultdict(lambda: f"d{random.bytes(6).hex()}")

    def cohort(self, cohort: Cohort, name: str) -> Cohort:
        """The cohort, which the caller has shuffled, under opaque ids."""
        input = cohort.input.renamed(self.rules.exchange().ids(len(cohort.input.samples)))
        truth, notes = cohort.truth, cohort.truth.annotations
        hidden = Truth(
            truth.values.set_axis(input.samples),
            self._people(cohort.study, truth.donors),
            None if notes is None else notes.set_axis(input.samples),
            truth.context,
        )
        return Cohort(input, hidden, name, self._study(cohort.study))

    def training(self, training: Training) -> Training:
        """The training data shuffled and renamed, and without the scorer's annotations."""
        cohorts = []
        for number, cohort in enumerate(training.cohorts, 1):
            shuffled = cohort.take(self.random.permutation(len(cohort.input.samples)))
            plain = replace(shuffled, truth=replace(shuffled.truth, annotations=None))
            cohorts.append(self.cohort(plain, f"train{number}"))
        references = [
            self._reference(reference, f"reference{number}")
            for number, reference in enumerate(training.references, 1)
        ]
        context = {**training.context, "study": self._study(training.context["study"])}
        return Training(cohorts, references, training.targets, context)

    def _reference(self, reference: Any, name: str) -> Any:
        changes: dict[str, Any] = {"name": name, "study": self._study(reference.study)}
        if getattr(reference, "donors", None) is not None:
            changes["donors"] = self._people(reference.study, reference.donors)
        if hasattr(reference, "cells"):
            changes["cells"] = None
        return replace(reference, **changes)

    def _study(self, study: str) -> str:
        return self._studies.setdefault(study, f"study{len(self._studies) + 1}")

    def _people(self, study: str, donors: Iterable[Any]) -> NDArray[Any]:
        return np.array([self._donors[study, str(donor)] for donor in donors])
