"""What the rest of the plate expects of each gene in each well, and how firmly.

The centre is the gene's level, the well's offset and a low-rank term, each with the value's own
part in it taken out. The scale is the gene's times the well's.
"""

from dataclasses import dataclass

import numpy as np

from deconarena_methods.dpeak.plate_bayes.compiled import Singles
from deconarena_methods.dpeak.plate_bayes.posterior import FREEDOM, Posterior

MAD_TO_SCALE = 1.3  # For Student's t with three degrees of freedom.
CLIP = 3.0  # Scales. A value further than this from its centre counts as if it were this far.
TYPICAL_COUNT = 6  # A typical gene's or well's scale counts as this many values of each one's own.
FINEST = 0.03  # Log2. No gene is expected more closely than this.
RUSH = 0.9  # Plain expectation maximisation has 0.5, and takes more rounds to the same scales.
MOST_LEVERAGE = 0.9
MOST_LOST = 0.5  # Beyond this share, restoring variance would mostly magnify noise.


@dataclass(frozen=True)
class Prior:
    """Student-t priors on log2 levels. `centre` is wells x genes."""

    centre: Singles
    well_scale: Singles
    gene_scale: Singles

    @property
    def scale(self) -> Singles:
        """Wells x genes."""
        scale: Singles = np.maximum(self.well_scale[:, None] * self.gene_scale, FINEST)
        return scale


def median_polish(levels: Singles) -> tuple[Singles, Singles]:
    """Each gene's level and each well's offset, from wells x genes."""
    offsets = _median(levels - _median(levels.T))
    return _median((levels - offsets[:, None]).T), offsets


def first_prior(estimate: Posterior) -> Prior:
    """Levels, offsets and scales by medians, which wrongly oriented wells do not sway."""
    levels, offsets = median_polish(estimate.mean)
    centre = offsets[:, None] + levels
    distance = (np.abs(estimate.mean - centre) + np.sqrt(estimate.variance) / 2).astype(np.float32)
    gene_scale: Singles = MAD_TO_SCALE * _median(distance.T) + np.float32(FINEST)
    return Prior(centre, MAD_TO_SCALE * _median(distance / gene_scale) + 0.1, gene_scale)


def next_prior(prior: Prior, estimate: Posterior, *, low_rank: bool) -> Prior:
    """The prior that `estimate`, made under `prior`, suggests."""
    scale = prior.scale
    surprise = np.clip(estimate.mean - prior.centre, -CLIP * scale, CLIP * scale)
    values = prior.centre + surprise
    well_share, gene_share = (s**-2 / (s**-2).sum() for s in (prior.well_scale, prior.gene_scale))
    residual = values - well_share @ values
    residual -= (residual @ gene_share)[:, None]
    if low_rank:
        unit = prior.well_scale[:, None] * prior.gene_scale
        noise = float(np.mean((surprise / unit) ** 2))
        shared, well_leverage, gene_leverage = _low_rank(residual / unit, noise)
        residual -= shared * unit
        well_share, gene_share = well_share + well_leverage, gene_share + gene_leverage
    residual /= 1 - np.minimum(well_share, MOST_LEVERAGE)[:, None]
    residual /= 1 - np.minimum(gene_share, MOST_LEVERAGE)
    centre = values - residual

    # One step of expectation maximisation for the scales of a Student t.
    squares = ((estimate.mean - centre) ** 2 + estimate.variance) / scale**2
    squares *= (FREEDOM + 1) / (FREEDOM + squares)
    wells, genes = squares.shape
    by_gene = squares.mean(axis=0)
    gene_scale = _towards_typical(prior.gene_scale * by_gene**RUSH, wells)
    well_scale = _towards_typical(
        prior.well_scale * (squares @ (1 / by_gene) / genes) ** RUSH, genes
    )
    return Prior(centre, well_scale, gene_scale)


def unshrunk(prior: Prior, estimate: Posterior) -> tuple[Singles, Singles]:
    """Estimates that differ between wells as much as the truth does, and their squared errors.

    Posterior means lie closer to the prior's centre than the truth, which would make replicates
    agree too well. Each is moved out until the variance that it lost is back (Louis, 1984).
    """
    scale, surprise = prior.scale, estimate.mean - prior.centre
    spread = (FREEDOM * scale**2 + surprise**2) / (FREEDOM + 1)
    lost = np.minimum(estimate.variance / spread, MOST_LOST)
    shift = np.clip(surprise, -2 * scale, 2 * scale) * (1 / np.sqrt(1 - lost) - 1)
    return estimate.mean + shift, estimate.variance + shift**2


def _low_rank(values: Singles, noise: float) -> tuple[Singles, Singles, Singles]:
    """The part of `values` that stands out from white noise, and each row's and column's leverage.

    Components are shrunk as in Gavish and Donoho (2017), which drops those that noise would give.
    """
    wells, genes = values.shape
    powers, patterns = np.linalg.eigh(values @ values.T)
    ratio, strength = wells / genes, powers / (genes * max(noise, 1e-6))
    kept = strength > (1 + ratio**0.5) ** 2
    patterns, strength = patterns[:, kept], strength[kept]
    shrink = np.sqrt(np.maximum((strength - ratio - 1) ** 2 - 4 * ratio, 0)) / strength
    loadings = patterns.T @ values
    return (patterns * shrink) @ loadings, patterns**2 @ shrink, shrink / powers[kept] @ loadings**2


def _towards_typical(scales: Singles, count: int) -> Singles:
    typical = _median(scales[None])
    moved: Singles = np.sqrt(
        (count * scales**2 + TYPICAL_COUNT * typical**2) / (count + TYPICAL_COUNT)
    )
    return moved


def _median(values: Singles) -> Singles:
    """Of each row. Sorting is several times faster than `np.median` on such short rows."""
    ordered, count = np.sort(np.ascontiguousarray(values)), values.shape[1]
    middle: Singles = (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2
    return middle
