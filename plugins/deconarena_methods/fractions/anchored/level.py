"""The anchor: a cohort's mean composition, from its mean profile and from what is usual."""

from dataclasses import dataclass

import numpy as np

from deconarena import Floats
from deconarena_methods.fractions.anchored.atlas import DISAGREEMENT
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings
from deconarena_methods.fractions.anchored.solver import VAGUE, solve

#: Fractions well below this are not told apart from none when compositions are compared.
START = 0.02
#: Degrees of freedom of the Student t distributions, the usual choice for a robust fit.
TAILS = 4
#: The markers that measure a level. mRNA content is learned with the same ones.
_GENES = 800
#: The chances that a cohort is sorted cells of one type, and that it is like nothing expected.
_SORTED, _UNUSUAL = 0.05, 0.1
#: The purity of a sort, and the standard deviation of each type's started log in one.
_PURITY, _SORT_SPREAD = 0.95, 0.4
#: Cohorts whose log gains differ by this much a gene, beyond noise, are from different pipelines.
_SAME_PIPELINE = 0.25


@dataclass(frozen=True)
class Level:
    """The fit of a mean profile.

    Attributes:
        amounts: each type's mRNA, where a whole sample has 1.
        gains: for each gene, the log of what is measured over what those amounts give.
        misfit: the robust root mean square of the markers' gains.
        likeness: how nearly, from 0 to 1, each training cohort had the same gains.
    """

    amounts: Floats
    gains: Floats
    misfit: float
    likeness: Floats


def started_log(fractions: Floats) -> Floats:
    """The scale on which compositions are compared."""
    return np.log(fractions + START)


def measure(
    whole: AnchoredParameters, settings: AnchoredSettings, mean: Floats, samples: int
) -> Level:
    """Fit the mean of `samples` scaled profiles."""
    best = np.arange(min(_GENES, whole.markers))
    model, logs = whole.on(best), np.log(mean + whole.floor)
    amounts, weights = _robust_fit(model, settings, logs[best], samples, 0)
    gains = logs - np.log(amounts @ whole.profiles + whole.floor)
    misfit = float(np.sqrt(np.average(gains[best] ** 2, weights=weights))) + 1e-3

    apart = (gains[best] - model.cohort_gains) ** 2 - model.noise_variance / samples
    distance = (np.nan_to_num(apart) @ weights + 1) / (np.isfinite(apart) @ weights + 1)
    likeness = np.exp(-((np.maximum(distance, 0) / _SAME_PIPELINE**2) ** 2))
    if (known := likeness.max(initial=0)) > 0.5:
        # The samples come from a training cohort's pipeline, so their gains are known.
        theirs = likeness @ np.nan_to_num(model.cohort_gains) / likeness.sum()
        amounts, _ = _robust_fit(model, settings, logs[best] - theirs, samples, known)
    return Level(amounts, gains, misfit, likeness)


def _robust_fit(
    model: AnchoredParameters, settings: AnchoredSettings, logs: Floats, samples: int, known: float
) -> tuple[Floats, Floats]:
    """Amounts and the genes' weights, under Student t gains of which a share is `known`."""
    types, floor = len(model.profiles), model.floor
    log_amounts = np.full((1, types), -np.log(types))
    scale, doubt = 1.0, np.ones(len(logs))
    for _ in range(4):
        amounts = np.exp(log_amounts[0])
        relative = amounts**2 @ model.profile_variance / (amounts @ model.profiles + floor) ** 2
        shape = (1 - known) * (model.gain_variance + DISAGREEMENT * relative)
        shape += model.noise_variance * model.taper(settings.markers) / samples
        found = solve(
            logs[None],
            model.profiles,
            floor,
            shape * scale * doubt,
            model.noise_factors * np.sqrt(settings.correlation * scale / samples),
            start=log_amounts,
            centre=np.zeros(types),
            spread=np.full(types, VAGUE),
        )
        log_amounts, squares = found.log_amounts, found.residuals[0] ** 2 / shape
        scale = float(np.mean(squares / doubt)) + 1e-4
        doubt = (TAILS + squares / scale) / (TAILS + 1)
    return np.exp(log_amounts[0]), 1 / (shape * doubt)


def anchor(
    model: AnchoredParameters, level: Level, error: float, samples: int
) -> tuple[Floats, Floats]:
    """The cohort's mean fractions, and the covariance of their logs.

    The prior is a mixture: the cohort is like one of the tissues, or is sorted cells, or is
    anything at all. Far from the others the last part takes all the weight, and the measurement
    stands.
    """
    # A training cohort with the same gains was mismeasured in the same way.
    offset = level.likeness @ model.cohort_offsets / max(level.likeness.sum(), 1)
    cells = level.amounts / (model.content * np.exp(offset))
    seen, tissues = started_log(cells / cells.sum()), len(model.usual)
    known = 0.9 * level.likeness.max(initial=0)
    errors = (1 - known) * (error * level.misfit * model.level_errors) ** 2
    # An error in one type moves all the others together, through the total.
    noise = np.diag(errors) + errors.max()
    usual = model.between_variance + model.within_variance / samples
    types = len(seen)
    parts = [(started_log(centre), usual) for centre in model.usual]
    for sort in _PURITY * np.eye(types) + (1 - _PURITY) / types:
        parts.append((started_log(sort), np.full(types, _SORT_SPREAD**2)))
    # One standard deviation of "anything" is half the range of a started log.
    parts.append((seen, np.full(types, np.log(START) ** 2 / 4)))
    chances = [(1 - _SORTED - _UNUSUAL) / max(tissues, 1), _SORTED / types, _UNUSUAL]
    evidence = np.log(np.repeat(chances, [tissues, types, 1]))
    means, covariances = [], []
    for place, (centre, spread) in enumerate(parts):
        total = noise + np.diag(spread)
        inverse, gap = np.linalg.inv(total), seen - centre
        evidence[place] -= (gap @ inverse @ gap + np.linalg.slogdet(total).logabsdet) / 2
        means.append(centre + spread * (inverse @ gap))
        covariances.append(np.diag(spread) - spread[:, None] * inverse * spread)
    weights = np.exp(evidence - evidence.max())
    weights /= weights.sum()
    mean = weights @ np.array(means)
    gaps = np.array(means) - mean
    covariance = np.tensordot(weights, covariances, 1) + (weights * gaps.T) @ gaps
    fractions = np.maximum(np.exp(mean) - START, cells / cells.sum() / 2)
    # From started logs to logs, bounded where a fraction is too small for that to be linear.
    slope = 1 + START / np.maximum(fractions, START)
    return fractions / fractions.sum(), covariance * np.outer(slope, slope)
