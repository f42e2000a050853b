"""What labelled cohorts add to references: gains, mRNA content, noise and usual compositions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats
from deconarena_methods.fractions.anchored.atlas import Atlas
from deconarena_methods.fractions.anchored.estimate import estimate, ratios, scaled
from deconarena_methods.fractions.anchored.level import START, Level, measure, started_log
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings

# What is assumed until cohorts say otherwise, and for how many cohorts or donors that counts.
_GAIN_VARIANCE = 0.5
_NOISE_VARIANCE = 0.05
_COMPOSITION_VARIANCE = 0.3**2
_LEVEL_ERROR = 0.8
_PRIOR_COUNT = 3
_NOISE_FACTORS = 20


@dataclass(frozen=True)
class Labelled:
    """A training cohort.

    Attributes:
        values: samples x genes on a linear scale, NaN for a gene that it lacks.
        truth: samples x measured groups of types, each row summing to one.
        groups: groups x types, 1 for each member. No type is in two groups.
    """

    values: Floats
    truth: Floats
    groups: Floats
    donors: NDArray[np.str_]
    study: str
    tissue: str

    def take(self, rows: NDArray[np.bool_]) -> Labelled:
        """Those samples."""
        values, truth, donors = self.values[rows], self.truth[rows], self.donors[rows]
        return replace(self, values=values, truth=truth, donors=donors)


@dataclass(frozen=True)
class Examined:
    """A training cohort on an atlas's panel, with what the references alone make of it."""

    cohort: Labelled
    shares: Floats
    gains: Floats

    def fractions(self, content: Floats) -> Floats:
        """Samples x types: the truth, with what it lacks or lumps taken from the mRNA shares."""
        cells, groups = self.shares / content, self.cohort.groups
        estimated = cells @ groups.T
        truth = self.cohort.truth * estimated.sum(axis=1, keepdims=True)
        cells *= np.maximum(1 + (truth / estimated - 1) @ groups, 0)
        fractions: Floats = cells / cells.sum(axis=1, keepdims=True)
        return fractions


def from_references(atlas: Atlas) -> AnchoredParameters:
    """The model before any labelled cohort."""
    types, genes = atlas.profiles.shape
    return AnchoredParameters(
        markers=atlas.markers,
        profiles=atlas.profiles,
        profile_variance=atlas.variance,
        content=np.nan_to_num(atlas.content, nan=1),
        level_errors=np.full(types, _LEVEL_ERROR),
        gain=np.zeros(genes),
        gain_variance=np.full(genes, _GAIN_VARIANCE),
        cohort_gains=np.zeros((0, genes)),
        cohort_offsets=np.zeros((0, types)),
        noise_variance=np.full(genes, _NOISE_VARIANCE),
        noise_factors=np.zeros((0, genes)),
        tissues=[],
        usual=np.zeros((0, types)),
        between_variance=np.full(types, _COMPOSITION_VARIANCE),
        within_variance=np.full(types, _COMPOSITION_VARIANCE),
    )


def examine(atlas: Atlas, cohort: Labelled) -> Examined:
    """Fit a cohort without looking at its truth."""
    cohort, model = replace(cohort, values=cohort.values[:, atlas.genes]), from_references(atlas)
    shares = estimate(model, AnchoredSettings(), cohort.values).fractions * model.content
    return Examined(cohort, shares / shares.sum(axis=1, keepdims=True), _level(model, cohort).gains)


def learn(atlas: Atlas, cases: Sequence[Examined]) -> AnchoredParameters:
    """The model that the references and the cohorts give together."""
    model = from_references(atlas)
    if not cases:
        return model
    cohorts = [case.cohort for case in cases]
    # Cohorts of one study share a laboratory and a gating, so they share a vote.
    sizes = Counter(cohort.study for cohort in cohorts)
    votes = np.array([1 / sizes[cohort.study] for cohort in cohorts])
    model = _with_gains(model, np.array([case.gains for case in cases]), votes)
    model = _with_content(model, np.isfinite(atlas.content), cohorts, votes)
    fractions = [case.fractions(model.content) for case in cases]
    return _with_usual(_with_noise(model, cohorts, fractions), cohorts, fractions, votes)


def _level(model: AnchoredParameters, cohort: Labelled) -> Level:
    """A cohort's level, with its gains over the whole panel."""
    seen, values = scaled(model, cohort.values)
    level = measure(seen, AnchoredSettings(), values.mean(axis=0), len(values))
    gains = np.full(len(model.gain), np.nan)
    gains[np.isfinite(cohort.values[0])] = level.gains
    return replace(level, gains=gains)


def _with_gains(model: AnchoredParameters, gains: Floats, votes: Floats) -> AnchoredParameters:
    """Gains come from expression alone, so that an error of gating never becomes one."""
    weight, gains = np.isfinite(gains) * votes[:, None], np.nan_to_num(gains)
    # The references count as one more cohort, whose gains are zero.
    count = weight.sum(axis=0) + 1
    usual = (weight * gains).sum(axis=0) / count
    variance = ((weight * (gains - usual) ** 2).sum(axis=0) + _GAIN_VARIANCE) / count
    return replace(model, gain=usual, gain_variance=variance)


def _with_content(
    model: AnchoredParameters,
    counted: NDArray[np.bool_],
    cohorts: Sequence[Labelled],
    votes: Floats,
) -> AnchoredParameters:
    """mRNA per cell is the ratio of a type's measured mRNA share to its true share of cells.

    Where a reference has `counted` it, that weighs as one cohort.
    """
    prior = np.diag(np.where(counted, 1.0, 0.1))
    precision, shift = prior.copy(), np.zeros(len(counted))
    equations, levels = [], []
    for cohort, vote in zip(cohorts, votes, strict=True):
        levels.append(level := _level(model, cohort))
        cells, truth = level.amounts / model.content, cohort.truth.mean(axis=0)
        estimated = cohort.groups @ cells
        weight = vote * (truth / (truth + START)) ** 2
        # Only ratios between the measured groups are known.
        centring = np.eye(len(weight)) - weight / weight.sum()
        members = cohort.groups * cells / estimated[:, None]
        design, error = centring @ members, centring @ np.log(estimated / np.maximum(truth, 1e-4))
        precision += (design.T * weight) @ design
        shift += (design.T * weight) @ error
        equations.append((design, error, weight @ members**2, cohort.groups))
    change = np.linalg.solve(precision, shift)
    offsets = np.array(
        [(error - design @ change) @ groups for design, error, _, groups in equations]
    )
    weights = np.array([weight for _, _, weight, _ in equations])
    misfits = np.array([[level.misfit] for level in levels])
    squares, count = (weights * (offsets / misfits) ** 2).sum(axis=0), weights.sum(axis=0)
    # The content was fitted to these same errors, which leaves fewer that are free.
    free = float(votes @ [len(cohort.groups) - 1 for cohort in cohorts])
    free -= np.trace(np.linalg.solve(precision, precision - prior))
    typical = (squares.sum() + _PRIOR_COUNT * _LEVEL_ERROR**2) / (max(free, 0) + _PRIOR_COUNT)
    relative = (squares / (squares.sum() / count.sum() + 1e-4) + _PRIOR_COUNT) / (
        count + _PRIOR_COUNT
    )
    return replace(
        model,
        content=model.content * np.exp(change),
        level_errors=np.sqrt(typical * relative),
        cohort_gains=np.array([level.gains for level in levels]),
        cohort_offsets=offsets,
    )


def _with_noise(
    model: AnchoredParameters, cohorts: Sequence[Labelled], fractions: Sequence[Floats]
) -> AnchoredParameters:
    """Describe what the true compositions leave of the differences within cohorts."""
    people = np.array([len(set(cohort.donors)) for cohort in cohorts])
    # A donor counts once, and for less in a large cohort, whose quirks its donors share.
    worth = np.sqrt(people) * people.sum() / np.sqrt(people).sum()
    rows, count = [], np.zeros(len(model.gain))
    for cohort, cells, total in zip(cohorts, fractions, worth, strict=True):
        seen, values = scaled(model, cohort.values)
        expected = (cells * model.content / (cells @ model.content)[:, None]) @ seen.profiles
        left = ratios(values, expected.mean(axis=0), seen.floor) - np.log(expected + seen.floor)
        left -= left.mean(axis=0)
        left -= np.median(left, axis=1, keepdims=True)
        present = np.isfinite(cohort.values[0])
        rows.append(np.zeros(cohort.values.shape))
        rows[-1][:, present] = (left - left.mean(axis=0)) * np.sqrt(total / len(left))
        rows[-1][:, present] *= values.any(axis=0)
        count[present] += total * (1 - 1 / len(left)) * values.any(axis=0)
    left = np.vstack(rows)
    variance = ((left**2).sum(axis=0) + _PRIOR_COUNT * _NOISE_VARIANCE) / (count + _PRIOR_COUNT)
    axes = np.linalg.eigh((left / variance) @ left.T).eigenvectors[:, -_NOISE_FACTORS:]
    factors = axes.T @ left / np.sqrt(worth.sum())
    return replace(model, noise_variance=variance, noise_factors=factors)


def _with_usual(
    model: AnchoredParameters,
    cohorts: Sequence[Labelled],
    fractions: Sequence[Floats],
    votes: Floats,
) -> AnchoredParameters:
    """Each tissue's mean composition, and how cohorts and samples scatter about it."""
    names = sorted({cohort.tissue for cohort in cohorts})
    member = np.array([[cohort.tissue == name for cohort in cohorts] for name in names])
    means = np.array([f.mean(axis=0) for f in fractions])
    usual = (member * votes) @ means / (member @ votes)[:, None]
    between = votes @ (started_log(means) - member.T @ started_log(usual)) ** 2
    within = votes @ np.array([started_log(f).var(axis=0) for f in fractions])
    freedom = max(votes.sum() - len(names), 0)
    return replace(
        model,
        tissues=names,
        usual=usual,
        between_variance=(between + _PRIOR_COUNT * _COMPOSITION_VARIANCE)
        / (freedom + _PRIOR_COUNT),
        within_variance=(within + _COMPOSITION_VARIANCE) / (votes.sum() + 1),
    )
