"""Rank genes by the variance of their SCTransform residuals (Hafemeister and Satija 2019, v1).

A gene's count in a cell is negative binomial with mean `exp(intercept + slope * log10(total))`.
For a zero count every term of the model is a smooth function of the cell's total alone, so sums
over cells are taken on a grid of totals and corrected at the stored counts. No dense cells x genes
array is ever made.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from deconarena.errors import InputError

Floats = NDArray[np.float64]

# The defaults of sctransform's `vst`, and the number of cells that Seurat fits it on.
MIN_CELLS = 5
FITTED_GENES = 2000
FITTED_CELLS = 5000
OUTLIER_SCORE = 10
KERNEL_SD = 3 * 0.3706506  # three bandwidths, in the convention of R's ksmooth
# The iteration limit and tolerance of MASS::theta.ml.
THETA_STEPS = 9
THETA_TOLERANCE = np.finfo(float).eps ** 0.25

GRID = 128  # nodes over log10(total)
BLOCK = 2000  # cells handled at a time
MIN_GENES = 20  # fewer give no trend over abundance to regularise by


@dataclass(frozen=True)
class _Counts:
    """The stored counts of some cells, and a quadrature rule for sums over all of them."""

    gene: NDArray[np.intp]
    value: Floats
    depth: Floats  # log10 total of each count's cell
    nodes: Floats
    weights: Floats
    genes: int

    @classmethod
    def of(cls, counts: sparse.csr_array, depth: Floats) -> "_Counts":
        nodes = np.linspace(depth.min(), depth.max() + 1e-9, GRID)
        position = np.interp(depth, nodes, np.arange(GRID))
        left = np.minimum(position.astype(int), GRID - 2)
        weights = np.bincount(left, left + 1 - position, GRID)
        weights = weights + np.bincount(left + 1, position - left, GRID)
        each = np.repeat(depth, np.diff(counts.indptr))
        gene, value = counts.indices.astype(np.intp), counts.data.astype(float)
        return cls(gene, value, each, nodes, weights.astype(float), counts.shape[1])

    def by_gene(self, terms: Floats) -> Floats:
        return np.asarray(np.bincount(self.gene, terms, self.genes), dtype=float)

    def means(self, intercept: Floats, slope: Floats) -> tuple[Floats, Floats]:
        """The expected count on the grid (genes x nodes), and at each stored count."""
        return (
            np.exp(intercept[:, None] + slope[:, None] * self.nodes),
            np.exp(intercept[self.gene] + slope[self.gene] * self.depth),
        )


def rank_genes(counts: sparse.csr_array, genes: pd.Index, *, seed: int = 0) -> pd.DataFrame:
    """The genes found in at least five cells of `counts` (cells x genes), most variable first.

    The columns are `residual_variance` and the regularised `theta`, `intercept` and `slope`.
    """
    rng = np.random.default_rng(seed)
    totals = np.asarray(counts.sum(axis=1), dtype=float).ravel()
    cells = np.flatnonzero(totals > 0)
    depth = np.log10(np.maximum(totals, 1e-300))

    def blocks() -> Iterator[tuple[sparse.csr_array, Floats]]:
        for start in range(0, len(cells), BLOCK):
            rows = cells[start : start + BLOCK]
            yield counts[rows], depth[rows]

    detected, logs = np.zeros(len(genes)), np.zeros(len(genes))
    for block, _ in blocks():
        detected += np.bincount(block.indices, block.data > 0, len(genes))
        logs += np.bincount(block.indices, np.log1p(block.data, dtype=float), len(genes))
    kept = np.flatnonzero(detected >= MIN_CELLS)
    if len(kept) < MIN_GENES:
        raise InputError(
            f"only {len(kept)} genes are found in {MIN_CELLS} or more of {len(cells):,} cells, "
            f"and ranking by SCTransform needs {MIN_GENES}. Give more cells or genes."
        )
    abundance = np.log10(np.expm1(logs[kept] / len(cells)))

    rows = np.sort(rng.choice(cells, min(FITTED_CELLS, len(cells)), replace=False))
    sample = counts[rows][:, kept]
    fitted = _spread_over(abundance, np.flatnonzero((sample > 0).sum(axis=0) >= MIN_CELLS), rng)
    raw = _fit(_Counts.of(sample[:, fitted], depth[rows]))
    theta, intercept, slope = _regularise(raw, abundance[fitted], abundance)

    clip = np.sqrt(len(cells))
    first, second = sum(
        _residual_sums(_Counts.of(block[:, kept], at), theta, intercept, slope, clip)
        for block, at in blocks()
    ) + np.zeros((2, len(kept)))
    variance = (second - first**2 / len(cells)) / (len(cells) - 1)
    table = {"residual_variance": variance, "theta": theta, "intercept": intercept, "slope": slope}
    ranked = pd.DataFrame(table, index=genes[kept].rename("gene"))
    return ranked.sort_values("residual_variance", ascending=False, kind="stable")


def _spread_over(
    abundance: Floats, candidates: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.intp]:
    """The genes to fit, drawn against the density of abundance so that its tails are covered."""
    if len(candidates) <= FITTED_GENES:
        return candidates
    values = abundance[candidates]
    sizes, edges = np.histogram(values, bins=50)
    chance = 1 / sizes[np.digitize(values, edges[1:-1])]
    return np.sort(rng.choice(candidates, FITTED_GENES, replace=False, p=chance / chance.sum()))


def _fit(counts: _Counts) -> Floats:
    """Rows theta, intercept and slope: Poisson regression, then theta by maximum likelihood."""
    total = counts.by_gene(counts.value)
    # At the maximum, the mean depth weighted by expected counts equals that weighted by counts.
    target = counts.by_gene(counts.value * counts.depth) / total
    offsets = counts.nodes - target[:, None]
    slope = np.full(counts.genes, np.log(10))
    for _ in range(25):
        mass = counts.weights * np.exp(slope[:, None] * offsets)
        mass /= mass.sum(axis=1, keepdims=True)
        mean = (mass * offsets).sum(axis=1)
        slope -= np.clip(mean / ((mass * offsets**2).sum(axis=1) - mean**2 + 1e-9), -1, 1)
    intercept = np.log(total / (np.exp(slope[:, None] * counts.nodes) @ counts.weights))
    return np.array([_theta(counts, *counts.means(intercept, slope)), intercept, slope])


def _theta(counts: _Counts, grid: Floats, mu: Floats) -> Floats:
    """Newton's method on the negative binomial likelihood, from the moment estimate."""
    cells, y = counts.weights.sum(), counts.value
    theta = cells / np.maximum(cells + counts.by_gene((y / mu - 1) ** 2 - 1), 1e-9)
    # The gamma terms depend only on the gene and the count, and few such pairs differ.
    level, levels = pd.factorize(y)
    pairs, times = np.unique(counts.gene * len(levels) + level, return_counts=True)
    gene, count = pairs // len(levels), levels[pairs % len(levels)]
    moving = np.ones(counts.genes, dtype=bool)
    for _ in range(THETA_STEPS):
        theta = np.where(moving, np.abs(theta), theta)
        t = np.abs(theta)[:, None]
        own, inverse = t[gene, 0], 1 / (mu + t[counts.gene, 0])
        digamma = times * (special.digamma(own + count) - special.digamma(own))
        trigamma = times * (special.zeta(2, own) - special.zeta(2, own + count))
        score = (grid / (grid + t) - np.log1p(grid / t)) @ counts.weights
        score += np.bincount(gene, digamma, counts.genes) - counts.by_gene(y * inverse)
        information = -((grid / (grid + t)) ** 2 / t) @ counts.weights
        information += np.bincount(gene, trigamma, counts.genes) - counts.by_gene(y * inverse**2)
        step = np.divide(score, information, np.zeros_like(score), where=information != 0)
        theta += step * moving
        moving &= np.abs(step) > THETA_TOLERANCE
    return np.asarray(np.maximum(theta, 1e-7))


def _regularise(raw: Floats, fitted: Floats, abundance: Floats) -> tuple[Floats, Floats, Floats]:
    """Each parameter smoothed over abundance, without outliers; theta as overdispersion."""
    parameters = np.column_stack([np.log10(1 + 10**fitted / raw[0]), raw[1], raw[2]])
    usual = ~_outliers(parameters, fitted)
    parameters, fitted = parameters[usual], fitted[usual]
    at = np.linspace(fitted.min(), fitted.max(), 512)
    distance = ((at[:, None] - fitted) / (KERNEL_SD * sheather_jones(fitted))) ** 2
    kernel = np.exp(-0.5 * (distance - distance.min(axis=1, keepdims=True)))
    smooth = kernel @ parameters / kernel.sum(axis=1, keepdims=True)
    excess, intercept, slope = (np.interp(abundance, at, column) for column in smooth.T)
    return 10**abundance / np.maximum(10**excess - 1, 1e-12), intercept, slope


def _outliers(parameters: Floats, abundance: Floats) -> NDArray[np.bool_]:
    """Genes with a parameter far from its neighbours' in both of two staggered binnings."""
    width = max(np.ptp(abundance) * sheather_jones(abundance) / 2, 1e-9)
    frame, scores = pd.DataFrame(parameters), []
    for shift in (0, 0.5):
        bins = np.floor((abundance - abundance.min()) / width + shift)
        gap = (frame - frame.groupby(bins).transform("median")).abs()
        mad = 1.4826 * gap.groupby(bins).transform("median")
        scores.append((gap / (mad + np.finfo(float).eps)).to_numpy())
    return np.asarray((np.minimum(*scores) > OUTLIER_SCORE).any(axis=1))


def sheather_jones(values: Floats) -> float:
    """The solve-the-equation bandwidth of Sheather and Jones (1991), on binned values."""
    n = len(values)
    scale = min(values.std(ddof=1), np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349) or 1.0
    sizes, edges = np.histogram(values, bins=1000)
    pairs = np.correlate(sizes, sizes, "full")
    gaps = np.arange(-999, 1000) * (edges[1] - edges[0])

    def roughness(h: float, order: int) -> float:
        derivative = special.eval_hermitenorm(order, gaps / h) * np.exp(-0.5 * (gaps / h) ** 2)
        return abs(
            float(pairs @ derivative / (n * (n - 1) * h ** (order + 1) * np.sqrt(2 * np.pi)))
        )

    ratio = roughness(1.24 * scale * n ** (-1 / 7), 4) / roughness(1.23 * scale * n ** (-1 / 9), 6)

    def gap(h: float) -> float:
        pilot = 1.357 * ratio ** (1 / 7) * h ** (5 / 7)
        return float((2 * np.sqrt(np.pi) * n * roughness(pilot, 4)) ** -0.2 - h)

    widest = float(1.144 * scale * n**-0.2)  # the oversmoothed bandwidth
    low, high = widest / 20, widest * 3
    return float(optimize.brentq(gap, low, high)) if gap(low) * gap(high) < 0 else widest


def _residual_sums(
    counts: _Counts, theta: Floats, intercept: Floats, slope: Floats, clip: float
) -> Floats:
    """The sums of each gene's clipped Pearson residuals, and of their squares."""
    grid, mu = counts.means(intercept, slope)
    empty = np.maximum(-np.sqrt(grid / (1 + grid / theta[:, None])), -clip)
    sd = np.sqrt(mu + mu**2 / theta[counts.gene])
    real, assumed = np.clip((counts.value - mu) / sd, -clip, clip), np.maximum(-mu / sd, -clip)
    return np.array(
        [empty**k @ counts.weights + counts.by_gene(real**k - assumed**k) for k in (1, 2)]
    )
