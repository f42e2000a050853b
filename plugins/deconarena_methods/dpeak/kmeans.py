"""The Connectivity Map's production method: viable k-means, then flip adjustment."""

import numpy as np
import pandas as pd

from deconarena.formats.compiled import kernel
from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate
from deconarena_methods.dpeak.beads import (
    LEGACY_GATE,
    SMALLEST_CLUSTER,
    SMALLEST_SHARE,
    Beads,
    Floats,
    Ints,
    Untrained,
    by_well,
    table,
)
from deconarena_methods.dpeak.flips import odds_of_swap, swapped

# The pipeline's recorded parameters.
MOST_CLUSTERS = 4
RESTARTS = 5
EXPECTED_SHARES = (0.65, 0.35)
SWAP_POSTERIOR = 0.4
FLIP_ROUNDS = 100
RESTLESS = 3  # Swaps after which a well no longer keeps the adjustment going.


class KMeans(Untrained):
    """Chooses the clustering whose two largest shares are nearest to 65% and 35%.

    Args:
        flip: Whether to swap calls that look like the other gene's across the plate.
        seed: For the random restarts.
    """

    def __init__(self, *, flip: bool = True, seed: int = 0) -> None:
        self.flip = flip
        self.seed = seed

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, rounded as the pipeline rounds them."""
        shape = (len(plate.barcodes), RESTARTS, MOST_CLUSTERS)
        draws = np.random.default_rng(self.seed).random(shape)
        calls = by_well(plate, lambda beads: _calls(beads, draws), LEGACY_GATE)
        if self.flip:
            calls = adjust_flips(calls)
        return table(plate, np.log2(calls[..., 0])).round()


def _calls(beads: Beads, draws: Floats) -> Floats:
    spans = _clusters(beads.values, beads.offsets, draws)
    starts, stops = spans[..., 0], spans[..., 1]
    return np.stack([np.exp2(beads.between(starts, stops)), stops - starts], axis=-1)


def adjust_flips(calls: Floats) -> Floats:
    """Swap wells by discriminant analysis of `calls`: wells x barcodes x 2 x (linear, count)."""
    calls = calls.copy()
    split = np.abs(calls[:, :, 0, 0] - calls[:, :, 1, 0]) > 0
    swaps = np.zeros(split.shape, np.int64)
    active = np.arange(split.shape[1])
    for _ in range(FLIP_ROUNDS):
        odds = odds_of_swap(calls[:, active], split[:, active], pooled=True)
        swap = split[:, active] & (odds > np.log(SWAP_POSTERIOR / (1 - SWAP_POSTERIOR))).all(-1)
        calls[:, active] = swapped(calls[:, active], swap)
        swaps[:, active] += swap
        active = active[(swap & (swaps[:, active] <= RESTLESS)).any(axis=0)]
        if len(active) == 0:
            break
    return calls


@kernel()
def _clusters(values: Floats, offsets: Ints, draws: Floats) -> Ints:
    """The span of `values` that each gene gets: cells x (high, low) x (start, stop)."""
    spans = np.empty((len(offsets) - 1, 2, 2), np.int64)
    sums = np.zeros(len(values) + 1)
    for bead, value in enumerate(values):
        sums[bead + 1] = sums[bead] + value
    for cell in range(len(spans)):
        start, stop = offsets[cell], offsets[cell + 1]
        count = stop - start
        spans[cell, :, 0], spans[cell, :, 1] = start, stop
        if count < FEW_BEADS:
            continue
        nearest = 1 - EXPECTED_SHARES[0] + EXPECTED_SHARES[1]  # That of a single cluster.
        for k in range(2, MOST_CLUSTERS + 1):
            edges = _best_edges(values[start:stop], sums[start : stop + 1], draws[cell], k)
            sizes = edges[1:] - edges[:-1]
            first = np.argmax(sizes)
            largest, sizes[first] = sizes[first], 0
            second = np.argmax(sizes)
            distance = abs(largest / count - EXPECTED_SHARES[0])
            distance += abs(sizes[second] / count - EXPECTED_SHARES[1])
            viable = sizes[second] >= max(SMALLEST_CLUSTER, SMALLEST_SHARE * count)
            if viable and distance < nearest:
                nearest = distance
                for end in range(2):
                    spans[cell, 0, end] = start + edges[first + end]
                    spans[cell, 1, end] = start + edges[second + end]
    return spans


@kernel()
def _best_edges(x: Floats, sums: Floats, draws: Floats, k: int) -> Ints:
    """Lloyd's algorithm on sorted beads, where a cluster is the run between two edges."""
    best, most = np.zeros(k + 1, np.int64), -1.0
    edges, centres = np.zeros(k + 1, np.int64), np.empty(k)
    edges[k] = len(x)
    for draw in draws:
        for j in range(k):
            place, value = j, x[int(draw[j] * len(x))]
            while place > 0 and centres[place - 1] > value:
                centres[place] = centres[place - 1]
                place -= 1
            centres[place] = value
        explained = -1.0
        while True:
            for j in range(1, k):
                border = (centres[j - 1] + centres[j]) / 2
                while edges[j] > 0 and x[edges[j] - 1] > border:
                    edges[j] -= 1
                while edges[j] < len(x) and x[edges[j]] <= border:
                    edges[j] += 1
            # The squared error is the beads' sum of squares less this.
            previous, explained = explained, 0.0
            for j in range(k):
                size = edges[j + 1] - edges[j]
                if size > 0:
                    centres[j] = (sums[edges[j + 1]] - sums[edges[j]]) / size
                    explained += size * centres[j] ** 2
            if explained <= previous:
                break
        if explained > most:
            best, most = edges.copy(), explained
    return best
