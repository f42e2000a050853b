"""The score that a method gets when the truth is dealt out to the samples at random."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.board.audit.cases import Case
from deconarena.board.audit.subject import Subject
from deconarena.contract.data import Floats, Positions, Prediction, Split, Truth
from deconarena.contract.measures import Paired

#: With 199 draws the smallest p-value is 0.005, and 0.05 is one of the possible ones.
DRAWS = 199
#: No null distribution is cut short before it has this many draws.
FEWEST_DRAWS = 39
#: What one null distribution of one dataset may cost unless its size is asked for.
BUDGET_SECONDS = 120
FOLD_BY_FOLD = "fold by fold"
#: A method whose predictions are the same after this many shuffles does not read the truth.
_PROBES = 8
#: Once this many shuffles do as well, p is over 0.1 whatever follows (Besag and Clifford 1991).
_ENOUGH = 20


@dataclass(frozen=True, eq=False)
class Null:
    """Scores under a null hypothesis, the p-value of the real one, and how they were made."""

    scores: Floats
    p: float
    how: str = ""


class Shuffler:
    """Permutes whole donors, so that one donor's samples stay as alike as they were.

    Donors change places only with others of as many samples, and of the same block.
    """

    def __init__(self, truth: Truth, blocks: NDArray[Any] | None = None) -> None:
        members = pd.Series(truth.donors).groupby(truth.donors).indices.values()
        classes: dict[tuple[Any, int], list[Positions]] = {}
        for rows in members:
            classes.setdefault((0 if blocks is None else blocks[rows[0]], len(rows)), []).append(
                rows
            )
        self.classes = [np.array(donors) for donors in classes.values()]
        self.samples = len(truth.donors)

    def orders(self, count: int, seed: int) -> Iterator[Positions]:
        """For each shuffle, the sample whose truth each sample gets."""
        rng = np.random.default_rng([seed, self.samples])
        for _ in range(count):
            order = np.empty(self.samples, np.intp)
            for donors in self.classes:
                order[donors] = rng.permutation(donors)
            yield order

    @property
    def log_orders(self) -> float:
        """The natural log of the number of different shuffles."""
        return sum(math.lgamma(len(donors) + 1) for donors in self.classes)


def fixed_null(
    subject: Subject, pairs: Sequence[Paired], count: int, blocks: NDArray[Any] | None = None
) -> Null:
    """The null for predictions that owe nothing to the scored truth, which needs no refitting.

    Pairs with the same samples, such as one cohort predicted from several, are shuffled alike.
    """
    orders = [Shuffler(paired.source, blocks).orders(count, subject.seed) for paired in pairs]

    def score(draw: Sequence[Positions]) -> float:
        shuffled = zip(pairs, draw, strict=True)
        return subject.score([replace(p, truth=p.truth[order], memo={}) for p, order in shuffled])

    scores = np.array([score(draw) for draw in zip(*orders, strict=True)])
    return Null(scores, subject.p_value(subject.score(pairs), scores), "predictions fixed")


def folds_null(
    subject: Subject, case: Case, predictions: Sequence[Prediction], count: int | None
) -> Null:
    """The null for cross-validation, where each fold's truth shapes the other folds' predictions.

    Shuffling against fixed predictions would then give too small a p-value, so the method is
    refitted on every shuffle. `count` None lets a slow method take a weaker test that is as safe.
    """
    (folds,) = case.held_out
    paired = subject.paired(folds, predictions)
    truth, blocks = paired.source, blocks_of(subject, case)
    whole = Prediction.joined(predictions).values
    learned = case.training.cohorts[0].truth.values.loc[case.ids]
    rows = [case.ids.get_indexer(fold.train.cohorts[0].input.samples) for fold in folds]

    scores: list[float] = []
    real, as_good = subject.score([paired]), 0
    uses_truth, started = False, time.perf_counter()
    for order in Shuffler(truth, blocks).orders(count or DRAWS, subject.seed):
        shuffled = [
            _relabelled(fold, learned.iloc[order[own]])
            for fold, own in zip(folds, rows, strict=True)
        ]
        prediction = Prediction.joined(subject.predicted(shuffled))
        scores.append(
            subject.score([subject.pair(_revalued(truth, truth.values.iloc[order]), prediction)])
        )
        uses_truth = uses_truth or not prediction.values.equals(whole)
        seconds = time.perf_counter() - started
        if not uses_truth and (len(scores) == _PROBES or seconds > BUDGET_SECONDS / _PROBES):
            return fixed_null(subject, [paired], count or DRAWS, blocks)
        if uses_truth and count is None and len(scores) == 1 and seconds * DRAWS > BUDGET_SECONDS:
            # One fold's predictions owe nothing to its own truth, so each fold's test is exact.
            pairs = [subject.paired([f], [p]) for f, p in zip(folds, predictions, strict=True)]
            smallest = min(fixed_null(subject, [pair], DRAWS * len(folds)).p for pair in pairs)
            null = fixed_null(subject, [paired], DRAWS, blocks)
            return Null(null.scores, min(1, smallest * len(folds)), FOLD_BY_FOLD)
        as_good += not subject.beats(real, scores[-1])
        if count is None and as_good >= _ENOUGH and len(scores) >= FEWEST_DRAWS:
            break
    return Null(np.array(scores), subject.p_value(real, np.array(scores)), "refitted")


def blocks_of(subject: Subject, case: Case) -> NDArray[Any] | None:
    """The fold of each held-out sample, if folds are balanced on the truth: shuffles keep that."""
    if not case.folded or subject.task.logic.strata(case.scored.truth) is None:
        return None
    sizes = [len(fold.test.input.samples) for fold in case.held_out[0]]
    return np.repeat(np.arange(len(sizes)), sizes)


def _relabelled(fold: Split, values: pd.DataFrame) -> Split:
    own, *pool = fold.train.cohorts
    own = replace(own, truth=_revalued(own.truth, values))
    return replace(fold, train=replace(fold.train, cohorts=[own, *pool]))


def _revalued(truth: Truth, values: pd.DataFrame) -> Truth:
    return replace(truth, values=values.set_axis(truth.values.index))
