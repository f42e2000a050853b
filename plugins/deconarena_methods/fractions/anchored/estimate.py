"""Fractions of a cohort's samples: its anchored mean, and each sample's deviation from that."""

from dataclasses import dataclass

import numpy as np

from deconarena import Floats
from deconarena_methods.fractions.anchored.level import TAILS, anchor, measure
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings
from deconarena_methods.fractions.anchored.solver import VAGUE, Solution, solve

#: What is assumed of noise and spread counts for this many of a new cohort's samples.
_PRIOR_SAMPLES = 5
#: The assumed standard deviation of a log amount within a cohort. Its square, times the relative
#: variance of the profiles, is the noise that wrong profiles add to a deviation.
_SPREAD = 0.35
#: No gene's log is trusted to vary by less than this.
_LEAST_VARIANCE = 0.005
#: How much a type's mRNA per cell differs between people, in log units. No gene can reveal it.
_CONTENT_SCATTER = 0.2
#: The markers that place a sample, of those that the input has. Later ones weigh next to nothing.
_GENES = 1200
#: The variance of log amounts in a cohort of all possible mixtures is about this.
_WIDE = 2.0
_ROUNDS = 3


@dataclass(frozen=True)
class Estimate:
    """Fractions (samples x types) and what is known of their errors.

    Attributes:
        covariance: samples x types x types, of log fractions up to a common term.
        explained: each sample's fitted mRNA over its whole mRNA, as steady genes measure that.
        correlation: for each sample, Pearson's R between its markers' logs and the fitted ones.
        misfit: how far the cohort's gains are from the usual ones, in log units.
    """

    fractions: Floats
    covariance: Floats
    explained: Floats
    correlation: Floats
    misfit: float


def scaled(model: AnchoredParameters, values: Floats) -> tuple[AnchoredParameters, Floats]:
    """The model and samples on the genes that those have, less the usual gains and their depth.

    `values` is samples x panel on a linear scale, NaN for a gene that the cohort lacks.
    """
    present = np.flatnonzero(np.isfinite(values[0]))
    model = model.on(present)
    values = values[:, present] * np.exp(-model.gain)
    expected = model.profiles[:, model.markers :].mean(axis=0)
    # A mean of roots is steadied against a few large genes, and unlike a median survives zeros.
    depth = np.sqrt(values[:, model.markers :] / expected).mean(axis=1, keepdims=True) ** 2
    values /= np.where(depth > 0, depth, 1)
    return model, values


def ratios(values: Floats, expected: Floats, floor: Floats) -> Floats:
    """Logs of samples whose genes are rescaled to the `expected` mean, which cancels any gain."""
    mean = values.mean(axis=0)
    rescaled = values * (expected / np.where(mean > 0, mean, 1))
    rescaled += floor + expected * (mean <= 0)
    logs: Floats = np.log(rescaled, out=rescaled)
    return logs


def estimate(model: AnchoredParameters, settings: AnchoredSettings, values: Floats) -> Estimate:
    """The answer for the samples x panel `values` of one cohort."""
    model, values = scaled(model, values)
    level = measure(model, settings, values.mean(axis=0), len(values))
    centre, level_covariance = anchor(model, level, len(values))
    amounts = centre * model.content * (level.amounts.sum() / (centre @ model.content))

    best = np.arange(min(_GENES, model.markers))
    model, values = model.on(best), values[:, : len(best)]
    found = _deviations(model, settings, values, amounts)
    mrna = _recentred(found.log_amounts, amounts)
    cells = mrna / model.content
    return Estimate(
        cells / cells.sum(axis=1, keepdims=True),
        found.covariance + level_covariance + _CONTENT_SCATTER**2 * np.eye(len(centre)),
        mrna.sum(axis=1),
        _correlation(np.log(values + model.floor), np.log(mrna @ model.profiles + model.floor)),
        level.misfit,
    )


def _deviations(
    model: AnchoredParameters, settings: AnchoredSettings, values: Floats, amounts: Floats
) -> Solution:
    """Fit each sample about the cohort's mean `amounts`, learning noise and spread as it goes."""
    samples, floor, expected = len(values), model.floor, amounts @ model.profiles
    logs, silent = ratios(values, expected, floor), ~values.any(axis=0)
    wrong = _SPREAD**2 * amounts**2 @ model.profile_variance / (expected + floor) ** 2
    own = (samples - 1) / (samples - 1 + _PRIOR_SAMPLES)
    taper = model.taper(settings.markers)

    centre = np.log(amounts)
    log_amounts = np.tile(centre, (samples, 1))
    noise, spread = model.noise_variance, np.ones(len(amounts))
    for _ in range(_ROUNDS):
        found = solve(
            logs,
            model.profiles,
            floor,
            np.where(silent, np.inf, (_LEAST_VARIANCE + noise + wrong) * taper),
            model.noise_factors * np.sqrt(settings.correlation),
            start=log_amounts,
            centre=centre,
            spread=spread,
        )
        log_amounts = found.log_amounts
        logs -= found.residuals.mean(axis=0)
        observed = found.residuals.var(axis=0) * samples / max(samples - 1, 1)
        noise = (1 - own) * model.noise_variance + own * observed
        centre = log_amounts.mean(axis=0)
        moves = log_amounts - centre
        moves -= (moves @ amounts / amounts.sum())[:, None]
        uncertain = np.diagonal(found.covariance, axis1=1, axis2=2)
        usual = (1 - own) * _SPREAD**2 + own * (moves**2 + uncertain).mean(axis=0)
        # Student t tails, so that one sample unlike the rest is not drawn towards them.
        far = (TAILS + (moves**2 / usual).sum(axis=1, keepdims=True)) / (TAILS + len(amounts))
        spread = np.minimum(usual * far, VAGUE)
    return found


def _recentred(log_amounts: Floats, mean: Floats) -> Floats:
    """Amounts moved back to the anchored `mean`, from which a fit of noisy logs drifts.

    Samples so far apart that some lack a type fix its scale themselves, and are hardly moved.
    """
    amounts, apart = np.exp(log_amounts), np.average(log_amounts.var(axis=0), weights=mean)
    moved: Floats = amounts * (mean / amounts.mean(axis=0)) ** (1 / (1 + (apart / _WIDE) ** 2))
    return moved


def _correlation(first: Floats, second: Floats) -> Floats:
    """Pearson's R of each pair of rows, which are centred in place."""
    first -= first.mean(axis=1, keepdims=True)
    second -= second.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    r: Floats = np.vecdot(first, second) / np.maximum(norms, 1e-12)
    return r
