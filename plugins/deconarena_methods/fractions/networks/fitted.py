"""What the networks have in common as methods: their state, their inputs and their curves."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from deconarena import Bulk, InputError
from deconarena_methods.fractions.networks.examples import Examples, Recipe
from deconarena_methods.fractions.networks.features import Array, NetworkInputs
from deconarena_methods.fractions.networks.settings import Schedule

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)
#: Samples predicted at a time.
BLOCK = 1000


class Fitted:
    """A network's settings, and in `learned` all that fitting adds to them."""

    def __init__(self, recipe: Recipe, schedule: Schedule, device: str, seed: int) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", str(device)):
            raise InputError(f'device: expected auto, cpu, cuda or cuda:N, found "{device}"')
        self.recipe, self.schedule, self.device, self.seed = recipe, schedule, device, seed
        self.learned: dict[str, Any] = {}

    def remember(self, examples: Examples, curves: pd.DataFrame, **parts: Any) -> None:
        """Keep the outcome of a fit."""
        self.learned = {"inputs": examples.inputs, "types": examples.types, "curves": curves}
        self.learned.update(parts)

    def inputs_of(self, bulk: Bulk) -> tuple[Iterator[Array], float]:
        """The inputs of a few samples at a time, and the share of genes that `bulk` lacks."""
        inputs: NetworkInputs = self.learned["inputs"]
        positions = inputs.positions(bulk)
        if missing := int((positions < 0).sum()):
            log.warning(
                "The input lacks %d of the model's %d genes; each is taken to be at its mean.",
                *(missing, len(positions)),
            )
        starts = range(0, len(bulk.samples), BLOCK)
        blocks = (inputs.of(bulk.values[start : start + BLOCK], positions) for start in starts)
        return blocks, missing / len(positions)

    def state(self) -> dict[str, Any]:
        """What is saved."""
        return self.learned

    def restore(self, state: dict[str, Any]) -> None:
        """Take up a saved state."""
        self.learned = state

    def tables(self) -> dict[str, pd.DataFrame]:
        """The training curves, and the genes used."""
        inputs: NetworkInputs = self.learned["inputs"]
        genes = pd.DataFrame({"mean": inputs.centre}, inputs.genes.rename("gene"))
        return {"curves": self.learned["curves"], "genes": genes}

    def figures(self) -> dict[str, Figure]:
        """The loss by epoch."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.subplots()
        for name, losses in self.learned["curves"].items():
            axes.plot(losses.index, losses, marker=".", label=str(name).replace("_", " "))
        axes.set(xlabel="epoch", ylabel="loss", title="Training curves", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(frameon=False)
        return {"curves": figure}
