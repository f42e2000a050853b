"""The right-hand side of CellPred's model: shares and factors, checked, and the inner folds."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from deconarena import Floats
from deconarena.errors import InputError, some

log = logging.getLogger(__name__)

Mask = NDArray[np.bool_]

# Rows rounded to whole percentages add to anything from 99 to 101.
SAME_TOTAL = 0.0201
# Cell types that were gated separately add up to a little over the whole.
MOST_TOTAL = 1.05
# Shares are recorded to a hundredth of a point at best, so less spread than that is rounding.
NO_SPREAD = 1e-4
# Ten folds, as in the paper; with many samples five choose as well in half the time.
FOLDS, FOLDS_WHEN_MANY, MANY_SAMPLES = 10, 5, 60


@dataclass(frozen=True)
class Design:
    """What is known of the training samples, one row each.

    `parts` sums to one: it is the components over their `total` when that is the same in every
    row, and otherwise the components and then the remainder. Regressing on all parts but the
    last therefore never makes them collinear with the intercept.
    """

    components: tuple[str, ...]
    parts: Floats
    total: float
    levels: dict[str, list[str]]
    factors: Floats  # Indicators of each factor's levels but its first.
    studies: Floats  # The same for the study, which a new sample does not share.

    @property
    def nuisance(self) -> Floats:
        return np.hstack([self.factors, self.studies])


def make_design(shares: pd.DataFrame, factors: pd.DataFrame, studies: NDArray[np.intp]) -> Design:
    """The design for `shares` (samples x components, 0 to 1), or an error if it has no fit."""
    # Rounding makes 0.07 and 7 / 100 the same number.
    values = shares.to_numpy(float).round(12)
    totals = values.sum(axis=1, keepdims=True)
    if totals.max() > MOST_TOTAL:
        raise InputError(
            f'the components of sample "{shares.index[totals.argmax()]}" add up to '
            f"{100 * totals.max():g}%, which is over 100%. They must not overlap."
        )
    if totals.min() > 0 and np.ptp(totals) <= SAME_TOTAL * totals.max():
        typical = float(np.median(totals))
        parts, total = values / totals, 1.0 if abs(typical - 1) <= SAME_TOTAL / 2 else typical
    else:
        parts, total = np.hstack([values, (1 - totals).clip(0)]) / np.maximum(totals, 1), 1.0
    levels = {str(name): sorted(set(factors[name].astype(str))) for name in factors}
    in_study = np.eye(studies.max() + 1)[studies][:, 1:]
    components = tuple(map(str, shares.columns))
    design = Design(components, parts, total, levels, indicators(factors, levels), in_study)
    _check(design, _place(factors))
    return design


def indicators(factors: pd.DataFrame, levels: dict[str, list[str]]) -> Floats:
    """A column for each level but the first of each factor, whose level must be in `levels`."""
    columns = [np.empty((len(factors), 0))]
    spelled = {str(name).casefold(): name for name in factors}
    for name, known in levels.items():
        if name.casefold() not in spelled:
            raise InputError(
                f'the model was trained with the factor "{name}" and needs it to predict. '
                "Give a table with that column as --factors."
            )
        given = factors[name if name in factors else spelled[name.casefold()]].astype(str)
        codes = pd.Index(known).get_indexer(given)
        if (codes < 0).any():
            unseen = given[codes < 0]
            raise InputError(
                f'{_place(factors)}factor "{name}", sample "{unseen.index[0]}": level '
                f'"{unseen.iloc[0]}" was not seen in training, which had {some(known, 10)}. '
                "Train with samples of that level, or without the factor."
            )
        columns.append(codes[:, None] == np.arange(1, len(known)))
    return np.hstack(columns)


def basis(columns: Floats) -> Floats:
    """Orthonormal columns that span the directions in which `columns` really vary."""
    left, spread, _ = np.linalg.svd(columns, full_matrices=False)
    kept: Floats = left[:, spread > NO_SPREAD * np.sqrt(len(columns))]
    return kept


def without(columns: Floats, nuisance: Floats) -> Floats:
    """What an intercept and `nuisance` leave unexplained of `columns`."""
    spanned = basis(np.column_stack([np.ones(len(columns)), nuisance]))
    return columns - spanned @ (spanned.T @ columns)


def _rank(columns: Floats, nuisance: Floats) -> int:
    return int(basis(without(columns, nuisance)).shape[1])


def _place(factors: pd.DataFrame) -> str:
    return f"{factors.attrs['source']}: " if "source" in factors.attrs else ""


def _check(design: Design, factors_place: str) -> None:
    parts, names = design.parts, np.array([*design.components, "the remainder"])
    samples, nothing = len(parts), design.factors[:, :0]
    free, effects = parts.shape[1] - 1, design.nuisance.shape[1]
    # One sample for each coefficient, one to measure the noise, and one to hold out.
    if samples < (needed := 1 + free + effects + 2):
        with_factors = f" and {effects} factor effects" if effects else ""
        raise InputError(
            f"too few training samples: {samples}, and {len(design.components)} components"
            f"{with_factors} need at least {needed}. Add samples, or leave out a component or "
            "a factor."
        )
    varies = parts.std(axis=0) > NO_SPREAD
    if varies.sum() < 2:
        raise InputError(
            "all training samples have the same composition; at least two must differ."
        )
    if fixed := [name for name, v in zip(design.components, varies, strict=False) if not v]:
        log.warning("%s: the same in all training samples, and so predicted.", some(fixed))
    parts, names = parts[:, varies], names[: len(varies)][varies]
    free = parts.shape[1] - 1
    if _rank(parts, nothing) < free:
        if (distinct := len(np.unique(parts.round(4), axis=0))) <= free:
            raise InputError(
                f"too few training samples that differ: {distinct} compositions cannot tell "
                f"{free + 1} components apart. Add compositions, or merge components."
            )
        tied = np.linalg.svd(without(parts, nothing)[:, :-1], full_matrices=False)[2][-1]
        tied = np.append(tied, 0)
        tied = np.abs(tied - np.median(tied))  # Adding a constant gives the same relation.
        raise InputError(
            f"components {some(names[tied > tied.max() / 100])} follow one another exactly "
            "across the training samples and cannot be told apart. Merge them, or leave one out."
        )
    end = 0
    for name, known in design.levels.items():
        end += len(known) - 1
        if _rank(parts, design.factors[:, :end]) < free:
            left = without(parts, design.factors[:, :end]).std(axis=0) / parts.std(axis=0)
            raise InputError(
                f'{factors_place}factor "{name}" is confounded with component '
                f'"{names[left.argmin()]}": its levels fix that share, so their effects cannot be '
                "told apart. Add samples that differ in composition within a level, or leave out "
                "the factor."
            )


def inner_folds(design: Design, donors: NDArray[np.intp]) -> tuple[list[Mask], str]:
    """The samples that each inner fold holds out, and the name of the unit that is held out.

    Samples of one composition or one donor are replicates and stay together. With three studies
    or more, whole studies are held out, since that is how the model will be used.
    """
    samples = len(donors)
    if design.studies.shape[1] >= 2:
        study = design.studies @ np.arange(1, design.studies.shape[1] + 1)
        return [study == each for each in np.unique(study)], "study"
    composition = np.unique(design.parts.round(4), axis=0, return_inverse=True)[1].ravel()
    links = coo_array((np.ones(samples), (composition, samples + donors)), (2 * samples,) * 2)
    replicates = connected_components(links, directed=False)[1][composition]
    count = FOLDS_WHEN_MANY if samples > MANY_SAMPLES else FOLDS
    free = _rank(design.parts, design.nuisance)
    for groups, unit in ((replicates, "composition"), (donors, "donor")):
        folds = _deal(groups, composition, count)
        able = [_rank(design.parts[~out], design.nuisance[~out]) == free for out in folds]
        if len(folds) > 1 and 2 * sum(able) > len(folds):
            return folds, unit if unit != "donor" or donors.max() + 1 < samples else "sample"
    return _deal(np.arange(samples), composition, count), "sample"


def _deal(groups: NDArray[np.intp], composition: NDArray[np.intp], count: int) -> list[Mask]:
    """Groups dealt to folds in order of composition, so that every fold spans the range."""
    turn = pd.Index(pd.unique(groups[np.argsort(composition, kind="stable")])).get_indexer(groups)
    return [out for fold in range(count) if (out := turn % count == fold).any() and not out.all()]
