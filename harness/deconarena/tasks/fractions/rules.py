"""The rules of the fractions task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Cohort, Floats, Prediction, Training, Truth
from deconarena.contract.exchange import Exchange
from deconarena.contract.exhibits import Chart, Exhibit
from deconarena.contract.measures import Paired, ratio
from deconarena.contract.records import Method
from deconarena.contract.rules import Advice, Options, TaskRules
from deconarena.errors import InvalidPredictionError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.expression.lineage import Lineage
from deconarena.expression.reference import Reference
from deconarena.expression.scans import FrozenScans, Scans
from deconarena.tasks.fractions import files
from deconarena.tasks.fractions.train import Train, lineage_of
from deconarena.tasks.presenting import described, presented

_NEEDS = {
    "reference": "a single-cell reference (--reference CELLS)",
    "mixtures": "labelled mixtures (--mixtures BULK --truth TABLE)",
    "donors": "a reference with several donors, or several references",
}


class FractionsRules(TaskRules):
    """Bulk expression in, a share for each cell type out."""

    options = files.OPTIONS

    def describe(self, input: Bulk | Scans) -> dict[str, Any]:
        if isinstance(input, Scans):
            genes = input.required_layout().probe_sets
            return {"genes": genes, "gene_kind": "probe", "platform": "array"}
        return described(input)

    def unmet(self, method: Method, training: Training) -> str | None:
        tissue = training.context.get("tissue")
        if method.tissues and tissue is not None and tissue not in method.tissues:
            return f"is made for {' or '.join(method.tissues)}, not {tissue}"
        for need in method.needs:
            options = need.split("|")
            if not any(_has(option, training) for option in options):
                return "needs " + " or ".join(_NEEDS[option] for option in options)
        return None

    def present_training(self, method: Method, training: Training) -> tuple[Train, dict[str, Any]]:
        training, frozen = _normalised(training)
        train = Train(method, training)
        kept = {key: training.context[key] for key in files.REMEMBERED if key in training.context}
        kept |= {"scans": frozen} if frozen else {}
        return train, {"gene_kind": train.gene_kind, "targets": list(training.targets), **kept}

    def present_input(self, method: Method, input: Bulk | Scans, memory: Mapping[str, Any]) -> Bulk:
        if isinstance(input, Scans):
            input = input.expression(memory.get("scans"))
        return presented(input, method.unit, memory["gene_kind"])

    def conform(
        self, method: Method, prediction: Prediction, memory: Mapping[str, Any]
    ) -> Prediction:
        values, targets = prediction.values, memory["targets"]
        if prediction.flags is not None and np.isnan(values.to_numpy()).any():
            raise InvalidPredictionError("the prediction has NaN values; a flag excuses none")
        if not targets:
            return prediction
        pooled = _pooled(prediction, targets, lineage_of(memory), method.gives == "scores")
        if pooled.values.columns.empty:
            raise InvalidPredictionError(
                f"none of the predicted types ({some(values.columns)}) is, or adds up to, a type "
                f"that was asked for ({some(targets)})"
            )
        return pooled

    def same_samples(self, first: Bulk | Scans, second: Bulk | Scans) -> list[tuple[str, str]]:
        from deconarena.expression.duplicates import same_samples

        if isinstance(first, Bulk) and isinstance(second, Bulk):
            return same_samples(first, second)
        return first.copies(second) if isinstance(first, Scans) else []

    def measured(self, truth: Truth, targets: Sequence[str]) -> Truth:
        return replace(truth, values=lineage_of(truth.context).roll_up(truth.values, targets))

    def pair(self, truth: Truth, prediction: Prediction, *, scores: bool) -> Paired:
        targets = truth.values.columns.tolist()
        pooled = _pooled(prediction, targets, lineage_of(truth.context), scores)
        paired = super().pair(truth, pooled, scores=scores)
        if not truth.context.get("renormalise"):
            return paired
        if scores or len(paired.targets) == 1 < len(targets):
            # Scores have no total to divide by, and one type alone would always be 100%.
            whole = np.nansum(truth.values.to_numpy(np.float64), axis=1, keepdims=True)
            return replace(paired, truth=ratio(paired.truth, whole))
        known = ~np.isnan(paired.truth)
        known &= known.sum(axis=1, keepdims=True) >= min(2, len(targets))

        def shares(values: Floats, of: Floats, otherwise: float) -> Floats:
            return ratio(values, np.where(known, of, 0).sum(axis=1, keepdims=True), otherwise)

        return replace(
            paired,
            truth=shares(paired.truth, paired.truth, np.nan),
            values=shares(paired.values, paired.values, 0),
            quantiles={q: shares(v, paired.values, np.nan) for q, v in paired.quantiles.items()},
        )

    def comparable(self, values: pd.DataFrame, context: Mapping[str, Any]) -> pd.DataFrame:
        if not context.get("renormalise"):
            return values
        totals = values.sum(axis=1)
        return values.div(totals.where(totals != 0, 1), axis=0)

    def figures(self, exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
        from deconarena.tasks.fractions.plots import figures

        return figures(exhibits)

    def read_input(self, sources: Sequence[Any], options: Options) -> Bulk | Scans:
        return files.read_input(sources, options)

    def read_cohort(self, options: Options) -> Cohort:
        return files.read_cohort(options)

    def read_truth(self, source: Any, options: Options) -> Truth:
        return files.read_truth(source, options)

    def read_prediction(self, source: Any, options: Options) -> Prediction:
        return files.read_prediction(source, options)

    def read_reference(self, source: Any, options: Options) -> Reference:
        return files.read_reference(source, options)

    def read_training(self, options: Options) -> Training:
        return files.completed(super().read_training(options), options)

    def input_options(self, input: Bulk | Scans, folder: Path) -> dict[str, Any]:
        from deconarena.tasks.fractions.handing import input_options

        return input_options(input, folder)

    def write_reference(self, reference: Any, folder: Path) -> dict[str, Any]:
        from deconarena.tasks.fractions.handing import write_reference

        return write_reference(self, reference, folder)

    def advice(self, input: Bulk | Scans, training: Training) -> Advice:
        from deconarena.tasks.fractions.advice import advice

        return advice(input, training)

    def exchange(self) -> Exchange:
        from deconarena.tasks.fractions.exchange import FractionsExchange

        return FractionsExchange(self)

    def write_input(self, input: Bulk | Scans, folder: Path) -> Path:
        bulk = input.expression(None) if isinstance(input, Scans) else input
        return files.write_input(bulk, folder)

    def reported(self, prediction: Prediction, memory: Mapping[str, Any]) -> Prediction:
        """A model that was trained on percentages answers in percentages."""
        return files.in_percent(prediction) if memory.get("percent") else prediction

    def deliver(
        self,
        predict: Callable[[Any], Prediction],
        sources: Sequence[Any],
        out: Path | None,
        options: Options,
        provenance: Mapping[str, Any],
    ) -> Prediction:
        if "plot" not in options:
            return super().deliver(predict, sources, out, options, provenance)
        from deconarena.tasks.fractions.bars import check_drawable, draw_bars

        check_drawable(plot := Path(options["plot"]))
        prediction = super().deliver(predict, sources, out, options, provenance)
        draw_bars(prediction.values, plot)
        return prediction


def _normalised(training: Training) -> tuple[Training, FrozenScans | None]:
    """Raw arrays become expression here, where no sample to be predicted can take part."""
    cohorts, frozen = [], None
    for cohort in training.cohorts:
        if isinstance(scans := cohort.input, Scans):
            if frozen is None:
                bulk, frozen = scans.learn()
            else:
                bulk = scans.expression(frozen)
            cohort = replace(cohort, input=bulk)
        cohorts.append(cohort)
    return (replace(training, cohorts=cohorts) if frozen else training), frozen


def _has(need: str, training: Training) -> bool:
    references = training.references
    match need:
        case "reference":
            return bool(references)
        case "mixtures":
            return bool(training.cohorts)
        case "donors":
            return sum(1 if r.donors is None else len(set(r.donors)) for r in references) > 1
    raise unknown_name("need", need, _NEEDS)


def _pooled(
    prediction: Prediction, targets: list[str], lineage: Lineage, scores: bool
) -> Prediction:
    """The prediction for `targets`. Quantiles and errors do not add, so a sum of types has none."""
    columns = prediction.values.columns.tolist()
    if columns == targets:
        return prediction
    values = lineage.roll_up(prediction.values, targets, scores=scores)
    parts = {target: lineage.parts(target, columns) for target in values.columns}
    single = {names[0]: target for target, names in parts.items() if len(names) == 1}

    def carried(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[list(single)].rename(columns=single).reindex(columns=values.columns)

    return replace(
        prediction,
        values=values,
        quantiles={level: carried(frame) for level, frame in prediction.quantiles.items()},
        errors=None if prediction.errors is None else carried(prediction.errors),
        flags=None if prediction.flags is None else carried(prediction.flags).fillna(""),
    )
