"""Real beads with known truth: single-gene clouds cut from clear barcodes and paired anew."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Truth
from deconarena.errors import InputError
from deconarena.tasks.dpeak.plate import (
    FEW_BEADS,
    HIGH_SHARE,
    Plate,
    offsets_of,
    sorted_by_cell,
    synthetic_genes,
)
from deconarena.tasks.dpeak.simulate import SEPARATIONS, SHARE_SD

_FAR_APART = 1.5  # log2. The cut is then about three bead SDs from each peak.
_CLEAR_WELLS = 0.8  # The share of wells in which a barcode's peaks must be that far apart.
_MOST_SHOWN = 0.7  # The share of a cloud that a method sees; the rest is its truth.
_FEWEST_KEPT = 5  # A median of fewer beads is no truth.


@dataclass(frozen=True, eq=False)
class Cloud:
    """One gene's beads in each well, and whether the cut that gave them was clear there."""

    beads: list[NDArray[np.int32]]
    clear: NDArray[np.bool_]
    level: float


def cut_clouds(plate: Plate) -> list[Cloud]:
    """The high gene's beads from every barcode whose two peaks are far apart.

    The low gene's cloud is too small to be split into beads to show and beads to keep back.
    """
    wells, barcodes = plate.shape
    clouds = []
    for barcode in range(barcodes):
        cells = [plate.beads(well, barcode) for well in range(wells)]
        cuts = np.array([_cut(np.log2(np.maximum(cell, 1))) for cell in cells])
        dimmer, sizes = cuts[:, 0].astype(int), np.array([len(cell) for cell in cells])
        high_is_dimmer = 2 * dimmer.sum() > sizes.sum()
        share = (dimmer if high_is_dimmer else sizes - dimmer) / np.maximum(sizes, 1)
        clear = (cuts[:, 2] - cuts[:, 1] > _FAR_APART) & (share > 0.45) & (share < 0.85)
        if clear.mean() >= _CLEAR_WELLS:
            parts = zip(cells, dimmer, strict=True)
            beads = [cell[:cut] if high_is_dimmer else cell[cut:] for cell, cut in parts]
            level = np.median(cuts[clear, 1 if high_is_dimmer else 2])
            clouds.append(Cloud(beads, clear, float(level)))
    return clouds


def repair_plate(plate: Plate, seed: int | list[int] = 0) -> Cohort:
    """A new plate from `plate`'s clouds, whose truth is the median of the beads kept back."""
    return pair_clouds(cut_clouds(plate), plate.samples, seed)


def pair_clouds(clouds: list[Cloud], wells: pd.Index, seed: int | list[int] = 0) -> Cohort:
    """Pair clouds at the separations of a real plate. No bead is shifted, or used twice."""
    if len(clouds) < 2:
        raise InputError("fewer than two barcodes have peaks far enough apart to be paired anew")
    random = np.random.default_rng(seed)
    pairs = _partners(random, np.array([cloud.level for cloud in clouds]))
    truth = np.full((len(wells), 2, len(pairs)), np.nan)
    # Clouds differ in size, so each is thinned to give its pair a bead ratio like a real one's.
    sizes = np.array([sum(map(len, cloud.beads)) for cloud in clouds])[pairs]
    share = random.normal(HIGH_SHARE, SHARE_SD, len(pairs))
    chances = np.column_stack([share, 1 - share]) / sizes
    chances *= _MOST_SHOWN / chances.max(axis=1, keepdims=True)
    shown, cells = [], []
    for (barcode, side), chosen in np.ndenumerate(pairs):
        cloud = clouds[chosen]
        for well, beads in enumerate(cloud.beads):
            seen = random.random(len(beads)) < chances[barcode, side]
            shown.append(beads[seen])
            cells.append(np.full(seen.sum(), well * len(pairs) + barcode))
            if cloud.clear[well] and (~seen).sum() >= _FEWEST_KEPT:
                truth[well, side, barcode] = np.median(beads[~seen])
    cell = np.concatenate(cells)
    plate = Plate(
        wells,
        *synthetic_genes(len(pairs)),
        sorted_by_cell(cell, np.concatenate(shown)),
        offsets_of(np.bincount(cell, minlength=len(wells) * len(pairs))),
    )
    values = plate.frame(truth[:, 0], truth[:, 1])
    return Cohort(plate, Truth(values, context={"high_genes": list(plate.high_genes)}))


def _cut(beads: NDArray[np.floating]) -> tuple[int, float, float]:
    """The number of sorted beads in the dimmer cloud, and the two medians, by 2-medians."""
    size = len(beads)
    if size < FEW_BEADS:
        return size // 2, np.nan, np.nan
    cut, dim, bright = 0, beads[size // 6], beads[-size // 6]
    for _ in range(3):
        cut = min(max(int(beads.searchsorted((dim + bright) / 2)), 1), size - 1)
        dim, bright = beads[cut // 2], beads[(cut + size) // 2]
    return cut, dim, bright


def _partners(random: Generator, levels: NDArray[np.floating]) -> NDArray[np.intp]:
    """Pairs x (high, low): each cloud takes the free one nearest to a drawn separation."""
    free, pairs = list(random.permutation(len(levels))), []
    while len(free) > 1:
        first = free.pop()
        wanted = np.interp(random.random(), *SEPARATIONS)
        second = free.pop(int(np.argmin(abs(abs(levels[free] - levels[first]) - wanted))))
        pairs.append(random.permutation([first, second]))
    return np.array(pairs)
