"""The contest's fourth place: a U-Net that finds each gene in a 32-bin histogram."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from deconarena import Training
from deconarena.tasks.dpeak.normalise import known_median
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.dpeak.beads import Beads, Floats, by_well, table
from deconarena_methods.dpeak.features import at_least, examples

BINS = 32
MARGIN = 1.0  # Log2 units added at each end of a window, for wells that move.
CHANNELS = (12, 16, 24)
BATCH = 128
AUXILIARY = 1e-3  # The entry's weight on the losses of the bin and of the offset.


class Network(nn.Module):
    """Maps histograms to each gene's bin logits and offsets: both are cells x 2 x bins."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = CHANNELS
        self.down = nn.ModuleList(
            [_block(2, fine), _block(fine, middle), _block(middle, coarse, coarse, coarse)]
        )
        self.up = nn.ModuleList([_block(coarse + middle, middle), _block(middle + fine, fine)])
        self.heads = nn.Conv2d(fine, 4, 1)

    def forward(self, histograms: Tensor) -> tuple[Tensor, Tensor]:
        """Take cells x bins, scaled to a mean of one."""
        position = torch.linspace(-1, 1, BINS).expand_as(histograms)
        # Images one pixel high, with channels last, take the processor's fastest convolution.
        x = torch.stack([histograms.sqrt(), position], dim=-1)[:, None].permute(0, 3, 1, 2)
        skips = []
        for depth, block in enumerate(self.down):
            x = block(nn.functional.avg_pool2d(x, (1, 2)) if depth else x)
            skips.append(x)
        for block, skip in zip(self.up, skips[-2::-1], strict=True):
            x = block(torch.cat([nn.functional.interpolate(x, skip.shape[2:]), skip], dim=1))
        logits, offsets = self.heads(x)[:, :, 0].contiguous().chunk(2, dim=1)
        return logits, offsets


class UNet:
    """Reads each well's histogram in a window set by the barcode's beads across the plate.

    Args:
        steps: Training steps, of 128 cells each.
        seed: For the first weights and the sample of cells.
    """

    def __init__(self, *, steps: int = 1500, seed: int = 0) -> None:
        self.steps = at_least(10, "steps", steps)
        self.seed = seed

    def fit(self, train: Training) -> None:
        """Minimise the squared log2 error on the training plates."""
        rng = np.random.default_rng(self.seed)
        features, targets = (
            torch.tensor(part, dtype=torch.float32)
            for part in examples(train, histograms, self.steps * BATCH, rng)
        )
        with torch.random.fork_rng():
            torch.manual_seed(self.seed)
            self.network = Network()
        optimiser = torch.optim.Adam(self.network.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=self.steps)
        for rows in torch.from_numpy(rng.integers(len(features), size=(self.steps, BATCH))):
            width = features[rows, BINS:]
            position = targets[rows] / width
            logits, offsets = self.network(features[rows, :BINS])
            holder = position.long().clamp(0, BINS - 1)[..., None]
            wrong_bin = -logits.log_softmax(-1).gather(-1, holder)
            wrong_offset = (offsets.gather(-1, holder) + holder + 0.5 - position[..., None]) ** 2
            error = (_positions(logits, offsets) - position) * width
            loss = error.square().mean() + AUXILIARY * (wrong_bin + wrong_offset).mean()
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            optimiser.step()
            schedule.step()

    def predict(self, plate: Plate) -> pd.DataFrame:
        """Linear intensities, wells x genes."""
        features, origin = histograms(plate)
        with torch.inference_mode():
            wells = torch.tensor(features[..., :BINS], dtype=torch.float32)
            positions = torch.stack([_positions(*self.network(well)) for well in wells]).numpy()
        return table(plate, origin[..., None] + positions * features[..., BINS:])

    def state(self) -> dict[str, Any]:
        """The weights, as arrays."""
        return {name: weights.numpy() for name, weights in self.network.state_dict().items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take the weights that `state` gave."""
        self.network = Network()
        self.network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})


def histograms(plate: Plate) -> tuple[Floats, Floats]:
    """Each cell's histogram followed by its bin width, and the level where its window starts."""
    ends = by_well(plate, lambda beads: beads.quantiles(np.array([0.1, 0.9])))
    present = plate.counts > 0
    dim, bright = (np.nan_to_num(known_median(ends[..., end])) for end in range(2))
    start, width = dim - MARGIN, (bright - dim + 2 * MARGIN) / BINS
    inner_edges = start[:, None] + width[:, None] * np.arange(1, BINS)

    def describe(beads: Beads) -> Floats:
        # Beads outside the window fall in its end bins.
        edges = np.column_stack([beads.offsets[:-1], beads.search(inner_edges), beads.offsets[1:]])
        return np.column_stack(
            [BINS * np.diff(edges) / np.maximum(beads.counts, 1)[:, None], width]
        )

    return by_well(plate, describe), np.where(present, start, np.nan)


def _positions(logits: Tensor, offsets: Tensor) -> Tensor:
    return (logits.softmax(-1) * (torch.arange(BINS) + 0.5 + offsets)).sum(-1)


def _block(*channels: int) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in pairwise(channels):
        layers.extend([nn.Conv2d(before, after, (1, 5), padding=(0, 2)), nn.LeakyReLU(0.1)])
    return layers
