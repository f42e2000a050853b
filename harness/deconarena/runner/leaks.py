"""Refusing a split that has a sample or donor on both sides."""

from collections.abc import Iterable
from typing import Any

from deconarena.contract.data import Split
from deconarena.contract.rules import TaskRules
from deconarena.errors import InputError, some
from deconarena.runner.loading import Loaded


def refuse_leaks(dataset: str, split: Split, rules: TaskRules) -> None:
    """Raise InputError if training holds a test sample, by id or content, or a test donor.

    Ids are compared within a study only: two studies may each have an `S1`.
    """
    test, place = split.test, f'{dataset}, split "{split.name}"'
    for cohort in split.train.cohorts:
        if cohort.study == test.study:
            _refuse(place, "samples", cohort.name, cohort.input.samples, test.input.samples)
            _refuse(place, "donors", cohort.name, cohort.truth.donors, test.truth.donors)
        if twins := rules.same_samples(cohort.input, test.input):
            pairs = some(f"{scored} is {seen}" for seen, scored in twins)
            raise InputError(
                f"{place}: {cohort.name} is trained on, and holds scored samples under other "
                f"names ({pairs}). Remove them from one side, or give both datasets one study"
            )
    for reference in split.train.references:
        donors = getattr(reference, "donors", None)
        if donors is not None and reference.study == test.study:
            _refuse(place, "donors", reference.name, donors, test.truth.donors)


def refuse_shared_donors(trained: Loaded, scored: Loaded) -> None:
    """Raise InputError if two cohorts, which are not declared as two studies, name one donor."""
    if trained.cohort is None or scored.cohort is None:
        return
    first, second = trained.cohort.truth, scored.cohort.truth
    named = all(
        (truth.donors != truth.values.index.to_numpy(str)).any() for truth in (first, second)
    )
    if named and (shared := sorted(set(first.donors) & set(second.donors))):
        raise InputError(
            f"{trained.name} and {scored.name} both have the donors {some(shared)}. Give the two "
            "datasets one study if these are the same people, and different studies if not"
        )


def _refuse(place: str, what: str, source: str, seen: Iterable[Any], scored: Iterable[Any]) -> None:
    if shared := sorted(set(map(str, seen)) & set(map(str, scored))):
        raise InputError(
            f"{place}: the {what} {some(shared)} are both scored and trained on (in {source}), "
            "which would flatter every method. Keep each on one side"
        )
