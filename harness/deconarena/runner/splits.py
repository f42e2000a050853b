"""The protocols: how a suite's datasets become splits."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from deconarena.contract.data import Cohort, Split, Training
from deconarena.contract.records import PROTOCOLS, Suite, Task
from deconarena.errors import InputError, some, unknown_name
from deconarena.runner.folds import grouped_folds
from deconarena.runner.leaks import refuse_shared_donors
from deconarena.runner.loading import Loaded, Loader

#: Folds made inside a training side that has no other study to leave out.
INNER_FOLDS = 3
#: Stands between the two names of a dataset under the pairwise protocol.
THEN = " > "


@dataclass(frozen=True)
class Recipe:
    """A split of the dataset shown as `dataset`. It is made when needed, since folds are copies."""

    dataset: str
    source: Loaded
    task: Task
    make: Callable[[], Split]
    role: str = "test"


def stable_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone."""
    entropy = [zlib.crc32(str(part).encode()) for part in parts]
    return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)


class Splitter:
    """Makes the splits of a suite. `reference`, if given, reads one that replaces the pool's."""

    def __init__(
        self, suite: Suite, loader: Loader, reference: Callable[[Task], Any] | None = None
    ) -> None:
        if suite.protocol not in PROTOCOLS:
            raise unknown_name("protocol", suite.protocol, PROTOCOLS)
        if suite.folds < 2:
            raise InputError(f"{suite.name}: folds must be at least 2, not {suite.folds}")
        self.suite, self.loader, self.reference = suite, loader, reference

    def recipes(self, name: str, seed: int) -> list[Recipe]:
        """The splits that the dataset `name` is scored on, and validation splits of its own."""
        if self.loader.record(name).reference:
            raise InputError(f'"{name}" is a reference to train on; it has no truth to score')
        source = self.loader.load(name)
        task = self.loader.registry.task(source.record.task)

        def recipe(
            make: Callable[[], Split], dataset: str = source.name, role: str = "test"
        ) -> Recipe:
            return Recipe(dataset, source, task, lambda: self._completed(task, make()), role)

        if (cohort := source.cohort) is None:
            return [recipe(partial(self._ready, task, s), role=s.role) for s in source.splits]
        pool = self._pool(source, task)
        if self.suite.protocol == "transfer":
            return [recipe(partial(Split, "whole", pool, cohort))]
        if self.suite.protocol == "cv":
            folds = _folds(task, cohort, pool, self.suite.folds, stable_seed(cohort.name, seed))
            return list(map(recipe, folds))
        return [
            recipe(
                partial(Split, "whole", replace(pool, cohorts=[other.cohort]), cohort),
                f"{other.name}{THEN}{source.name}",
            )
            for other in self._others(source, self.suite.datasets)
            if other.cohort is not None
        ]

    def validation(self, recipe: Recipe, own: Sequence[Recipe], seed: int) -> list[Recipe]:
        """Splits inside the training side of `recipe`: its dataset's `own`, or else new ones."""
        outer = recipe.make()
        if own:
            return [r for r in own if r.make().serves in ("", outer.name)]
        name = outer.name

        def inner(number: int) -> Split:
            split = list(_inner(recipe.task, recipe.make(), seed))[number]()
            return self._completed(recipe.task, _as_validation(split, name), outer_targets)

        outer_targets = outer.train.targets
        count = len(list(_inner(recipe.task, outer, seed)))
        return [replace(recipe, make=partial(inner, n), role="validation") for n in range(count)]

    def _others(self, source: Loaded, names: Sequence[str]) -> Iterator[Loaded]:
        """Those of `names` that `source` may train on: its task, and not its study."""
        for name in dict.fromkeys(names):
            record = self.loader.record(name)
            if record.task == source.record.task and (record.study or record.name) != source.study:
                other = self.loader.load(name)
                if not (record.study and source.record.study):
                    refuse_shared_donors(other, source)
                yield other

    def _pool(self, source: Loaded, task: Task) -> Training:
        own = [self.loader.load(name) for name in source.record.pool]
        references = [item.reference for item in own if item.record.reference]
        if self.reference is not None:
            references = [self.reference(task)]
        names = [n for n in self.suite.pool if not (references and self.loader.record(n).reference)]
        pooled = list(self._others(source, [n for n in names if n not in source.record.pool]))
        references += [item.reference for item in pooled if item.record.reference]
        cohorts = [item.cohort for item in [*own, *pooled] if item.cohort is not None]
        return Training(cohorts, references)

    def _ready(self, task: Task, split: Split) -> Split:
        if self.reference is None or split.train.references:
            return split
        return replace(split, train=replace(split.train, references=[self.reference(task)]))

    def _completed(self, task: Task, split: Split, targets: Sequence[str] = ()) -> Split:
        """The split with only the suite's targets, and with what `fit` may know of its test."""
        test, rules = split.test, task.logic
        if wanted := targets or self.suite.targets:
            test = replace(test, truth=rules.measured(test.truth, wanted))
            if test.truth.values.columns.empty:
                raise InputError(f"{test.name} measures none of {some(wanted)}")
        context = {**split.train.context, **test.truth.context, **rules.describe(test.input)}
        names = split.train.targets or test.truth.values.columns.tolist()
        train = replace(split.train, targets=names, context=context | {"study": test.study})
        return replace(split, train=train, test=test)


def _folds(
    task: Task, cohort: Cohort, pool: Training, count: int, seed: int
) -> list[Callable[[], Split]]:
    folds = grouped_folds(cohort.truth.donors, count, seed, task.logic.strata(cohort.truth))
    if not folds.any():
        raise InputError(f"{cohort.name}: cross-validation needs at least two donors")

    def make(fold: int) -> Split:
        rest, held = (cohort.take(np.flatnonzero(side)) for side in (folds != fold, folds == fold))
        references = [without_donors(reference, held) for reference in pool.references]
        train = Training([rest, *pool.cohorts], [r for r in references if r is not None])
        return Split(f"fold{fold + 1}", train, held)

    return [partial(make, fold) for fold in range(folds.max() + 1)]


def without_donors(reference: Any, held: Cohort) -> Any:
    """A reference less the cells of its own study's held-out donors; None if that is all of it."""
    if getattr(reference, "donors", None) is None or reference.study != held.study:
        return reference
    kept = np.flatnonzero(~np.isin(reference.donors.astype(str), held.truth.donors))
    return reference.take(kept) if len(kept) else None


def _inner(task: Task, outer: Split, seed: int) -> Iterator[Callable[[], Split]]:
    """Splits of the training side that ask the same question as `outer` does of its test side."""
    cohorts, targets = outer.train.cohorts, outer.train.targets
    usable = [c for c in cohorts if task.logic.measured(c.truth, targets).values.shape[1]]
    whole = [
        c for c in usable if task.logic.measured(c.truth, targets).values.shape[1] == len(targets)
    ]
    usable = whole or usable
    usable = [c for c in usable if c.study == outer.test.study] or usable
    base = Training(references=outer.train.references)
    if len(cohorts) > 1 and usable and (len(usable) > 1 or usable[0].study != outer.test.study):
        for cohort in usable:
            # The scored study's other cohorts may train; those of a left-out study may not.
            own = cohort.study == outer.test.study
            rest = [c for c in cohorts if c is not cohort and (own or c.study != cohort.study)]
            if rest:
                yield partial(Split, cohort.name, replace(base, cohorts=rest), cohort)
                usable = []
    for cohort in usable[:1]:
        if len(set(cohort.truth.donors)) > 1:
            rest = [c for c in cohorts if c.study != cohort.study]
            inner_seed = stable_seed(outer.name, seed)
            yield from _folds(task, cohort, replace(base, cohorts=rest), INNER_FOLDS, inner_seed)


def _as_validation(split: Split, serves: str) -> Split:
    name = f"{serves}/{split.name}"
    return replace(split, name=name, role="validation", part=split.test.name, serves=serves)
