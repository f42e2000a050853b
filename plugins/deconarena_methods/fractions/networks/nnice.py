"""NNICE: deep quantile regression of cell fractions (Jin, Hu and Liu 2024)."""

import logging

import numpy as np
import pandas as pd

from deconarena import Bulk, Prediction, Train
from deconarena.expression.quality import Thresholds
from deconarena_methods.fractions.networks import settings
from deconarena_methods.fractions.networks.calibration import (
    INTERVALS,
    QUANTILES,
    Calibration,
    calibrate,
    valid,
    widened,
)
from deconarena_methods.fractions.networks.examples import NEVER, Examples, Recipe, examples_of
from deconarena_methods.fractions.networks.features import Array
from deconarena_methods.fractions.networks.fitted import Fitted
from deconarena_methods.fractions.networks.settings import Schedule

log = logging.getLogger(__name__)

#: The share of its genes that may be missing before a model withholds its intervals.
MOST_MISSING = 0.01
#: The range of L2 penalties. Each epoch settles on a weaker one, and held-out rows choose.
PENALTIES = (1e-4, 3e-2)
UNLIKE = "no interval: unlike the calibration data"
UNCALIBRATED = "no interval: too few samples to calibrate on"
GENES_MISSING = "no interval: genes are missing"


class Nnice(Fitted):
    """A linear network for each cell type and quantile. docs/nnice.md lists the settings.

    With `loss="published"`, the genes and scaling are the paper's, and the five outputs are
    returned as they come: they are not quantiles. `hidden=300` keeps the two layers apart.
    """

    def __init__(
        self,
        *,
        loss: str = "tilted",
        source: str = "auto",
        genes: str | None = None,
        top_genes: int | None = None,
        samples: int = 10_000,
        cells: int = 500,
        min_genes: int | None = None,
        max_genes: int | None = None,
        max_mito: float | None = None,
        hidden: int = 0,
        epochs: int = 10,
        batch: int = 100,
        learning_rate: float | None = None,
        penalty: float | None = None,
        alpha: float = 0.9,
        folds: int = 3,
        device: str = "auto",
        seed: int = 0,
    ) -> None:
        settings.one_of("loss", loss, ("tilted", "published"))
        settings.whole(0, hidden=hidden)
        settings.whole(2, folds=folds)
        self.published = loss == "published"
        self.alpha, self.hidden = alpha, hidden
        settings.between(0, 1, alpha=alpha)
        settings.between(0, 1e3, penalty=penalty or 0)
        if learning_rate is None:
            # The paper's rate is for two layers, whose product moves faster than either.
            learning_rate = 1e-3 if hidden else 5e-3 if self.published else 0.03
        recipe = Recipe(
            source,
            genes or ("immune" if self.published else "all"),
            (3000 if self.published else 1000) if top_genes is None else top_genes,
            samples,
            cells,
            "min-max" if self.published else "log",
            Thresholds(min_genes, max_genes, max_mito),
            folds=1 if self.published else folds,
            standardise=not self.published,
        )
        schedule = Schedule(epochs, batch, learning_rate, cycles=0 if self.published else epochs)
        self.penalties = [penalty or 0.0] * epochs
        if penalty is None and not self.published:
            self.penalties = np.geomspace(*PENALTIES, epochs)[::-1].tolist()
        super().__init__(recipe, schedule, device, seed)

    def fit(self, train: Train) -> None:
        """Train a model for each fold on the other folds, and calibrate on what each never saw."""
        rng = np.random.default_rng(self.seed)
        self.learn(examples_of(train, self.recipe, rng), rng)

    def learn(self, examples: Examples, rng: np.random.Generator) -> None:
        """The part of `fit` after the examples are made."""
        from deconarena_methods.fractions.networks.quantile_networks import fit_networks
        from deconarena_methods.fractions.networks.training import seeded

        x, y, fold = examples.x, examples.y, examples.fold
        folds = np.setdiff1d(fold, [NEVER])
        learns = fold[:, None] != folds if len(folds) else np.ones((len(fold), 1), bool)
        with seeded(self.device, self.seed) as device:
            weights, bias, curves = fit_networks(
                *(x, y, learns, examples.weight),
                alpha=self.alpha if self.published else None,
                penalties=self.penalties,
                hidden=self.hidden,
                schedule=self.schedule,
                device=device,
                rng=rng,
            )
        unseen = np.full((*y.shape, len(QUANTILES)), np.nan)
        for model, number in enumerate(folds):
            unseen[fold == number] = _outputs(x[fold == number], weights[model], bias[model])
        quantiles, calibrations = valid(unseen)[1], []
        for number, name in enumerate(examples.sources):
            rows = (examples.source == number) & (fold != NEVER)
            calibrations.append(calibrate(name, x[rows], y[rows], quantiles[rows], fold[rows], rng))
        self.remember(
            examples,
            curves,
            weights=weights,
            bias=bias,
            calibrations=[calibration for calibration in calibrations if calibration],
        )

    def predict(self, bulk: Bulk) -> Prediction:
        """Fractions, with quantiles for the samples that are like a source of calibration."""
        calibrations: list[Calibration] = self.learned["calibrations"]
        weights, bias, types = (self.learned[key] for key in ("weights", "bias", "types"))
        blocks, missing = self.inputs_of(bulk)
        parts, distances = [], []
        for x in blocks:
            # Sorted first, as in calibration: sorting the models' mean would give narrower ends.
            each = np.array([_outputs(x, *model) for model in zip(weights, bias, strict=True)])
            parts.append((each if self.published else np.sort(each)).mean(axis=0))
            distances.append([source.distances(x).max(axis=1) for source in calibrations])
        outputs = np.concatenate(parts)

        def frame(values: Array) -> pd.DataFrame:
            return pd.DataFrame(values[:, : len(types)], bulk.samples, types)

        def by_level(quantiles: Array) -> dict[float, pd.DataFrame]:
            return {level: frame(quantiles[..., at]) for at, level in enumerate(QUANTILES)}

        if self.published:
            return Prediction(frame(outputs.mean(axis=2).clip(0, 1)), by_level(outputs))
        fractions, quantiles = valid(outputs)
        margins = np.full((*fractions.shape, len(INTERVALS)), np.nan)
        flags = np.full(fractions.shape, UNCALIBRATED, object)
        tables = {}
        if missing > MOST_MISSING:
            flags[:] = GENES_MISSING
        elif calibrations:
            apart = np.concatenate(distances, axis=1)
            nearest, distance = apart.argmin(axis=0), apart.min(axis=0)
            alike = distance <= 1
            margins[alike] = np.array([source.margins for source in calibrations])[nearest[alike]]
            flags[~alike] = UNLIKE
            flags[~np.isnan(margins[..., 0])] = ""
            names = np.array([source.name for source in calibrations])[nearest]
            tables["novelty"] = pd.DataFrame({"nearest": names, "distance": distance}, bulk.samples)
        if reasons := set(frame(flags).to_numpy().ravel()) - {""}:
            flagged = (frame(flags) != "").any(axis=1).sum()
            log.warning("%d of %d samples get %s.", flagged, len(flags), "; ".join(sorted(reasons)))
        quantiles = widened(fractions, quantiles, margins)
        return Prediction(frame(fractions), by_level(quantiles), flags=frame(flags), tables=tables)


def _outputs(x: Array, weights: Array, bias: Array) -> Array:
    """Samples x types x quantiles."""
    return np.asarray(np.tensordot(x, weights, (1, 2)) + bias)
