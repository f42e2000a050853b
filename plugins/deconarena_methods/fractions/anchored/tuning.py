"""The fit of a model, with its settings chosen and its intervals calibrated on left-out data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena_methods.fractions.anchored.atlas import Atlas, Profiles, build_atlas
from deconarena_methods.fractions.anchored.estimate import estimate
from deconarena_methods.fractions.anchored.intervals import Shares, angle, shares_of
from deconarena_methods.fractions.anchored.learning import Examined, Labelled, examine, learn
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings

#: The values tried for each setting, one setting at a time.
CHOICES: dict[str, tuple[float, ...]] = {
    "markers": (4, 16, 64),
    "correlation": (0.01, 0.05, 0.25),
}
#: With fewer studies than this, donors are left out instead, in this many folds.
_STUDIES = 3
_COVERAGE = 0.8


@dataclass(frozen=True)
class Fitted:
    """A model, the places of its panel among the genes, and the error of each setting tried."""

    parameters: AnchoredParameters
    settings: AnchoredSettings
    genes: NDArray[np.intp]
    trials: pd.DataFrame


@dataclass(frozen=True)
class _Fold:
    """A model, and a cohort on its panel that it has not seen."""

    model: AnchoredParameters
    cohort: Labelled
    weight: float


def fit(
    references: Sequence[Profiles],
    cohorts: Sequence[Labelled],
    types: int,
    wanted: NDArray[np.bool_],
    fixed: Mapping[str, Any],
) -> Fitted:
    """Learn from everything, under the settings that do best on left-out data or are `fixed`."""

    @cache
    def examined(without: str | None) -> tuple[Atlas, list[Examined]]:
        kept = [reference for reference in references if reference.study != without]
        if len({kind for reference in kept for kind in reference.types}) < types:
            return examined(None)
        atlas = build_atlas(kept, types, wanted)
        return atlas, [examine(atlas, cohort) for cohort in cohorts]

    atlas, cases = examined(None)
    studies = sorted({cohort.study for cohort in cohorts})
    choices = {name: values for name, values in CHOICES.items() if name not in fixed}
    if across := len(studies) >= _STUDIES:
        sources = {reference.study for reference in references}
        folds = [
            fold
            for study in studies
            for fold in _without_study(study, *examined(study if study in sources else None))
        ]
    else:
        folds = _without_donors(atlas, cases)
    settings, trials = AnchoredSettings(**fixed), pd.DataFrame()
    if folds:
        settings, trials = _chosen(folds, settings, choices)
        # Two cohorts show that there are other pipelines, but not how wrong those can be.
        least = 1.0 if not across and len(cohorts) > 1 else 0.0
        settings = replace(settings, stretch=max(_stretch(folds, settings), least))
    return Fitted(learn(atlas, cases), settings, atlas.genes, trials)


def _without_study(study: str, atlas: Atlas, cases: Sequence[Examined]) -> list[_Fold]:
    model = learn(atlas, [case for case in cases if case.cohort.study != study])
    own = [case.cohort for case in cases if case.cohort.study == study]
    return [_Fold(model.for_tissue(cohort.tissue), cohort, 1 / len(own)) for cohort in own]


def _without_donors(atlas: Atlas, cases: Sequence[Examined]) -> list[_Fold]:
    donors = np.unique([donor for case in cases for donor in case.cohort.donors])
    folds = []
    for number in range(_STUDIES if len(donors) >= 2 * _STUDIES else 0):
        tested = [(case, np.isin(case.cohort.donors, donors[number::_STUDIES])) for case in cases]
        seen = [
            Examined(case.cohort.take(~rows), case.shares[~rows], case.gains)
            for case, rows in tested
            if not rows.all()
        ]
        model = learn(atlas, seen)
        folds += [
            _Fold(model.for_tissue(case.cohort.tissue), case.cohort.take(rows), rows.mean())
            for case, rows in tested
            if rows.any()
        ]
    return folds


def _left_out(folds: Sequence[_Fold], settings: AnchoredSettings) -> list[Shares]:
    found = (estimate(fold.model, settings, fold.cohort.values) for fold in folds)
    return [
        shares_of(f.fractions, f.covariance, fold.cohort.groups, fold.cohort.groups.sum(axis=0))
        for f, fold in zip(found, folds, strict=True)
    ]


def _chosen(
    folds: Sequence[_Fold], start: AnchoredSettings, choices: Mapping[str, Sequence[float]]
) -> tuple[AnchoredSettings, pd.DataFrame]:
    """Each fold votes for its best value, and the geometric mean of the votes is taken.

    The value with the least mean error would follow whichever one cohort it happens to suit.
    """

    @cache
    def errors(settings: AnchoredSettings) -> list[float]:
        return [
            np.sqrt(np.mean((shares.values - fold.cohort.truth) ** 2))
            for shares, fold in zip(_left_out(folds, settings), folds, strict=True)
        ]

    weights = np.array([fold.weight for fold in folds])
    weights /= weights.sum()
    chosen, trials = {}, []
    for name, values in choices.items():
        table = np.array([errors(replace(start, **{name: value})) for value in values])
        best = np.isclose(table, table.min(axis=0))
        votes = best / best.sum(axis=0) @ weights
        chosen[name] = float(np.exp(votes @ np.log(values)))
        trials += [
            (name, *row, chosen[name]) for row in zip(values, table @ weights, votes, strict=True)
        ]
    columns = ["setting", "value", "rmse", "votes", "chosen"]
    return replace(start, **chosen), pd.DataFrame(trials, columns=columns).set_index("setting")


def _stretch(folds: Sequence[_Fold], settings: AnchoredSettings) -> float:
    """The factor with which the folds' intervals cover as they claim."""
    scores, weights = [], []
    for shares, fold in zip(_left_out(folds, settings), folds, strict=True):
        score = np.abs(angle(shares.values) - angle(fold.cohort.truth)) / shares.deviation
        scores.append(score.ravel())
        weights.append(np.full(score.size, fold.weight / score.size))
    edge = np.quantile(
        np.concatenate(scores), _COVERAGE, weights=np.concatenate(weights), method="inverted_cdf"
    )
    return float(edge) / NormalDist().inv_cdf((1 + _COVERAGE) / 2)
