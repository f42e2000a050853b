"""Simulated L1000 plates: expression in each well, its DUO beads, and a noisy UNI measurement.

Levels and spreads are in log2 units. Bead statistics are those measured on the contest's plate
DPK.CP001; docs/dpeak.md sets them beside the simulator's.
"""

from dataclasses import dataclass
from statistics import NormalDist
from string import ascii_uppercase

import numpy as np
import pandas as pd
from numpy.random import Generator

from deconarena.contract.data import Cohort, Floats, Truth
from deconarena.errors import InputError, unknown_name
from deconarena.formats.beads import BRIGHTEST
from deconarena.tasks.dpeak.plate import (
    HIGH_SHARE,
    PAIRED_BARCODES,
    Plate,
    offsets_of,
    sorted_by_cell,
    synthetic_genes,
)

# Quantiles of the distance between a barcode's two peaks. Fits overstate those under 0.5.
SEPARATIONS = ([0, 0.05, 0.25, 0.5, 0.75, 0.95, 1], [0, 0.15, 0.77, 1.66, 2.75, 4.38, 6])
# Robust SD of the beads within a peak, by its level.
_WIDTHS = ([5, 6, 7, 8, 9, 10, 11, 12, 13], [0.5, 0.37, 0.31, 0.26, 0.25, 0.23, 0.22, 0.19, 0.18])
_LEVEL_RANGE = (4.5, 14.0)
SHARE_SD = 0.017  # Of the high gene's share of the beads, over barcodes.
_STRAYS = 0.023  # Beads of another colour that are read as this one.
_ZEROS = 0.002
_SPIKES = 1e-5
_PROGRAMS = 12  # Eight components carry 80% of the variance of the holdout plate's z-scores.
_RESIDUALS = 2**16  # The size of the table that bead noise is drawn from.
_ROW, _ROWS = 24, 16


@dataclass(frozen=True)
class _Design:
    """A kind of plate. The UNI noise is set so that the benchmark scores as it did on real ones.

    Attributes:
        strength, spread: median and log SD of a perturbation's effect, in a gene's own SDs.
        brightness: SD of a well's offset, which all its genes share.
        uni_brightness, uni_noise: SD of UNI's own offset for a well, and of its error in a value.
    """

    replicates: int
    strength: float
    spread: float
    brightness: float
    uni_brightness: float
    uni_noise: float


_DESIGNS = {
    "compound": _Design(10, 0.85, 1.05, 0.13, 0.245, 0.055),
    "shrna": _Design(4, 1.0, 0.65, 0.2, 0.175, 0.085),
}


@dataclass(frozen=True, eq=False)
class SimulatedPlate:
    """Beads with their truth, wells x genes on the linear scale.

    Attributes:
        exact: the median of the distribution that each gene's beads were drawn from.
        uni: a separate, noisy detection of the same samples, as the contest's truth was.
        layout: each well's `perturbation`, `pert_type` and knocked-down `target`.
    """

    plate: Plate
    exact: pd.DataFrame
    uni: pd.DataFrame
    layout: pd.DataFrame

    def cohort(self, truth: str = "uni") -> Cohort:
        """The plate with its `uni` or `exact` truth."""
        if truth not in ("uni", "exact"):
            raise unknown_name("truth", truth, ["uni", "exact"])
        values = self.uni if truth == "uni" else self.exact
        context = {"high_genes": list(self.plate.high_genes)}
        return Cohort(self.plate, Truth(values, annotations=self.layout, context=context))


def simulate_plate(
    kind: str = "compound",
    *,
    wells: int = 372,
    barcodes: int = len(PAIRED_BARCODES),
    beads: float = 84,
    noise: str = "measured",
    correlated: bool = True,
    seed: int | list[int] = 0,
) -> SimulatedPlate:
    """A plate of a new cell line: every seed has its own gene levels and perturbations.

    Args:
        kind: `compound` (10 replicates) or `shrna` (4 replicates, each knocking down a gene).
        beads: the mean number for a barcode in a well.
        noise: `measured`, or `skewed` for lopsided peaks and a third population on some barcodes.
        correlated: False leaves genes nothing in common but the brightness of their well.
    """
    if kind not in _DESIGNS:
        raise unknown_name("kind of plate", kind, _DESIGNS)
    if noise not in ("measured", "skewed"):
        raise unknown_name("bead noise", noise, ["measured", "skewed"])
    for name, value, most in (
        ("wells", wells, _ROW * _ROWS),
        ("barcodes", barcodes, len(PAIRED_BARCODES)),
        ("beads", beads, 1000),
    ):
        kinds = (int, float) if name == "beads" else (int, np.integer)
        if not isinstance(value, kinds) or not 1 <= value <= most:
            raise InputError(f"{name} must be a number from 1 to {most}, not {value!r}.")
    design = _DESIGNS[kind]
    biology, detection, second_detection = np.random.default_rng(seed).spawn(3)
    names = pd.Index([f"{ascii_uppercase[w // _ROW]}{w % _ROW + 1:02}" for w in range(wells)])
    colours, high, low = synthetic_genes(barcodes)
    genes = high.append(low)

    treatment = _treatments(biology, wells, design.replicates)
    effects = _effects(biology, treatment, len(genes), design)
    if not correlated:
        effects = biology.permuted(effects, axis=0)
    layout = pd.DataFrame(
        {
            "perturbation": [f"{kind}-{t}" if t else "control" for t in treatment],
            "pert_type": np.where(treatment, "trt_sh" if kind == "shrna" else "trt_cp", "ctl"),
            "target": None,
        },
        index=names,
    )
    if kind == "shrna":
        targets, depths = _knock_downs(biology, treatment, len(genes))
        effects[np.arange(wells), targets] -= depths
        layout["target"] = np.where(treatment, genes[targets], None)
    brightness = design.brightness * _heavy(biology, (wells, 1))
    levels = np.clip(_gene_levels(biology, barcodes) + effects + brightness, *_LEVEL_RANGE)

    plate = Plate(names, colours, high, low, *_beads(detection, levels, beads, noise == "skewed"))
    exact, uni = (
        pd.DataFrame(np.exp2(values), index=names, columns=genes)
        for values in (levels, _uni(second_detection, levels, design))
    )
    return SimulatedPlate(plate, exact, uni, layout)


def _heavy(random: Generator, shape: tuple[int, ...], freedom: int = 5) -> Floats:
    """Student's t, scaled to unit variance."""
    values: Floats = random.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom)
    return values


def _gene_levels(random: Generator, barcodes: int) -> Floats:
    brighter = np.minimum(random.normal(11.2, 0.9, barcodes), 13.3)
    dimmer = np.maximum(brighter - np.interp(random.random(barcodes), *SEPARATIONS), 5.5)
    high_is_dimmer = random.random(barcodes) < 0.47
    return np.where(high_is_dimmer, [dimmer, brighter], [brighter, dimmer]).ravel()


def _treatments(random: Generator, wells: int, replicates: int) -> np.ndarray:
    """Each well's perturbation, from 1; 0 for the controls, which fill at least 7% of a plate."""
    count = max(int(0.93 * wells) // replicates, 1)
    treated = np.repeat(np.arange(1, count + 1), replicates)[:wells]
    return random.permutation(np.pad(treated, (0, wells - len(treated))))


def _effects(random: Generator, treatment: np.ndarray, genes: int, design: _Design) -> Floats:
    """Each gene's change in each well: its perturbation's signature, and the well's own state.

    Half of a signature's variance and 40% of a state's lie along programs that genes share.
    """
    wells, count = len(treatment), treatment.max() + 1
    weights = 1 / np.sqrt(np.arange(1, _PROGRAMS + 1))
    programs = _heavy(random, (_PROGRAMS, genes)) * (weights / np.linalg.norm(weights))[:, None]

    def profiles(rows: int, shared: float, freedom: int) -> Floats:
        common = random.normal(size=(rows, _PROGRAMS)) @ programs
        own = _heavy(random, (rows, genes), freedom)
        mixed: Floats = np.sqrt(shared) * common + np.sqrt(1 - shared) * own
        return mixed

    # Even quantiles, not draws: the few strongest perturbations decide a plate's scores.
    places = [NormalDist().inv_cdf((rank + 0.5) / (count - 1)) for rank in range(count - 1)]
    strengths = np.r_[0, design.strength * np.exp(design.spread * np.array(places))]
    signatures = strengths[:, None] * profiles(count, 0.5, 3)
    potency = random.lognormal(0, 0.15, (wells, 1))
    variability = 0.1 * random.lognormal(0, 0.55, genes)
    changes = variability * (potency * signatures[treatment] + 0.8 * profiles(wells, 0.4, 5))
    bounded: Floats = 5 * np.tanh(changes / 5)  # No gene moves more than 32-fold.
    return bounded


def _knock_downs(random: Generator, treatment: np.ndarray, genes: int) -> tuple[np.ndarray, Floats]:
    """Each well's target and how far it falls. One hairpin in ten does nothing."""
    count = treatment.max() + 1
    targets = random.choice(genes, count, replace=count > genes)
    depths = random.gamma(5, 0.35, count) * (random.random(count) > 0.1)
    depths[0] = 0
    return targets[treatment], depths[treatment] * random.lognormal(0, 0.15, len(treatment))


def _residuals(random: Generator, skewed: bool) -> Floats:
    """Draws of bead noise with median 0 and robust SD 1; the long tail is the dim one."""
    draws = random.standard_t(10, _RESIDUALS)
    skew = 0.35 if skewed else 0.06
    draws = np.maximum((1 - np.exp(-skew * draws)) / skew, -20)
    draws -= np.median(draws)
    scaled: Floats = draws / (1.4826 * np.median(np.abs(draws)))
    return scaled


def _beads(
    random: Generator, levels: Floats, mean_count: float, skewed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A plate's `intensities` and `offsets`."""
    wells, genes = levels.shape
    barcodes = genes // 2
    share = random.normal(HIGH_SHARE, SHARE_SD, barcodes)
    abundance = np.tile(random.lognormal(0, 0.09, barcodes), 2) * np.r_[share, 1 - share]
    counts = random.poisson(mean_count * random.lognormal(0, 0.05, (wells, 1)) * abundance)
    widths = np.interp(levels, *_WIDTHS) * random.lognormal(0, 0.1, genes)
    residuals = _residuals(random, skewed)
    # On one real plate a fifth of one barcode's beads lay about 3.5 below its peak.
    tainted = (random.random(barcodes) < 0.05 * skewed) * random.uniform(0.05, 0.2, barcodes)
    parts = []
    for well in range(wells):
        gene = np.repeat(np.arange(genes), counts[well])
        barcode, size = gene % barcodes, len(gene)
        noise = residuals[random.integers(_RESIDUALS, size=size)]
        beads = levels[well][gene] + widths[well][gene] * noise
        if skewed:
            beads -= 3.5 * (random.random(size) < tainted[barcode])
        fate = random.random(size)
        stray = np.flatnonzero(fate < _STRAYS)
        beads[stray] = beads[random.integers(max(size, 1), size=len(stray))]
        beads[fate < _SPIKES] = 18
        beads[fate > 1 - _ZEROS] = -np.inf
        parts.append(sorted_by_cell(barcode, np.minimum(np.rint(np.exp2(beads)), BRIGHTEST)))
    return np.concatenate(parts), offsets_of(counts[:, :barcodes] + counts[:, barcodes:])


def _uni(random: Generator, levels: Floats, design: _Design) -> Floats:
    """UNI reads the high and the low genes on two further plates, each with its own offsets."""
    wells, genes = levels.shape
    offsets = design.uni_brightness * (
        0.95 * _heavy(random, (wells, 1)) + 0.3 * _heavy(random, (wells, 2))
    )
    spread = design.uni_noise * random.lognormal(0, 0.3, genes) * np.interp(levels, *_WIDTHS) / 0.23
    measured: Floats = levels + np.repeat(offsets, genes // 2, axis=1)
    return measured + spread * _heavy(random, levels.shape)
