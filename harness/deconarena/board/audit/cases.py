"""Each dataset, arranged for the questions that an audit asks of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena.board.audit.subject import Part, Subject
from deconarena.contract.data import Cohort, Split, Training
from deconarena.errors import InputError
from deconarena.expression.bulk import Bulk
from deconarena.runner.splits import Splitter


@dataclass(frozen=True, eq=False)
class Case:
    """One dataset.

    Attributes:
        splits: its folds, or its own test splits, under their true sample ids.
        scored: the samples that are scored; with several test splits, those of the first.
        training: what it gives a method to learn from, for predicting another dataset.
        held_out: `splits` as the method sees them, in the parts that are scored together.
        ids: the true id of each sample of `held_out`, in order.
        blind: `scored` as the method sees it.
        folded: whether the splits are cross-validation folds.
    """

    name: str
    study: str
    splits: Sequence[Split]
    scored: Cohort
    training: Training
    held_out: Sequence[Part]
    ids: pd.Index
    blind: Cohort
    folded: bool

    @property
    def same_samples(self) -> Split:
        """The split that flatters: the scored samples are also the ones trained on."""
        pool = self.training.cohorts[1:] if self.folded else ()
        train = replace(self.training, cohorts=[self.scored, *pool])
        return Split("same samples", train, self.scored)

    def trained_on(self, other: "Case") -> Split:
        """This dataset's scored samples, with what the other gives to learn from."""
        theirs = other.training
        if other.folded:  # Its pool may hold this dataset's study, which our own pool leaves out.
            train = replace(self.training, cohorts=theirs.cohorts[:1])
        else:
            train = replace(self.training, cohorts=theirs.cohorts, references=theirs.references)
        return Split(other.name, train, self.blind)


def case_of(name: str, splitter: Splitter, subject: Subject) -> Case:
    """The dataset `name`, split by `splitter`, whose protocol is cross-validation."""
    source = splitter.loader.load(name)
    recipes = splitter.recipes(name, subject.seed)
    splits = [recipe.make() for recipe in recipes if recipe.role == "test"]
    if not splits:
        raise InputError(f'"{name}" has no test split, and an audit does not spend a holdout')
    parts: dict[str, list[Split]] = {}
    rng, ids = np.random.default_rng(subject.seed), []
    for number, split in enumerate(splits):
        test, hidden = _blinded(split.test, rng, f"s{number}-")
        ids += hidden.tolist()
        ready = with_inputs(replace(split, test=test), _in_unit(subject))
        parts.setdefault(split.part, []).append(ready)
    scored, training = splits[0].test, splits[0].train
    if source.cohort is not None:
        truth = subject.task.logic.measured(source.cohort.truth, training.targets)
        scored = replace(source.cohort, truth=truth)
        training = replace(training, cohorts=[source.cohort, *training.cohorts[1:]])
    seen = [*parts.values()], pd.Index(ids), _blinded(scored, rng, "s")[0]
    return Case(
        source.name, source.study, splits, scored, training, *seen, source.cohort is not None
    )


def _blinded(cohort: Cohort, rng: np.random.Generator, prefix: str) -> tuple[Cohort, pd.Index]:
    """The cohort in random order under new ids, as a job sees it, and the ids that those hide."""
    cohort = cohort.take(rng.permutation(len(cohort.input.samples)))
    input = cohort.input.renamed([f"{prefix}{n}" for n in range(len(cohort.input.samples))])
    values, notes = cohort.truth.values, cohort.truth.annotations
    notes = None if notes is None else notes.set_axis(input.samples)
    truth = replace(cohort.truth, values=values.set_axis(input.samples), annotations=notes)
    return replace(cohort, input=input, truth=truth), values.index


def with_inputs(split: Split, change: Callable[[Any], Any]) -> Split:
    """The split with `change` applied to the input of every cohort on both sides."""

    def changed(cohort: Cohort) -> Cohort:
        return replace(cohort, input=change(cohort.input))

    train = replace(split.train, cohorts=[changed(cohort) for cohort in split.train.cohorts])
    return replace(split, train=train, test=changed(split.test))


def _in_unit(subject: Subject) -> Callable[[Any], Any]:
    """Converts once what each of a thousand fits would convert again.

    Ids are mapped before units are converted, so input that may need mapping is left alone.
    """
    method = subject.record

    def convert(input: Any) -> Any:
        ready = isinstance(input, Bulk) and method.gene_ids in ("any", input.gene_kind)
        return input.to(method.unit) if ready else input

    return convert
