"""Measuring one dataset: on the same samples, held out, from other datasets, and under nulls."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from deconarena.board.audit import leaks
from deconarena.board.audit.cases import Case
from deconarena.board.audit.gene_sets import RandomSets, random_sets
from deconarena.board.audit.shuffles import DRAWS, Null, Shuffler, blocks_of, fixed_null, folds_null
from deconarena.board.audit.subject import Subject
from deconarena.contract.data import Prediction
from deconarena.contract.measures import Paired, mean_of_known
from deconarena.errors import InputError, UnmetNeedError
from deconarena.tasks.statistics import donor_weights, interval

log = logging.getLogger(__name__)

#: With fewer different shuffles than this, no p-value can be clearly under 0.05.
_FEWEST_ORDERS = 40
#: A metric is given about this many draws x samples x targets at once, which bounds memory.
_CELLS = 8_000_000


@dataclass(frozen=True, eq=False)
class Transfer:
    """One dataset as predicted from the others.

    Attributes:
        cells: the score for each dataset trained on.
        score: the mean over those that share no study or sample with it.
    """

    cells: dict[str, float] = field(default_factory=dict)
    score: float = np.nan
    null: Null | None = None
    leaks: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that was measured on one dataset.

    Attributes:
        interval: the 95% interval of `held_out`.
        control: the held-out score of the control that knows only the training mean.
        seen: whether the method's signature or weights came from this dataset's study.
        testable: whether there are enough donors for any result to be significant.
    """

    case: Case
    same_samples: float
    held_out: float
    interval: tuple[float, float]
    control: float
    shuffled: Null
    random: RandomSets | None
    transfer: Transfer
    leaks: Sequence[str]
    seen: bool
    testable: bool


def examine(
    subject: Subject,
    control: Subject | None,
    case: Case,
    others: Sequence[Case],
    shuffles: int | None,
    sets: int | None,
) -> Evidence:
    """Everything that the audit asks of `case`."""
    model = subject.fitted(case.same_samples.train)
    same = subject.score([subject.pair(case.scored.truth, model.predict(case.scored.input))])
    sources = [*model.studies, *(model.trained_on if subject.saved else ())]
    with _quietly():
        predictions = _held_out(subject, case)
        pairs = [subject.paired(*both) for both in zip(case.held_out, predictions, strict=True)]
        if np.isnan(held_out := subject.score(pairs)):
            raise InputError(f"{case.name}: {subject.metric.name} is undefined on these samples")
        if case.folded:
            shuffled = folds_null(subject, case, predictions[0], shuffles)
        else:
            shuffled = fixed_null(subject, pairs, shuffles or DRAWS)
        random = random_sets(subject, model, case, held_out, sets)
        baseline = _control_score(control, case)
    transfer = _transfer(subject, case, others, shuffles or DRAWS)
    found = [leaks.shared_samples(subject, case), leaks.picked_genes(subject, model, case)]
    found.append(leaks.copied_truth(pairs))
    orders = Shuffler(pairs[0].source, blocks_of(subject, case)).log_orders
    return Evidence(
        case,
        same,
        held_out,
        _interval(subject, pairs, case.study),
        baseline,
        shuffled,
        random,
        transfer,
        [*filter(None, found), *transfer.leaks],
        seen=case.study in sources,
        testable=orders >= np.log(_FEWEST_ORDERS),
    )


def _held_out(subject: Subject, case: Case) -> list[list[Prediction]]:
    try:
        return [subject.predicted(part) for part in case.held_out]
    except LookupError as error:
        subject.predicted(case.splits)  # If this fails too, the ids are not the cause.
        raise InputError(
            f"on {case.name}, {subject.method.name} works only when it is told the samples' true "
            f"ids ({error!r}). A method that looks its answers up by id has seen them: a leak"
        ) from error


def _transfer(subject: Subject, case: Case, others: Sequence[Case], shuffles: int) -> Transfer:
    cells, independent, found = {}, [], []
    for other in others:
        try:
            with _quietly():
                paired = subject.paired([case.trained_on(other)])
        except InputError as error:
            log.warning("Trained on %s, no score for %s: %s", other.name, case.name, error)
            continue
        cells[other.name] = subject.score([paired])
        if other.study == case.study:
            continue
        if shared := leaks.shared_between(subject, other, case):
            found.append(shared)
        else:
            independent.append(paired)
    if not independent:
        return Transfer(cells, leaks=found)
    null = fixed_null(subject, independent, shuffles)
    return Transfer(cells, subject.score(independent), null, found)


def _control_score(control: Subject | None, case: Case) -> float:
    try:
        return control.score([control.paired(p) for p in case.held_out]) if control else np.nan
    except UnmetNeedError:
        return np.nan


def _interval(subject: Subject, pairs: Sequence[Paired], study: str) -> tuple[float, float]:
    draws = []
    for paired in pairs:
        weights = donor_weights(paired.source.donors.tolist(), study, subject.task.draws)
        blocks = np.array_split(weights, len(weights) * paired.truth.size // _CELLS + 1)
        measures = [subject.measure(paired, block) for block in blocks if len(block)]
        draws.append(np.concatenate([measure.overall for measure in measures]))
    return interval(mean_of_known(np.array(draws), axis=0))


@contextmanager
def _quietly() -> Iterator[None]:
    """The first fit has said which genes are missing; a thousand more need not."""
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        yield
    finally:
        logging.disable(before)
