"""Dense networks: Scaden's three (Menden et al. 2020), and the family NNICE was compared with."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from deconarena import Bulk, InputError, Train
from deconarena.expression.quality import Thresholds
from deconarena_methods.fractions.networks import settings
from deconarena_methods.fractions.networks.calibration import valid_fractions
from deconarena_methods.fractions.networks.examples import Recipe, examples_of
from deconarena_methods.fractions.networks.fitted import Fitted
from deconarena_methods.fractions.networks.settings import Schedule

WIDEST = 20_000
LOSSES = ("rmse", "correlation", "combined", "mse", "l1", "kl")


@dataclass(frozen=True)
class Shape:
    """ReLU layers of these widths, each with its dropout, and a softmax or linear output."""

    widths: tuple[int, ...]
    dropout: tuple[float, ...]
    output: str = "softmax"
    batch_norm: bool = False


SCADEN = {
    "m256": Shape((256, 128, 64, 32), (0, 0, 0, 0)),
    "m512": Shape((512, 256, 128, 64), (0, 0.3, 0.2, 0.1)),
    "m1024": Shape((1024, 512, 256, 128), (0, 0.6, 0.3, 0.1)),
}
PRESETS = {
    "small": Shape((128, 64), (0, 0)),
    "linear": Shape((), (), "linear"),
    # The defaults of digitalDLSorteR's trainDDLSModel.
    "digitaldlsorter": Shape((200, 200), (0.25, 0.25), batch_norm=True),
    **SCADEN,
}


class Dense(Fitted):
    """The mean of some dense networks, each trained on the same examples."""

    shapes: dict[str, Shape]
    loss: str
    alpha: float = 0.0

    def fit(self, train: Train) -> None:
        """Train each network in turn."""
        from deconarena_methods.fractions.networks.dense_networks import fit_dense
        from deconarena_methods.fractions.networks.training import seeded

        rng = np.random.default_rng(self.seed)
        examples = examples_of(train, self.recipe, rng)
        layers, curves = {}, {}
        with seeded(self.device, self.seed) as device:
            for name, shape in self.shapes.items():
                layers[name], curves[name] = fit_dense(
                    examples, shape, self.loss, self.alpha, self.schedule, device, rng
                )
        self.remember(examples, pd.DataFrame(curves), layers=layers)

    def predict(self, bulk: Bulk) -> pd.DataFrame:
        """Fractions, from the stored layers alone: predicting does not load torch."""
        parts = []
        for x in self.inputs_of(bulk)[0]:
            each = []
            for name, (*hidden, (weights, bias)) in self.learned["layers"].items():
                units = x
                for inner, offset in hidden:
                    units = np.maximum(units @ inner.T + offset, 0)
                outputs = units @ weights.T + bias
                if self.shapes[name].output == "softmax":
                    outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
                each.append(valid_fractions(outputs))
            parts.append(np.mean(each, axis=0))
        types = self.learned["types"]
        return pd.DataFrame(np.concatenate(parts)[:, : len(types)], bulk.samples, types)


class Scaden(Dense):
    """Scaden's three networks, on fewer genes and a shorter schedule. See docs/nnice.md."""

    def __init__(
        self,
        *,
        loss: str = "l1",
        source: str = "auto",
        genes: str = "all",
        top_genes: int = 1000,
        samples: int = 8000,
        cells: int = 500,
        scaling: str = "log",
        min_genes: int | None = None,
        max_genes: int | None = None,
        max_mito: float | None = None,
        epochs: int = 15,
        batch: int = 128,
        learning_rate: float = 1e-3,
        anneal: bool = True,
        device: str = "auto",
        seed: int = 0,
    ) -> None:
        settings.one_of("loss", loss, ("l1", "mse"))
        thresholds = Thresholds(min_genes, max_genes, max_mito)
        # Half of Scaden's samples lack some of the types.
        recipe = Recipe(source, genes, top_genes, samples, cells, scaling, thresholds, partial=0.5)
        super().__init__(recipe, Schedule(epochs, batch, learning_rate, int(anneal)), device, seed)
        self.shapes, self.loss = SCADEN, loss


class Dnn(Dense):
    """One network. `layers` (such as `300-100`), `dropout` and `output` change the preset."""

    def __init__(
        self,
        *,
        preset: str = "small",
        layers: str | int | None = None,
        dropout: float | None = None,
        output: str | None = None,
        loss: str | None = None,
        alpha: float = 0.9,
        source: str = "auto",
        genes: str = "all",
        top_genes: int = 1000,
        samples: int = 8000,
        cells: int = 500,
        scaling: str = "log",
        min_genes: int | None = None,
        max_genes: int | None = None,
        max_mito: float | None = None,
        epochs: int = 10,
        batch: int = 100,
        learning_rate: float = 1e-3,
        anneal: bool = True,
        device: str = "auto",
        seed: int = 0,
    ) -> None:
        settings.one_of("preset", preset, PRESETS)
        shape = PRESETS[preset]
        if layers is not None:
            words = str(layers).split("-")
            if not all(word.isdecimal() and 0 < int(word) <= WIDEST for word in words):
                raise InputError(
                    f'layers: expected widths up to {WIDEST:,}, such as 300-100, found "{layers}"'
                )
            rate = max(shape.dropout, default=0)
            shape = replace(shape, widths=tuple(map(int, words)), dropout=(rate,) * len(words))
        if dropout is not None:
            settings.between(0, 0.99, dropout=dropout)
            shape = replace(shape, dropout=(dropout,) * len(shape.widths))
        shape = replace(shape, output=output or shape.output)
        settings.one_of("output", shape.output, ("softmax", "linear"))
        own_loss = preset == "digitaldlsorter" and shape.output == "softmax"
        self.loss = loss or ("kl" if own_loss else "rmse")
        settings.one_of("loss", self.loss, LOSSES)
        settings.between(0, 1, alpha=alpha)
        if (self.loss, shape.output) == ("kl", "linear"):
            raise InputError("loss=kl needs output=softmax")
        thresholds = Thresholds(min_genes, max_genes, max_mito)
        recipe = Recipe(source, genes, top_genes, samples, cells, scaling, thresholds)
        super().__init__(recipe, Schedule(epochs, batch, learning_rate, int(anneal)), device, seed)
        self.shapes, self.alpha = {"training": shape}, alpha
