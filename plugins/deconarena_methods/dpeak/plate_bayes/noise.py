"""The bead noise of a plate, learned from cells whose two peaks are far apart."""

from dataclasses import dataclass

import numpy as np

from deconarena.tasks.dpeak.normalise import MAD_TO_SD
from deconarena.tasks.dpeak.plate import HIGH_SHARE
from deconarena_methods.dpeak.beads import BINS_PER_LOG2, Beads, Floats, pooled_density
from deconarena_methods.dpeak.plate_bayes.compiled import Singles

LEVELS = np.arange(25)
GRID = np.linspace(-12, 12, 241)  # Distances from a peak, in widths.
SPACING = GRID[1] - GRID[0]
FAR_APART = 5.0  # Widths.
UNLIKE = 0.15  # The share of strays that resemble no beads of the well, and spread over 16 log2.
# What is assumed counts as this many beads, so that a plate with few clear cells keeps it.
ASSUMED_BEADS = 300
MOST_BEADS = 60_000


@dataclass(frozen=True)
class Noise:
    """How beads scatter.

    Attributes:
        widths: A peak's width at each of `LEVELS`.
        form: The logarithms of a peak's (a, a, b, b), dim side first, and its mode.
        strays: The share of beads that belong to neither peak.
    """

    widths: Floats
    form: Floats
    strays: float

    def shape(self) -> Singles:
        """The peak as the likelihood takes it, with its median at zero."""
        height = _heights(self.form, GRID)
        mass = height / height.sum()
        median = np.interp(0.5, mass.cumsum() - mass / 2, GRID)
        information = (mass * np.gradient(np.log(mass), SPACING) ** 2).sum()
        rest = [self.form[4] - median, 1 / (height.sum() * SPACING), information]
        return np.array([*np.exp(self.form[:4]), *rest], np.float32)

    def background(self, values: Floats) -> Floats:
        """The density of strays by bin, relative to the peaks', in a well with these beads."""
        density = (1 - UNLIKE) * pooled_density(values) + UNLIKE / 16
        return self.strays / (1 - self.strays) * density


# Widths that follow the curve of Qiu and others (2020), and a peak with tails like Student's t(7).
ASSUMED = Noise(
    np.minimum(0.2 + 5.3 * np.exp2(-0.75 * LEVELS), 1.0),
    np.array([-1.2, -1.2, -3.8, -3.8, 0]),
    0.025,
)


def learn_noise(beads: Beads, peaks: Floats) -> Noise:
    """Fit the noise around first estimates of the cells' `peaks`: cells x 2."""
    gap = np.abs(peaks[..., 0] - peaks[..., 1])
    clear = gap > FAR_APART * np.interp(peaks, LEVELS, ASSUMED.widths).mean(axis=-1)
    counts, pooled = beads.counts, beads.values
    clear &= counts > 0
    every = 1 + counts[clear].sum() // MOST_BEADS
    clear &= (clear.cumsum() - 1) % every == 0
    if not clear.any():
        return ASSUMED
    values = pooled[np.repeat(clear, counts)]
    levels = np.repeat(peaks[clear], counts[clear], axis=0).T
    bins = (values * BINS_PER_LOG2).astype(np.intp)
    stray_form = ASSUMED.background(pooled[::8])[bins] * (1 - ASSUMED.strays) / ASSUMED.strays

    widths = _widths(values, levels)
    width = np.interp(levels, LEVELS, widths)
    places = np.clip(np.rint(((values - levels) / width - GRID[0]) / SPACING), 0, len(GRID) - 1)
    places = places.astype(np.intp)
    shares = np.array([[HIGH_SHARE], [1 - HIGH_SHARE]]) / (width * SPACING)
    form, strays = ASSUMED.form, ASSUMED.strays
    for _ in range(4):
        own = (1 - strays) * shares * _masses(form)[places]
        members = own / (own.sum(axis=0) + strays * stray_form)
        lost = len(values) - members.sum() + ASSUMED_BEADS * ASSUMED.strays
        strays = float(np.clip(lost / (len(values) + ASSUMED_BEADS), 0.005, 0.3))
        seen = np.bincount(places.ravel(), members.ravel(), len(GRID))
        form = _fit_form(form, seen + ASSUMED_BEADS * _masses(ASSUMED.form))
    return Noise(widths, form, strays)


def _widths(values: Floats, levels: Floats) -> Floats:
    """The assumed curve, scaled to the beads' robust SD: as a whole, then level by level."""
    level = np.where(np.abs(values - levels[0]) < np.abs(values - levels[1]), *levels)
    spread = MAD_TO_SD * np.abs(values - level) / np.interp(level, LEVELS, ASSUMED.widths)
    overall, knots = max(float(np.median(spread)), 0.1), np.rint(level)
    factors = np.ones(len(LEVELS))
    for knot in LEVELS:
        if len(near := spread[knots == knot]):
            trust = len(near) / (len(near) + ASSUMED_BEADS)
            factors[knot] = max(np.median(near) / overall, 0.1) ** trust
    widths: Floats = ASSUMED.widths * overall * factors
    return widths


def _heights(form: Floats, z: Floats) -> Floats:
    u = z - form[4]
    side = (u >= 0).astype(np.intp)
    heights: Floats = (1 + np.exp(form[side]) * u**2 + np.exp(form[2 + side]) * u**4) ** -2
    return heights


def _masses(form: Floats) -> Floats:
    heights = _heights(form, GRID)
    masses: Floats = heights / heights.sum()
    return masses


def _fit_form(form: Floats, seen: Floats) -> Floats:
    """A few damped steps of Fisher scoring towards the histogram `seen`."""
    nudge = 1e-4
    for _ in range(3):
        masses = _masses(form)
        scores = (
            np.log([_masses(form + nudge * unit) / masses for unit in np.eye(len(form))]) / nudge
        )
        information = (scores * masses) @ scores.T + 1e-4 * np.eye(len(form))
        step = np.linalg.solve(information, scores @ seen / seen.sum())
        form = form + step / max(1, np.abs(step).max())
    return form
