"""From linear intensities (level 2) to LISS, quantile-normalised values (3) and z-scores (4).

Arrays are wells x genes. The steps are those of Subramanian and others (2017). NaN stays NaN.
"""

import numpy as np
from numpy.typing import NDArray

from deconarena.contract.data import Floats
from deconarena.contract.measures import ratio
from deconarena.expression.quantiles import quantile_normalise

# The Connectivity Map's log2 reference: the baseline, ten calibrators and two points beyond them.
_CALIBRATED = [5.1293, 5.8989, 6.9109, 7.9208, 8.7097, 9.7448, 10.6169, 11.3459, 12.0601, 12.4597]
REFERENCE = np.array([4.3219, *_CALIBRATED, 12.6328, 12.8443])
# Each calibrator's median intensity over the 376 wells of the contest's plate DPK.CP001.
TYPICAL_CALIBRATORS = np.array(
    [306.5, 573, 492, 1475.5, 2106, 2395.5, 2319, 2902.5, 4192.5, 5306.5]
)
MAD_TO_SD = 1.4826
_FITTED = 11  # The power curve is fitted to the baseline and the calibrators.
_SPAN, _ROBUST_ROUNDS = 4, 5  # Of the pipeline's lowess.
_CEILING, _STEP = 15, 1e-4
_SMALLEST_MAD = 0.1


def log2(intensities: Floats) -> Floats:
    """Log2 of intensities, of which those under 1 count as 1."""
    logs: Floats = np.log2(np.maximum(intensities, 1))
    return logs


def are_z_scores(values: Floats) -> bool:
    """Whether a table is already z-scored. Half of those are negative, and no intensity is."""
    return bool((values < 0).sum() > 0.1 * (~np.isnan(values)).sum())


def known_quantile(values: Floats, share: float, axis: int = 0) -> Floats:
    """A quantile, as MATLAB places it, of the values that are not NaN; NaN where there are none."""
    ordered, count = np.sort(values, axis), (~np.isnan(values)).sum(axis, keepdims=True)
    position = np.clip(share * count - 0.5, 0, np.maximum(count - 1, 0))
    below, above = (
        np.take_along_axis(ordered, side(position).astype(np.intp), axis)
        for side in (np.floor, np.ceil)
    )
    quantile: Floats = (below + (above - below) * (position % 1)).squeeze(axis)
    return quantile


def known_median(values: Floats, axis: int = 0) -> Floats:
    """The median along an axis of the values that are not NaN; NaN where there are none."""
    return known_quantile(values, 0.5, axis)


def completed(values: Floats) -> Floats:
    """`values` with the gene's median for each NaN, or the plate's where the gene has none."""
    missing = np.isnan(values)
    if not missing.any() or missing.all():
        return values
    # Only the genes with a gap need their median, unless one has no value at all.
    genes = missing.any(axis=0) | missing.all(axis=0).any()
    typical, filled = known_median(values[:, genes]), values.copy()
    typical = np.nan_to_num(typical, nan=np.nanmedian(typical))
    filled[:, genes] = np.where(missing[:, genes], typical, values[:, genes])
    return filled


def liss(levels: Floats, calibrators: Floats) -> Floats:
    """Invariant-set scaling: each well's log2 values through `a * x**b + c`, fitted to REFERENCE.

    A well is NaN if it lacks one of its ten log2 calibrators, or if they do not rise.
    """
    a, b, c, _ = (part[:, None] for part in _power_fit(_curves(levels, calibrators)))
    scaled: Floats = np.where(a * b > 0, a * np.maximum(levels, 1) ** b + c, np.nan)
    for well in scaled:  # Values beyond the range keep their order, in steps too small to matter.
        for edge, sign in ((_CEILING, 1), (0, -1)):
            beyond = np.flatnonzero(sign * (well - edge) >= 0)
            ranks = np.unique(sign * well[beyond], return_inverse=True)[1]
            well[beyond] = edge + sign * _STEP * ranks
    return scaled


def badly_calibrated(levels: Floats, calibrators: Floats) -> NDArray[np.bool_]:
    """The wells that cannot be scaled, or that fail two of the pipeline's three checks.

    Those are a calibration slope under 45 degrees, a fit with p over 1e-4 (with 2 and 8 degrees of
    freedom, R squared under 0.9) and scaled quartiles less than 5-fold apart.
    """
    curves, scaled = _curves(levels, calibrators), liss(levels, calibrators)
    unexplained = _power_fit(curves)[3] / (_FITTED * REFERENCE[:_FITTED].var())
    spread = known_quantile(scaled, 0.75, axis=1) - known_quantile(scaled, 0.25, axis=1)
    faults = np.sum([_line(curves)[0] < 1, unexplained > 0.1, np.exp2(spread) < 5], axis=0)
    bad: NDArray[np.bool_] = (faults >= 2) | np.isnan(spread)
    return bad


def qnorm(levels: Floats) -> Floats:
    """Give every well the median of the sorted wells as its distribution.

    A missing value holds its gene's usual place in the well, so that the others keep their ranks.
    """
    missing = np.isnan(levels)
    present = ~missing.all(axis=1)
    normalised = np.full(levels.shape, np.nan)
    if present.any():
        brightness = known_median(levels[present] - known_median(levels), axis=1)[:, None]
        whole = np.where(
            missing[present], completed(levels[present] - brightness) + brightness, levels[present]
        )
        normalised[present] = quantile_normalise(whole, known_median(np.sort(whole, axis=1)))
    return np.where(missing, np.nan, normalised)


def qnorm_uncalibrated(levels: Floats) -> Floats:
    """Level 3 for a plate without calibrators, such as the contest's text files.

    LISS keeps the order within a well, so all that it leaves in level 3 is the common scale, on
    which the floor of `robust_z` acts. That scale is taken from typical calibrators.
    """
    return liss(qnorm(levels), np.tile(np.log2(TYPICAL_CALIBRATORS), (len(levels), 1)))


def robust_z(levels: Floats) -> Floats:
    """Each gene's distance from its median over the plate, in robust SDs."""
    centred = levels - known_median(levels)
    z: Floats = centred / (MAD_TO_SD * np.maximum(known_median(np.abs(centred)), _SMALLEST_MAD))
    return z


def _curves(levels: Floats, calibrators: Floats) -> Floats:
    """Each well's smoothed baseline and calibrators. The pipeline smooths them with two zeros."""
    baseline = np.maximum(known_quantile(levels, 0.01, axis=1), 1)
    points = np.column_stack([baseline, calibrators, np.zeros((len(levels), 2))])
    curves: Floats = np.maximum(_lowess(points)[:, :_FITTED], 1)
    return np.where(np.isnan(points).any(axis=1, keepdims=True), np.nan, curves)


def _lowess(curves: Floats) -> Floats:
    """Robust local lines through each well's curve, against REFERENCE."""
    distances = REFERENCE - REFERENCE[:, None]
    near = np.argsort(np.abs(distances), axis=1)[:, :_SPAN]
    x, y = np.take_along_axis(distances, near, axis=1), curves[:, near]
    tricube = (1 - np.abs(x / x[:, -1:]) ** 3) ** 3

    def smooth(weights: Floats) -> Floats:
        weights = weights / weights.sum(-1, keepdims=True)
        centre = (weights * x).sum(-1, keepdims=True)
        slope = ratio(
            (weights * (x - centre) * y).sum(-1), (weights * (x - centre) ** 2).sum(-1), 0
        )
        fitted: Floats = (weights * y).sum(-1) - slope * centre[..., 0]
        return fitted

    fitted = smooth(tricube)
    for _ in range(_ROBUST_ROUNDS):
        residuals = np.abs(curves - fitted)[:, near]
        scale = 6 * np.median(residuals, axis=-1, keepdims=True)
        # Where most of a window is fitted exactly, no point of it counts as an outlier.
        relative = ratio(residuals, np.where(scale > 1e-9, scale, 0), 0)
        fitted = smooth(tricube * np.maximum(1 - relative**2, 0) ** 2)
    return fitted


def _line(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Slope, intercept and squared error of the reference regressed on each row of `x`."""
    y, centred = REFERENCE[:_FITTED], x - x.mean(axis=1, keepdims=True)
    slope = ratio(centred @ y, (centred**2).sum(axis=1))
    intercept = y.mean() - slope * x.mean(axis=1)
    return slope, intercept, ((slope[:, None] * x + intercept[:, None] - y) ** 2).sum(axis=1)


def _power_fit(curves: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Least squares `a`, `b`, `c` and their error: a search over `b`, given which it is a line."""
    low, high = np.full(len(curves), -4.0), np.full(len(curves), 12.0)
    for _ in range(45):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        lower = _line(curves ** left[:, None])[2] < _line(curves ** right[:, None])[2]
        low, high = np.where(lower, low, left), np.where(lower, right, high)
    a, c, error = _line(curves ** low[:, None])
    return a, low, c, error
