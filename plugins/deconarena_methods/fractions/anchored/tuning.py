"""The fit of a model, with its settings chosen and its intervals calibrated on left-out data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Floats
from deconarena_methods.fractions.anchored.atlas import Atlas, Profiles, build_atlas
from deconarena_methods.fractions.anchored.estimate import estimate
from deconarena_methods.fractions.anchored.intervals import angle, shares_of
from deconarena_methods.fractions.anchored.learning import Examined, Labelled, examine, learn
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings

#: The values tried for each setting, one setting at a time.
CHOICES: dict[str, tuple[Any, ...]] = {
    "level_error": (0.5, 0.75, 1.1),
    "genes": (400, 800, 1600),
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
        # Folds of one cohort share its mean, so they cannot show how wrong a mean can be.
        choices.pop("level_error", None)
    settings, trials = AnchoredSettings(**fixed), pd.DataFrame()
    if folds:
        settings, trials = _chosen(settings, choices, cache(lambda s: _errors(folds, s)))
        if not across and len(cohorts) > 1:
            settings = replace(settings, stretch=max(settings.stretch, 1))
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


def _errors(folds: Sequence[_Fold], settings: AnchoredSettings) -> tuple[float, float]:
    """The mean RMSE of the folds, and the stretch with which their intervals cover as claimed."""
    errors: list[float] = []
    scores: list[Floats] = []
    for fold in folds:
        found, groups = estimate(fold.model, settings, fold.cohort.values), fold.cohort.groups
        shares = shares_of(found.fractions, found.covariance, groups, groups.sum(axis=0))
        errors.append(np.sqrt(np.mean((shares.values - fold.cohort.truth) ** 2)))
        scores.append(
            np.ravel((angle(shares.values) - angle(fold.cohort.truth)) / shares.deviation)
        )
    weights = [fold.weight for fold in folds]
    each = np.concatenate(
        [np.full(len(z), w / len(z)) for z, w in zip(scores, weights, strict=True)]
    )
    edge = np.quantile(
        np.abs(np.concatenate(scores)), _COVERAGE, weights=each, method="inverted_cdf"
    )
    stretch = float(edge) / NormalDist().inv_cdf((1 + _COVERAGE) / 2)
    return float(np.average(errors, weights=weights)), stretch


def _chosen(
    settings: AnchoredSettings,
    choices: Mapping[str, Sequence[Any]],
    errors: Callable[[AnchoredSettings], tuple[float, float]],
) -> tuple[AnchoredSettings, pd.DataFrame]:
    trials = []
    for name, values in choices.items():
        tried = [replace(settings, **{name: value}) for value in values]
        settings = min(tried, key=errors)
        trials += [(name, getattr(s, name), errors(s)[0], s is settings) for s in tried]
    table = pd.DataFrame(trials, columns=["setting", "value", "rmse", "chosen"])
    return replace(settings, stretch=errors(settings)[1]), table.set_index("setting")
