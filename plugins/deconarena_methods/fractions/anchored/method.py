"""The `anchored` method: fitted on a user's references and cohorts, or the built-in blood model."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena import Bulk, Floats, InputError, Prediction, Train, UnmetNeedError
from deconarena.errors import some
from deconarena.expression.lineage import OTHER
from deconarena_methods.fractions.anchored import blood
from deconarena_methods.fractions.anchored.estimate import Estimate, estimate
from deconarena_methods.fractions.anchored.intervals import members, shares_of
from deconarena_methods.fractions.anchored.panel import AnchoredPanel, require_enough
from deconarena_methods.fractions.anchored.parameters import AnchoredParameters, AnchoredSettings
from deconarena_methods.fractions.anchored.refusals import not_blood
from deconarena_methods.fractions.anchored.unknown import unexplained, with_other

log = logging.getLogger(__name__)

QUANTILES = (0.1, 0.9)


class Anchored:
    """Cell fractions with 80% intervals, and a table of each sample's fit.

    Args:
        markers, correlation: as in `AnchoredSettings`. Each that is not given is chosen by
            leaving training data out.
        mrna: give shares of the mRNA, not of the cells. By default, what the truth measures.
    """

    parameters: AnchoredParameters
    settings: AnchoredSettings
    panel: AnchoredPanel
    solid: AnchoredPanel
    types: list[str]
    tissue: str | None

    def __init__(
        self,
        *,
        markers: float | None = None,
        correlation: float | None = None,
        mrna: bool | None = None,
    ) -> None:
        self.markers = markers
        self.correlation = correlation
        self.mrna = mrna

    def fit(self, train: Train) -> None:
        """Learn from the references and cohorts. With none, outside a benchmark, know blood."""
        given = {name: getattr(self, name) for name in ("markers", "correlation")}
        fixed = {name: value for name, value in given.items() if value is not None}
        if not all(0 < value < np.inf for value in fixed.values()):
            raise InputError("anchored: markers and correlation must be above 0")
        training, self.trials = train.training, pd.DataFrame()
        self.built_in = not training.references
        if training.references:
            from deconarena_methods.fractions.anchored.training import trained

            fitted, self.panel, self.types = trained(train, fixed)
            self.parameters, self.settings = fitted.parameters, fitted.settings
            self.trials = fitted.trials
        elif training.cohorts or "study" in training.context:
            raise UnmetNeedError(
                "anchored needs a reference to be trained or benchmarked: give labelled cells with "
                "--reference, or name built-in ones with -d"
            )
        else:
            vars(self).update(blood.load())
            self.settings = replace(self.settings, **fixed)

        known, self.tissue = self.parameters.tissues, train.tissue and train.tissue.casefold()
        if self.built_in and self.tissue not in (None, *known):
            raise InputError(
                f"the built-in model is of {' and '.join(known)}, not {train.tissue}. Give "
                "labelled cells of that tissue with --reference."
            )
        if known == [""]:
            # Labelled samples whose tissue was not named are taken to be of the tissue to come.
            self.tissue = None
        if training.context.get("measures") == "mrna" if self.mrna is None else self.mrna:
            self.parameters = self.parameters.for_mrna()
        self._choose_columns(train)

    def _choose_columns(self, train: Train) -> None:
        """What is reported: groups of the model's types and, last, of cells that it lacks."""
        targets = list(train.training.targets)
        self.open = not self.built_in and (not train.renormalised or OTHER in targets)
        types = [*self.types, OTHER] if self.open else self.types
        names = targets or list(dict.fromkeys(types))
        groups = members(names, types, train.lineage)
        if OTHER in targets:
            groups[names.index(OTHER)] += ~groups.any(axis=0)
        if not (found := groups.any(axis=1)).any():
            raise UnmetNeedError(f"anchored knows {some(self.types, 12)}, not {some(names)}")
        if not found.all():
            missing = np.array(names)[~found]
            log.warning("anchored knows %s, not %s", some(self.types, 12), some(missing))
        self.columns, self.groups = np.array(names)[found].tolist(), groups[found]
        self.whole = groups.max(axis=0) if train.renormalised else np.ones(len(types))

    def predict(self, bulk: Bulk) -> Prediction:
        """Samples of one call are one cohort: they must have been measured in the same way."""
        values = self.panel.read(bulk)
        require_enough(self.panel, bulk, values, self.parameters.markers)
        found = self._estimate(values)
        reasons = unexplained(found)
        if self.built_in:
            steady = values[:, self.parameters.markers :]
            foreign = not_blood(self.solid.read(bulk), steady, found.explained)
            reasons = np.where(foreign != "", foreign, reasons)
        if (odd := reasons != "").any():
            if self.built_in and odd.mean() >= 0.5:
                raise InputError(
                    f"the input does not look like human blood: in {odd.sum()} of {len(odd)} "
                    f'samples the built-in model fails. For "{bulk.samples[odd][0]}", '
                    f"{reasons[odd][0]}. Give labelled cells of the tissue with --reference."
                )
            log.warning("anchored cannot explain %s: see the flags", some(bulk.samples[odd]))
            if odd.mean() < 0.5:
                found = self._without(found, values, odd)

        fractions, covariance = found.fractions, found.covariance
        if self.open:
            fractions, covariance = with_other(found, float(self.parameters.level_errors.mean()))
        shares = shares_of(fractions, covariance, self.groups, self.whole)

        def frame(cells: Floats) -> pd.DataFrame:
            return pd.DataFrame(cells, bulk.samples, self.columns)

        withheld = np.where(odd & self.built_in, np.nan, 0)[:, None]
        quantiles = {
            q: frame(shares.quantile(q, self.settings.stretch) + withheld) for q in QUANTILES
        }
        fit = {"correlation": found.correlation, "explained": found.explained}
        return Prediction(
            frame(shares.values),
            quantiles,
            flags=frame(np.tile(reasons[:, None], len(self.columns))) if odd.any() else None,
            tables={"fit": pd.DataFrame(fit, bulk.samples)},
        )

    def _estimate(self, values: Floats) -> Estimate:
        return estimate(self.parameters.for_tissue(self.tissue), self.settings, values)

    def _without(self, found: Estimate, values: Floats, odd: np.ndarray) -> Estimate:
        """`found`, with the other samples fitted again so that the `odd` ones cannot move them."""
        again = self._estimate(values[~odd])
        for name in ("fractions", "covariance", "explained", "correlation"):
            getattr(found, name)[~odd] = getattr(again, name)
        return replace(found, misfit=again.misfit)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What `fit` writes beside the model."""
        types = pd.DataFrame(
            {"mrna_per_cell": self.parameters.content}, pd.Index(self.types, name="cell_type")
        )
        return {"types": types} | ({} if self.trials.empty else {"settings": self.trials})
