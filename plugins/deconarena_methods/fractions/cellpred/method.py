"""CellPred (Wang et al. 2010), basic and extended, with its settings chosen inside the training."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from deconarena import Bulk, Floats, InputError, Prediction, Train
from deconarena.errors import some, unknown_name
from deconarena_methods.fractions.cellpred.design import Mask, indicators, make_design
from deconarena_methods.fractions.cellpred.ranking import RANKINGS
from deconarena_methods.fractions.cellpred.scaling import NORMALISATIONS, SCALES, learn_normaliser
from deconarena_methods.fractions.cellpred.search import Choice, search
from deconarena_methods.fractions.cellpred.training import gather, linear
from deconarena_methods.fractions.cellpred.validation import LEVELS, UNLIKE, settle

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

AUTO = "auto"
# CellPred's authors found the best count within 250; weighted probes can gain from more.
COUNTS = (5, 10, 20, 50, 100, 250, 500, 1000, 2000)
MOST = 100_000
# With fewer of the training probes than this, the samples are from another platform.
LEAST_PRESENT = 0.5
# Misfit is about 1 in units of the noise; below this the training data had only rounding error.
LEAST_MISFIT = 1e-3


class CellPred:
    """Fits g = b0 + sum_j b_j p_j + factor effects + e for each probe, and solves it for p.

    Args:
        probes: how many probes to use.
        scale: `linear` or `log`.
        normalise: `quantile`, `total` or `none`.
        rank: `correlation` with a component, or the `f` statistic of the whole model.
        balance: whether components take turns to pick probes.
        weighted: whether to solve by generalised least squares, which discounts noisy probes and
            noise that probes share.
        bounded: whether estimates are made valid, and drawn towards the training mean as far as
            inner cross-validation distrusts them.
        factors: whether to use the training samples' factors (the extended model).

    Those of the first three that are `auto` are chosen by inner cross-validation.
    """

    def __init__(
        self,
        *,
        probes: int | str = AUTO,
        scale: str = AUTO,
        normalise: str = AUTO,
        rank: str = "correlation",
        balance: bool = True,
        weighted: bool = True,
        bounded: bool = True,
        factors: bool = True,
        seed: int = 0,
    ) -> None:
        self.probes = probes
        self.scale = scale
        self.normalise = normalise
        self.rank = rank
        self.balance = balance
        self.weighted = weighted
        self.bounded = bounded
        self.factors = factors
        self.seed = seed

    def fit(self, train: Train) -> None:
        scales = _tried("scale", self.scale, SCALES)
        kinds = _tried("normalise", self.normalise, NORMALISATIONS)
        if self.rank not in RANKINGS:
            raise unknown_name("value of rank", str(self.rank), RANKINGS)
        data = gather(train, self.seed)
        factors = data.factors if self.factors else data.factors[[]]
        design = make_design(data.shares, factors, data.studies)
        self.genes, self.components, self.total = data.genes, design.components, design.total
        self.levels, self.give = design.levels, design.parts.var(axis=0)
        if open_choice := len(kinds) > 1:
            # Studies differ in unit, so between them some normalisation is a must.
            kinds = [kind for kind in kinds if kind != "none" or not data.studies.any()]
        self.choice = search(
            data,
            design,
            [learn_normaliser(data.values, k, array=data.array, guard=open_choice) for k in kinds],
            scales,
            self._counts(),
            rank=self.rank,
            balance=self.balance,
            weighted=self.weighted,
            bounded=self.bounded,
        )
        _report(self.choice)

    def _counts(self) -> list[int]:
        if self.probes != AUTO and (type(self.probes) is not int or not 0 < self.probes <= MOST):
            raise InputError(f'probes must be "auto" or from 1 to {MOST:,}; found {self.probes!r}.')
        wanted = [self.probes] if isinstance(self.probes, int) else COUNTS
        counts = sorted({min(count, len(self.genes)) for count in wanted})
        if counts[-1] < (unknowns := len(self.give) - 1):
            raise InputError(
                f"too few probes: {counts[-1]}, and these components need at least {unknowns}."
            )
        return [count for count in counts if count >= unknowns]

    def predict(self, bulk: Bulk) -> Prediction:
        factors = pd.DataFrame(index=bulk.samples) if bulk.factors is None else bulk.factors
        known = indicators(factors, self.levels)
        values, found = self._chosen_probes(linear(bulk))
        models = self.choice.models.probes(np.flatnonzero(found))
        parts, misfit = models.solve(values, known, weighted=self.weighted)
        held_out = self.choice.held_out
        worse = misfit / max(held_out.misfit, LEAST_MISFIT)
        # The held-out errors speak for samples that fit as well; one that fits worse is noisier.
        stretch = np.maximum(worse, 1)
        if self.bounded:
            trust = held_out.trust_at(stretch, self.give)
            parts = settle(parts, models.mean_parts, trust, self.give)

        def frame(values: Floats) -> pd.DataFrame:
            shares = self.total * values[:, : len(self.components)]
            return pd.DataFrame(shares, bulk.samples, list(self.components))

        quantiles = {}
        for level in LEVELS:
            width = np.outer(stretch, held_out.half_width(abs(2 * level - 1)))
            bound = parts + np.sign(level - 0.5) * width
            quantiles[level] = frame(bound.clip(0, 1) if self.bounded else bound)
        flags = pd.DataFrame("", bulk.samples, list(self.components))
        if (unlike := worse > UNLIKE).any():
            flags.loc[unlike] = "unlike the training samples"
            log.warning("Unlike the training samples: %s", some(bulk.samples[unlike]))
        fit = pd.DataFrame({"misfit": worse}, bulk.samples)
        return Prediction(frame(parts), quantiles, flags=flags, tables={"fit": fit})

    def _chosen_probes(self, bulk: Bulk) -> tuple[Floats, Mask]:
        """The samples' values of the chosen probes as in training, and which of those they have."""
        columns = bulk.genes.get_indexer(self.genes)
        present, found = np.flatnonzero(columns >= 0), columns[self.choice.probes] >= 0
        too_few = found.sum() < min(len(found), len(self.choice.models.slopes))
        if too_few or min(found.mean(), len(present) / len(columns)) < LEAST_PRESENT:
            raise InputError(
                f"different probe ids: the samples have {len(present):,} of the {len(columns):,} "
                f"that the model was trained on, and {found.sum():,} of the {len(found):,} it uses "
                f"(missing: {some(self.genes[columns < 0], 3)}; theirs: {some(bulk.genes, 3)}). "
                "Train on the platform of the samples."
            )
        if not found.all():
            missing = some(self.genes[self.choice.probes[~found]])
            log.warning("Predicting without probes that the samples lack: %s", missing)
        normaliser = self.choice.normaliser.probes(present)
        values = normaliser.apply(np.asarray(bulk.values.take(columns[present], axis=1), float))
        values = values.take(np.searchsorted(present, self.choice.probes[found]), axis=1)
        return self.choice.normaliser.on_scale(values, self.choice.scale), found

    def tables(self) -> dict[str, pd.DataFrame]:
        """The inner error of each setting, and each probe's coefficients for a percentage point."""
        models = self.choice.models
        intercept = (
            models.mean
            - models.mean_parts[:-1] @ models.slopes
            - models.mean_factors @ models.effects
        )
        effects = [f"{name}={level}" for name, known in self.levels.items() for level in known[1:]]
        coefficients = pd.DataFrame(
            np.vstack([intercept, models.slopes / (100 * self.total), models.effects]).T,
            self.genes[self.choice.probes].rename("probe"),
            ["intercept", *self.components[: len(models.slopes)], *effects],
        )
        return {"probes": self.choice.curve.set_index("probes"), "coefficients": coefficients}

    def figures(self) -> dict[str, "Figure"]:
        from deconarena_methods.fractions.cellpred.plot import error_curve

        return {
            "probes": error_curve(self.choice.curve, self.choice.guessing, self.choice.held_out_by)
        }


def _tried(setting: str, value: str, known: Sequence[str]) -> list[str]:
    name = str(value).lower()  # `normalise=none` may arrive as None.
    if name != AUTO and name not in known:
        raise unknown_name(f"value of {setting}", name, [*known, AUTO])
    return list(known) if name == AUTO else [name]


def _report(choice: Choice) -> None:
    best = choice.curve[choice.curve["chosen"]].iloc[0]
    log.info(
        "Chosen: %d probes, %s scale, normalise=%s, the most probes within a standard error of "
        "the best. Held out by %s, its mean absolute error is %.2f percentage points; guessing "
        "the mean gives %.2f.",
        *best[["probes", "scale", "normalise"]],
        *(choice.held_out_by, best["error"], choice.guessing),
    )
    if choice.held_out_by not in ("study", "composition"):
        log.warning(
            "Too few compositions differ for one to be held out, so that error and the intervals "
            "hold only for compositions like those in training."
        )
    if best["error"] >= choice.guessing:
        log.warning("The model does no better than guessing the training mean.")
