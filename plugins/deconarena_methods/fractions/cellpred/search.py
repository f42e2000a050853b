"""Choosing the probe count, the scale and the normalisation inside the training samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Floats, InputError, storable
from deconarena_methods.fractions.cellpred.design import Design, Mask, inner_folds
from deconarena_methods.fractions.cellpred.ranking import rank_probes
from deconarena_methods.fractions.cellpred.regression import ProbeModels, regress
from deconarena_methods.fractions.cellpred.scaling import Normaliser
from deconarena_methods.fractions.cellpred.training import Labelled
from deconarena_methods.fractions.cellpred.validation import HeldOut, cross_validate

# Errors are compared to this many decimals, so that rounding never decides.
DECIMALS = 9


@storable
@dataclass(frozen=True, eq=False)
class Choice:
    """The chosen model and the evidence for it. Errors are in percentage points.

    Attributes:
        probes: positions among the training genes, best first.
        curve: the inner error of each setting.
        guessing: the inner error of always answering the training mean.
    """

    normaliser: Normaliser
    scale: str
    probes: NDArray[np.intp]
    models: ProbeModels
    held_out: HeldOut
    held_out_by: str
    curve: pd.DataFrame
    guessing: float


def search(
    data: Labelled,
    design: Design,
    normalisers: Sequence[Normaliser],
    scales: Sequence[str],
    counts: Sequence[int],
    *,
    rank: str,
    balance: bool,
    weighted: bool,
    bounded: bool,
) -> Choice:
    """Cross-validate every combination, and fit the chosen one on all the samples."""
    folds, held_out_by = inner_folds(design, data.donors)
    everyone = np.ones(len(data.values), bool)
    sides = [*(~out for out in folds), everyone]
    lines, results = [], []
    for normaliser in normalisers:
        normalised = normaliser.apply(data.values)
        for scale in scales:
            scaled = partial(normaliser.on_scale, scale=scale)
            *inner, ranking = rank_probes(
                normalised, scaled, design, sides, counts[-1], by=rank, balance=balance
            )
            if len(ranking):
                lines.append((normaliser, scale, ranking, scaled(normalised.take(ranking, axis=1))))
                chosen = (scaled(normalised.take(probes, axis=1)) for probes in inner)
                results += cross_validate(
                    chosen, design, folds, counts, weighted=weighted, bounded=bounded
                )
    if not lines:
        raise InputError("no probe varies across the training samples.")

    named, points = len(design.components), 100 * design.total
    errors = np.array([result.errors for result in results])
    by_sample = errors[..., :named].mean(axis=2).reshape(len(lines), len(counts), -1)
    best = _pick(by_sample)
    normaliser, scale, ranking, values = lines[best // len(counts)]
    count = counts[best % len(counts)]
    models = regress(values[:, :count], design, everyone)
    held_out = replace(results[best], errors=_errors_of_picking(errors, by_sample, folds))

    settings = [(count, line[1], line[0].kind) for line in lines for count in counts]
    curve = pd.DataFrame(settings, columns=["probes", "scale", "normalise"])
    curve["chosen"], curve["error"] = curve.index == best, points * by_sample.mean(axis=2).ravel()
    curve[[f"error {name}" for name in design.components]] = points * errors.mean(axis=1)[:, :named]
    guesses = [design.parts[out] - design.parts[~out].mean(axis=0) for out in folds]
    guessing = points * float(np.abs(np.vstack(guesses))[:, :named].mean())
    return Choice(
        normaliser, scale, ranking[:count], models, held_out, held_out_by, curve, guessing
    )


def _pick(errors: Floats) -> int:
    """From lines x counts x samples, the most probes within a standard error of the least error.

    Among many close settings the least error is partly luck, and luck favours few probes. Here
    more probes are the cautious choice, since their errors average out.
    """
    mean = errors.mean(axis=2).round(DECIMALS)
    least = errors[np.unravel_index(mean.argmin(), mean.shape)]
    count = np.flatnonzero(mean.min(axis=0) <= mean.min() + least.std() / np.sqrt(len(least)))[-1]
    return int(mean[:, count].argmin() * mean.shape[1] + count)


def _errors_of_picking(errors: Floats, by_sample: Floats, folds: Sequence[Mask]) -> Floats:
    """Each fold's errors under the setting that the other folds pick; the winner's own flatter."""
    honest: Floats = np.empty_like(errors[0])
    for out in folds:
        honest[out] = errors[_pick(by_sample[..., ~out])][out]
    return honest
