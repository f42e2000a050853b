"""Where a gene-set method stands among random sets of the same size and expression level.

A gene-set method takes a list of genes as its `signature` setting, and once fitted holds that
setting as `signature` and the genes it uses as `gene_set`. If it also has
`predict_sets(train, bulk, sets)`, all random sets are scored in one call.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from deconarena.board.audit.cases import Case, with_inputs
from deconarena.board.audit.shuffles import BUDGET_SECONDS, DRAWS, FEWEST_DRAWS, Null
from deconarena.board.audit.subject import Part, Subject
from deconarena.contract.data import Floats, Positions, Split, Truth
from deconarena.contract.measures import Paired, mean_of_known
from deconarena.contract.model import Model
from deconarena.expression.bulk import Bulk
from deconarena.expression.genes import match_genes

#: Sets drawn for a method that can score them all at once.
_QUICK_DRAWS = 1999
#: A random gene stands in for one of the same 25th of the genes by mean level, as in the control
#: sets of Seurat's AddModuleScore. Bins are made wider where they would hold under 40 genes.
_BINS, _SMALLEST_BIN = 25, 40


@dataclass(frozen=True, eq=False)
class RandomSets:
    """Random sets' scores when held out, and when trained and tested on the same samples."""

    held_out: Null
    same_samples: Floats


def signature_positions(model: Model, input: object) -> tuple[Bulk, Positions] | None:
    """The input as the model sees it and its signature's place there; None without a signature."""
    genes = getattr(model.instance, "gene_set", None)
    if not (isinstance(input, Bulk) and genes is not None and hasattr(model.instance, "signature")):
        return None
    if model.instance.signature is None:
        return None
    bulk = model.task.logic.present_input(model.method, input, model.memory)
    positions = match_genes(genes, bulk.genes)
    return bulk, np.unique(positions[positions >= 0])


def random_sets(
    subject: Subject, model: Model, case: Case, held_out: float, count: int | None
) -> RandomSets | None:
    """None for a method that is not one of gene sets. `model` is any fit of the subject."""
    if subject.saved or count == 0 or not (found := signature_positions(model, case.scored.input)):
        return None
    bulk, own = found
    present = partial(subject.task.logic.present_input, model.method, memory=model.memory)
    parts = [[with_inputs(s, present) for s in p] for p in [[case.same_samples], *case.held_out]]
    cohorts = [c for part in parts for s in part for c in (s.test, *s.train.cohorts)]
    genes = bulk.genes[np.ptp(bulk.values, axis=0) > 0]
    genes = reduce(pd.Index.intersection, (cohort.input.genes for cohort in cohorts), genes)
    own = np.flatnonzero(genes.isin(bulk.genes[own]))
    if not 0 < 2 * len(own) <= len(genes):
        return None  # Sets of most of the genes are all much the same.

    def narrowed(data: Bulk) -> Bulk:
        return data.take_genes(data.genes.get_indexer(genes))

    parts = [[with_inputs(split, narrowed) for split in part] for part in parts]
    level = narrowed(bulk).to("log2").values.mean(axis=0)
    sets = matched_sets(level, own, count or _QUICK_DRAWS, np.random.default_rng(subject.seed))
    scores = _all_at_once(subject, model, parts, sets)
    if scores is None:
        scores = _one_by_one(subject, parts, genes, sets if count else sets[:DRAWS], not count)
    null = mean_of_known(scores[1:], axis=0)
    return RandomSets(Null(null, subject.p_value(held_out, null)), scores[0])


def matched_sets(level: Floats, own: Positions, count: int, rng: np.random.Generator) -> Positions:
    """`count` sets of distinct genes, each with as many from every bin of `level` as `own` has."""
    bins = min(_BINS, max(1, len(level) // _SMALLEST_BIN))
    columns = []
    for members in np.array_split(np.argsort(level, kind="stable"), bins):
        wanted = int(np.isin(members, own).sum())
        chosen = np.empty((wanted, count), np.intp)
        # Floyd's algorithm draws without replacement, here for every set at once.
        for step, last in enumerate(range(len(members) - wanted, len(members))):
            drawn = rng.integers(0, last + 1, count)
            chosen[step] = np.where((chosen[:step] == drawn).any(axis=0), last, drawn)
        columns.append(members[chosen])
    return np.ascontiguousarray(np.vstack(columns).T)


def _all_at_once(
    subject: Subject, model: Model, parts: Sequence[Part], sets: Positions
) -> Floats | None:
    """Parts x sets. Each set's scores stand as one target, so the metric too is one call."""
    if not hasattr(model.instance, "predict_sets") or parts[0][0].test.truth.values.shape[1] != 1:
        return None

    def predicted(split: Split) -> Floats | None:
        train, _ = subject.task.logic.present_training(model.method, split.train)
        values: Floats | None = model.instance.predict_sets(train, split.test.input, sets)
        return values

    scores = []
    for part in parts:
        answers = [values for split in part if (values := predicted(split)) is not None]
        if len(answers) < len(part):
            return None
        truth, values = Truth.joined([split.test.truth for split in part]), np.hstack(answers).T
        repeated = np.broadcast_to(truth.values.to_numpy(np.float64), values.shape)
        names = [truth.values.columns[0]] * len(sets)
        by_target = subject.measure(Paired(repeated, values, names, truth)).by_target
        if by_target is None:
            return None
        scores.append(by_target[0])
    return np.array(scores)


def _one_by_one(
    subject: Subject, parts: Sequence[Part], genes: pd.Index, sets: Positions, hurried: bool
) -> Floats:
    scores, started = [], time.perf_counter()
    for positions in sets:
        other = replace(subject, settings=subject.settings | {"signature": list(genes[positions])})
        scores.append([other.score([other.paired(part)]) for part in parts])
        late = time.perf_counter() - started > BUDGET_SECONDS
        if hurried and late and len(scores) >= FEWEST_DRAWS:
            break
    return np.array(scores).T
