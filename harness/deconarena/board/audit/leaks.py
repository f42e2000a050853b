"""Signs that the scored samples were seen before, each as a sentence."""

from collections.abc import Sequence

import numpy as np

from deconarena.board.audit.cases import Case
from deconarena.board.audit.gene_sets import signature_positions
from deconarena.board.audit.shuffles import DRAWS, Shuffler
from deconarena.board.audit.subject import Subject
from deconarena.contract.measures import Paired, ratio
from deconarena.contract.model import Model
from deconarena.errors import InputError, some
from deconarena.runner.leaks import refuse_leaks

#: A signature looks picked from a cohort if nine tenths of it are among the three times as many
#: genes that fit its truth best: no accident for ten genes or more out of 20 times as many.
_PICKED_SHARE, _SHORTLIST, _FEWEST_PICKED, _GENES_FOR_EACH = 0.9, 3, 10, 20


def shared_samples(subject: Subject, case: Case) -> str | None:
    """Samples that a dataset has on both sides of a split, or twice under different donors."""
    rules = subject.task.logic
    if case.folded:
        donor = dict(zip(case.scored.input.samples, case.scored.truth.donors, strict=True))
        found = rules.same_samples(case.scored.input, case.scored.input)
        if twins := sorted({tuple(sorted((a, b))) for a, b in found if donor[a] != donor[b]}):
            pairs = some(" is ".join(twin) for twin in twins)
            return f"It holds one sample under two names ({pairs}), so folds share samples."
    try:
        for split in case.splits:
            refuse_leaks(case.name, split, rules)
    except InputError as error:
        return f"{error}."
    return None


def shared_between(subject: Subject, trained: Case, scored: Case) -> str | None:
    """Samples that one dataset trains on and another study's dataset scores."""
    for cohort in scored.trained_on(trained).train.cohorts:
        if twins := subject.task.logic.same_samples(cohort.input, scored.scored.input):
            pairs = some(f"{ours} is {theirs}" for theirs, ours in twins)
            return f"It shares samples with {trained.name} ({pairs})."
    return None


def copied_truth(pairs: Sequence[Paired]) -> str | None:
    """Held-out predictions that no arithmetic could give. Two classes can be got right honestly."""
    truth = np.concatenate([paired.truth.ravel() for paired in pairs])
    values = np.concatenate([paired.values.ravel() for paired in pairs])
    known = ~np.isnan(truth)
    if np.array_equal(truth[known], values[known]) and len(np.unique(truth[known])) > 2:
        return "Its held-out predictions are the truth to the last digit, so it can look that up."
    return None


def picked_genes(subject: Subject, model: Model, case: Case) -> str | None:
    """Whether the signature is the cohort's best genes, although those are no better than chance.

    Cross-validation cannot show this leak, since every fold's truth helped to choose the genes.
    Real signal also puts genes at the top, but then the top stands above that of shuffled truth.
    """
    truth = case.scored.truth
    found = signature_positions(model, case.scored.input)
    if found is None or truth.values.shape[1] != 1 or truth.values.isna().any(axis=None):
        return None
    bulk, own = found
    if not _FEWEST_PICKED <= len(own) <= len(bulk.genes) / _GENES_FOR_EACH:
        return None
    values = bulk.values - bulk.values.mean(axis=0)
    values = ratio(values, np.linalg.norm(values, axis=0), 0)
    target = truth.values.to_numpy(np.float64)[:, 0]
    target = target - target.mean()
    best = np.argsort(-np.abs(target @ values))[: _SHORTLIST * len(own)]
    if (picked := np.isin(own, best).sum()) < _PICKED_SHARE * len(own):
        return None
    shuffled = target[list(Shuffler(truth).orders(DRAWS, subject.seed))]
    fits = np.abs(np.vstack([target, shuffled]) @ values)
    real, *chance = np.partition(fits, -len(own), axis=1)[:, -len(own) :].mean(axis=1)
    if real > max(chance):
        return None
    return (
        f"{picked} of the signature's {len(own)} genes are among the {len(best)} of "
        f"{len(bulk.genes):,} that fit this cohort's truth best, yet shuffled truth has genes that "
        "fit as well. They were very likely chosen on these samples."
    )
