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
#: The chance that a cohort is like nothing expected, and that of each degree of `_ENRICHED`.
_UNUSUAL = 0.07
#: The share of a tissue that one type takes over: in an expansion, a leukaemia and a sort.
_ENRICHED = (0.4, 0.7, 0.95)
#: Cohorts whose log gains differ by this much a gene, beyond noise, are from different pipelines.
_SAME_PIPELINE = 0.25


@dataclass(frozen=True)
class Level:
    """The fit of a mean profile.

    Attributes:
        amounts: each type's mRNA, where a whole sample has 1.
        gains: for each gene, the log of what is measured over what those amounts give.
        misfit: the robust root mean square of the markers' gains, or `_SAME_PIPELINE` if more.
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
    misfit = max(float(np.sqrt(np.average(gains[best] ** 2, weights=weights))), _SAME_PIPELINE)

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


def anchor(model: AnchoredParameters, level: Level, samples: int) -> tuple[Floats, Floats]:
    """The cohort's mean fractions, and the covariance of their logs.

    The prior is a mixture: the cohort is like one of the tissues, perhaps enriched in one
    type, or it is anything at all. Far from the others the last part takes all the weight, and
    the measurement stands.
    """
    # A training cohort with the same gains was mismeasured in the same way.
    offset = level.likeness @ model.cohort_offsets / max(level.likeness.sum(), 1)
    cells = level.amounts / (model.content * np.exp(offset))
    seen, tissues = started_log(cells / cells.sum()), len(model.usual)
    known = 0.9 * level.likeness.max(initial=0)
    errors = (1 - known) * (level.misfit * model.level_errors) ** 2
    # An error in one type moves all the others together, through the total.
    noise = np.diag(errors) + errors.max()
    usual = model.between_variance + model.within_variance / samples
    types, ordinary = len(seen), 1 - (len(_ENRICHED) + 1) * _UNUSUAL
    # One standard deviation of "anything" is half the range of a started log.
    parts, chances = [(seen, np.full(types, np.log(START) ** 2 / 4))], [_UNUSUAL]
    for tissue in model.usual:
        enriched = [a * alone + (1 - a) * tissue for a in _ENRICHED for alone in np.eye(types)]
        parts += [(started_log(centre), usual) for centre in (tissue, *enriched)]
        chances += [ordinary / tissues, *[_UNUSUAL / types / tissues] * len(enriched)]
    evidence = np.log(chances)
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
