"""The steps of `plate-bayes`: learn the noise, sum up each cell, then learn the prior."""

import numpy as np
from threadpoolctl import threadpool_limits

from deconarena import Prediction
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.dpeak.beads import Beads, Floats, Ints, Untrained, in_threads, with_errors
from deconarena_methods.dpeak.plate_bayes.compiled import Singles
from deconarena_methods.dpeak.plate_bayes.contamination import under_median, under_peaks
from deconarena_methods.dpeak.plate_bayes.likelihood import COLUMNS, MOST, find_candidates
from deconarena_methods.dpeak.plate_bayes.noise import ASSUMED, Noise, learn_noise
from deconarena_methods.dpeak.plate_bayes.posterior import Candidates, Posterior, blocks, posterior
from deconarena_methods.dpeak.plate_bayes.prior import (
    first_prior,
    median_polish,
    next_prior,
    unshrunk,
)

SAMPLED_WELLS = 12
COUNTED_WELLS = 192  # Enough to know a barcode's share of dim beads to 0.004.
SURE = 0.05  # The largest variance of a peak that the noise is learned from.
POOLED_BEADS = 3000  # Enough of a well's beads to tell its brightness and its strays.
FEWEST_WELLS = 3  # With fewer, no majority tells an unusual well from a usual one.
VAGUE = 2.0  # Log2. The spread of a well's genes, which is all that is known of one at first.
GENE_WIDTH_SD = 0.1  # Of the logarithm of a gene's width, about the plate's at its level.
ROUNDS = 4  # Of learning the prior. Twice as many lower the squared error by under 5%.


class PlateBayes(Untrained):
    """Gives each gene's posterior mean and standard error, and needs no training.

    Args:
        prior: False gives each well's own evidence, with only the noise learned from the plate.
    """

    def __init__(self, *, prior: bool = True) -> None:
        self.prior = prior

    def predict(self, plate: Plate) -> Prediction:
        """Linear intensities and their standard errors, wells x genes."""
        filled = np.flatnonzero(plate.counts.any(axis=1))
        moments = np.full((2, *plate.shape, 2), np.nan, np.float32)
        if len(filled):
            wells = plate if len(filled) == len(plate.samples) else plate.take(filled)
            # The matrices are small, and BLAS threads that wait for more would slow the kernels'.
            with threadpool_limits(1, "blas"):
                estimates = self._estimate(wells)
            for moment, values in zip(moments, estimates, strict=True):
                moment[filled] = values.reshape(*wells.shape, 2)
            moments[0] = np.clip(moments[0], *_bead_range(plate))
        moments[:, plate.counts == 0] = np.nan
        return with_errors(plate, moments[0], np.sqrt(moments[1]))

    def _estimate(self, plate: Plate) -> tuple[Singles, Singles]:
        pooled = [_pooled(plate, well) for well in range(len(plate.samples))]
        brightness = np.array([values.mean() for values in pooled], np.float32)
        noise, expected = _survey(plate, pooled, brightness)
        cells = _candidates(plate, pooled, noise, expected)
        estimate = _alone(cells, brightness)
        if not self.prior or len(plate.samples) < FEWEST_WELLS:
            return estimate.mean, estimate.variance
        prior = first_prior(estimate)
        widening = np.zeros(len(plate.genes), np.float32)
        for done in range(ROUNDS):
            estimate = posterior(cells, prior.centre, prior.scale, widening)
            prior = next_prior(prior, estimate, low_rank=done > 0)
            widening = _widening(widening, estimate)
        estimate = posterior(cells, prior.centre, prior.scale, widening)
        return unshrunk(prior, estimate)


def _bead_range(plate: Plate) -> Singles:
    """Each cell's dimmest and brightest bead. No prior takes a value beyond them."""
    ends = np.take(plate.intensities, [plate.offsets[:-1], plate.offsets[1:] - 1], mode="clip")
    levels: Singles = np.log2(np.maximum(ends, 1), dtype=np.float32)
    return levels.reshape(2, *plate.shape, 1)


def _pooled(plate: Plate, well: int) -> Floats:
    start, stop = plate.offsets[:: len(plate.barcodes)][well : well + 2]
    beads = plate.intensities[start : stop : 1 + (stop - start) // POOLED_BEADS]
    return np.log2(np.maximum(beads, 1.0))


def _survey(plate: Plate, pooled: list[Floats], brightness: Singles) -> tuple[Noise, Singles]:
    """The noise, and what to expect of each cell, from a first look at a few typical wells."""
    chosen, counted = (_typical(brightness, count) for count in (SAMPLED_WELLS, COUNTED_WELLS))
    expected = np.zeros((*plate.shape, 4), np.float32)

    def expect(clouds: Floats) -> None:
        tainted = clouds[:, 1] > 0
        expected[:, tainted, 2] = clouds[tainted, 0] + brightness[:, None]
        expected[:, tainted, 3] = clouds[tainted, 1]

    beads = Beads.of_cells(plate, chosen, np.arange(len(plate.barcodes)))
    expect(under_median(beads, plate, brightness, chosen, counted))
    sample = plate.take(chosen)
    cells = _candidates(sample, [pooled[well] for well in chosen], ASSUMED, expected[chosen])
    estimate = _alone(cells, brightness[chosen])
    peaks = estimate.mean.reshape(*sample.shape, 2)
    expect(under_peaks(beads, peaks, brightness[chosen]))
    levels, offsets = median_polish(estimate.mean - brightness[chosen, None])
    expected[..., :2] = levels.reshape(-1, 2) + (brightness + offsets.mean())[:, None, None]
    sure = (estimate.variance.reshape(-1, 2) < SURE).all(axis=-1, keepdims=True)
    return learn_noise(beads, np.where(sure, peaks.reshape(-1, 2), 0).astype(np.float64)), expected


def _typical(brightness: Singles, most: int) -> Ints:
    """Wells spread evenly by brightness, so that their order does not matter."""
    count, ranked = min(most, len(brightness)), np.argsort(brightness, kind="stable")
    return ranked[(np.arange(1, count + 1) * len(ranked)) // (count + 1)]


def _candidates(plate: Plate, pooled: list[Floats], noise: Noise, expected: Singles) -> Candidates:
    widths, shape = noise.widths.astype(np.float32), noise.shape()
    ends, parts = np.empty(plate.shape, np.int64), blocks(len(pooled))

    def work(block: int) -> Singles:
        wells, first = parts[block], parts[block].start * len(plate.barcodes)
        stops, hints = ends[wells].reshape(-1), expected[wells].reshape(-1, 4)
        offsets = plate.offsets[first : first + len(stops) + 1]
        backgrounds = np.array([noise.background(values) for values in pooled[wells]], np.float32)
        table = np.empty((len(stops) * MOST, COLUMNS), np.float32)
        find_candidates(plate.intensities, offsets, hints, backgrounds, widths, shape, table, stops)
        return table[: stops[-1]].copy()

    return Candidates(in_threads(work, len(parts)), ends, plate.counts)


def _alone(cells: Candidates, brightness: Singles) -> Posterior:
    """The posterior of each cell under a vague prior."""
    genes = 2 * cells.ends.shape[1]
    centre = np.repeat(brightness[:, None], genes, axis=1)
    return posterior(cells, centre, np.full_like(centre, VAGUE), np.zeros(genes, np.float32))


def _widening(widening: Singles, estimate: Posterior) -> Singles:
    """A Newton step for the logarithm of each gene's width, relative to the plate's."""
    slope = estimate.wider.sum(axis=0) - widening / GENE_WIDTH_SD**2
    firmness = np.maximum(estimate.firmness.sum(axis=0), 0) + GENE_WIDTH_SD**-2
    moved: Singles = np.clip(widening + np.clip(slope / firmness, -0.1, 0.1), -0.3, 0.3)
    return moved
