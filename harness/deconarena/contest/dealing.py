"""From a dataset to what a contest asks: training data, and inputs with their hidden truth."""

import inspect
import logging
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from deconarena.contest.disguise import Disguise
from deconarena.contract.data import Cohort, Positions, Split, Training
from deconarena.contract.records import Suite, Task, resolve
from deconarena.contract.registry import Registry
from deconarena.contract.settings import parse
from deconarena.errors import InputError, some
from deconarena.formats import store
from deconarena.runner.folds import grouped_folds
from deconarena.runner.leaks import refuse_leaks
from deconarena.runner.loading import Loader
from deconarena.runner.splits import Splitter, without_donors

log = logging.getLogger(__name__)

TEST, HOLDOUT = "test", "holdout"
#: Far past any search, and within the 31 digits that a setting may have.
_SEED_BITS = 96
#: Donors are dealt into this many folds, so shares are met to the nearest tenth.
_FOLDS = 10
#: The share of a cohort that entrants train on, when the dataset has no other labelled samples.
_TRAIN_SHARE = 0.4
#: With one donor, a score has no standard error.
_FEWEST_DONORS = 2


@dataclass(frozen=True, eq=False)
class Dealt:
    """A contest's data, all under opaque names.

    Attributes:
        public: the inputs of the kit, by name. In an open contest they hold the holdout too.
        hidden: those of a code-only contest's holdout.
        sides: for `test` and `holdout`, each input's samples of that side.
    """

    training: Training
    public: dict[str, Cohort]
    hidden: dict[str, Cohort]
    sides: dict[str, dict[str, Cohort]]


def secretly_seeded(name: str, registry: Registry, practice: bool) -> str:
    """A simulated dataset's name with a secret seed. One whose truth is not secret is refused."""
    spec = parse(name)
    entry = registry.entry("dataset", spec.name)
    record = entry.record
    if record.simulated:
        if "seed" in inspect.signature(resolve(record.load)).parameters.keys() - spec.choices:
            seed = (str(secrets.randbits(_SEED_BITS)),)
            return str(replace(spec, choices={**spec.choices, "seed": seed}))
        why = "is simulated from a seed that the contest did not draw"
    elif record.downloads or entry not in registry.given:
        why = "is public"
    else:
        return name
    if not practice:
        raise InputError(
            f'"{name}" {why}, so entrants could get its truth. Use your own data or a simulated '
            "dataset without a seed, or declare a practice round with --practice"
        )
    return name


def deal(
    name: str, registry: Registry, train_share: float | None, holdout_share: float, code_only: bool
) -> Dealt:
    """Split a dataset by donor, where it has no training side or holdout of its own."""
    random = np.random.default_rng(secrets.randbits(128))
    loader, shown = Loader(registry), parse(name).name
    task = registry.task(loader.record(name).task)
    lender = registry.suite_with(name)
    splitter = Splitter(Suite(shown, pool=lender.pool if lender else ()), loader)
    splits = _sharing_training([recipe.make() for recipe in splitter.recipes(name, 0)], shown)
    training = splits[0].train
    cohorts = [split.test for split in splits]
    if train_share is None:
        train_share = 0 if training.cohorts else _TRAIN_SHARE
    if train_share:
        given = _drawn(task, cohorts[0], train_share, random)
        cohorts[0], own = (cohorts[0].take(np.flatnonzero(side)) for side in (~given, given))
        references = [without_donors(cells, cohorts[0]) for cells in training.references]
        kept = [cells for cells in references if cells is not None]
        training = replace(training, cohorts=[own, *training.cohorts], references=kept)
    for split, cohort in zip(splits, cohorts, strict=True):
        refuse_leaks(shown, Split(split.name, training, cohort), task.logic)
    if any(split.role == HOLDOUT for split in splits):
        held = [
            np.full(len(cohort.input.samples), split.role == HOLDOUT)
            for split, cohort in zip(splits, cohorts, strict=True)
        ]
    else:
        held = _drawn_together(task, cohorts, holdout_share, random)
    targets = dict.fromkeys(target for cohort in cohorts for target in cohort.truth.values)
    training = replace(training, targets=list(targets))
    dealt = _disguised(training, list(zip(cohorts, held, strict=True)), task, random, code_only)
    for side, parts in dealt.sides.items():
        fewest = min((len(set(part.truth.donors)) for part in parts.values()), default=0)
        if fewest < _FEWEST_DONORS:
            unit = loader.record(name).resampled
            raise InputError(
                f'"{shown}" leaves {fewest} {unit} for the {side}, and a score needs at least '
                f"{_FEWEST_DONORS}. Give more data, or change --train-share or --holdout-share"
            )
    return dealt


def _sharing_training(splits: Sequence[Split], name: str) -> list[Split]:
    """The first test split, and the others that may train on all that it trains on."""
    scored = [split for side in (TEST, HOLDOUT) for split in splits if split.role == side]
    if not scored or scored[0].role != TEST:
        raise InputError(f'"{name}" has no test split for the live board')
    memo: store.Memo = {}

    def parts(split: Split) -> set[str]:
        own = (*split.train.cohorts, *split.train.references)
        return {store.fingerprint(part, memo).exact for part in own}

    kept = [split for split in scored if parts(scored[0]) <= parts(split)]
    if left := [split.name for split in scored if split not in kept]:
        log.warning("Left out, since they have other training data: the splits %s", some(left))
    return kept


def _drawn(task: Task, cohort: Cohort, share: float, random: Generator) -> Any:
    """A mask of about `share` of the samples: whole donors, balanced as the task asks."""
    truth = cohort.truth
    seed = int.from_bytes(random.bytes(16))
    folds = grouped_folds(truth.donors, _FOLDS, seed, task.logic.strata(truth))
    count = folds.max() + 1
    wanted = max(1, min(round(share * count), count - 1))
    return np.isin(folds, random.permutation(count)[:wanted])


def _drawn_together(
    task: Task, cohorts: Sequence[Cohort], share: float, random: Generator
) -> list[Any]:
    """`_drawn` for each cohort. A donor who is in several of one study stays on one side."""
    sides: dict[tuple[str, str], bool] = {}
    masks = []
    for cohort in cohorts:
        drawn = zip(cohort.truth.donors, _drawn(task, cohort, share, random), strict=True)
        masks.append(np.array([sides.setdefault((cohort.study, d), held) for d, held in drawn]))
    return masks


def _disguised(
    training: Training,
    cohorts: Sequence[tuple[Cohort, Any]],
    task: Task,
    random: Generator,
    code_only: bool,
) -> Dealt:
    disguise = Disguise(task.logic, random)
    dealt = Dealt(disguise.training(training), {}, {}, {TEST: {}, HOLDOUT: {}})

    def pieces(held: Any) -> Iterator[Positions]:
        masks = (~held, held) if code_only else (np.ones_like(held),)
        return (random.permutation(np.flatnonzero(mask)) for mask in masks if mask.any())

    for at in random.permutation(len(cohorts)):
        cohort, held = cohorts[at]
        for order in pieces(held):
            sealed = code_only and held[order[0]]
            inputs = dealt.hidden if sealed else dealt.public
            name = f"{'hidden' if sealed else 'set'}{len(inputs) + 1}"
            inputs[name] = piece = disguise.cohort(cohort.take(order), name)
            for side, mask in ((TEST, ~held[order]), (HOLDOUT, held[order])):
                if mask.any():
                    dealt.sides[side][name] = piece.take(np.flatnonzero(mask))
    return dealt
