"""The rules of the response task."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Prediction, Training, Truth
from deconarena.contract.exchange import Exchange
from deconarena.contract.exhibits import Chart, Exhibit
from deconarena.contract.matching import label
from deconarena.contract.records import Method
from deconarena.contract.rules import Options, TaskRules
from deconarena.errors import InputError, InvalidPredictionError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.tasks.fractions import files
from deconarena.tasks.presenting import (
    EXPRESSION_OPTIONS,
    described,
    presented,
    read_expression,
    tissue_context,
)
from deconarena.tasks.response.train import NO_PATIENTS, RESPONSE, Patients

#: `mixtures` is the name of labelled samples in every task's options.
_NEEDS = ("mixtures", "reference")


class ResponseRules(TaskRules):
    """Bulk expression in, one score out for each sample: the higher, the likelier a response."""

    options = frozenset(
        {"mixtures", "truth", "donors", "tissue", "reference", "labels", "cell_donors"}
        | set(EXPRESSION_OPTIONS)
    )

    def describe(self, input: Bulk) -> dict[str, Any]:
        return described(input)

    def unmet(self, method: Method, training: Training) -> str | None:
        for need in set(method.needs).difference(_NEEDS):
            raise unknown_name("need", need, _NEEDS)
        if "reference" in method.needs and not training.references:
            return "needs a single-cell reference (--reference CELLS)"
        if "mixtures" in method.needs:
            responded = Patients(method, training).responded
            if not len(responded):
                return NO_PATIENTS
            if min(responded.sum(), (~responded).sum()) < 2:
                return "needs at least two responders and two non-responders to train on"
        return None

    def present_training(
        self, method: Method, training: Training
    ) -> tuple[Patients, dict[str, Any]]:
        train = Patients(method, training)
        return train, {"gene_kind": train.gene_kind, "unit": train.unit}

    def present_input(self, method: Method, input: Bulk, memory: Mapping[str, Any]) -> Bulk:
        return presented(input, memory["unit"], memory["gene_kind"])

    def frame(self, answer: Any, input: Bulk) -> Any:
        if isinstance(answer, pd.Series):
            return answer.to_frame(RESPONSE)
        if isinstance(answer, np.ndarray | list) and np.shape(answer) == (len(input.samples),):
            return pd.DataFrame({RESPONSE: answer}, input.samples)
        if not isinstance(answer, pd.DataFrame):
            raise InvalidPredictionError(
                f"expected one score for each of the {len(input.samples):,} samples, found "
                f"{type(answer).__name__} {getattr(answer, 'shape', '')}".strip()
            )
        return answer

    def conform(
        self, method: Method, prediction: Prediction, memory: Mapping[str, Any]
    ) -> Prediction:
        columns = prediction.values.columns
        if len(columns) != 1:
            raise InvalidPredictionError(f"expected one column of scores, found {some(columns)}")
        if np.isnan(prediction.values.to_numpy()).any():
            raise InvalidPredictionError("the prediction has NaN values; a flag excuses none")
        if columns[0] == RESPONSE:
            return prediction
        return prediction.mapped(lambda frame: frame.rename(columns={columns[0]: RESPONSE}))

    def same_samples(self, first: Bulk, second: Bulk) -> list[tuple[str, str]]:
        from deconarena.expression.duplicates import same_samples

        return same_samples(first, second)

    def strata(self, truth: Truth) -> NDArray[Any]:
        return np.asarray(truth.values[RESPONSE])

    def measured(self, truth: Truth, targets: Sequence[str]) -> Truth:
        return truth

    def figures(self, exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
        from deconarena.tasks.response.plots import figures

        return figures(exhibits)

    def read_input(self, sources: Sequence[Any], options: Options) -> Bulk:
        return read_expression(sources, options)

    def read_truth(self, source: Any, options: Options) -> Truth:
        from deconarena.tasks.response.labels import read_labels

        truth = read_labels(source, options.get("donors"))
        if truth.values[RESPONSE].nunique() < 2:
            raise InputError(f"{label(source)}: needs both responders and non-responders")
        return replace(truth, context=tissue_context(options))

    def read_prediction(self, source: Any, options: Options) -> Prediction:
        from deconarena.formats.tables import read_table

        table = read_table(source.to_frame() if isinstance(source, pd.Series) else source)
        named = [name for name in table.columns if name.lower() in (RESPONSE, "score")]
        if len(columns := named or list(table.columns)) != 1:
            raise InputError(
                f'{label(source)}: expected sample ids and one column named "score", '
                f"found {some(columns, 10)}"
            )
        return Prediction(table[columns].set_axis([RESPONSE], axis=1))

    def read_cohort(self, options: Options) -> Cohort:
        cohort = super().read_cohort(options)
        if cohort.truth.values[RESPONSE].nunique() < 2:
            raise InputError(
                f"{label(options['truth'])}: the samples that have expression must include both "
                "responders and non-responders"
            )
        return cohort

    def read_reference(self, source: Any, options: Options) -> Any:
        return files.read_reference(source, options)

    def input_options(self, input: Bulk, folder: Path) -> dict[str, Any]:
        from deconarena.tasks.fractions.handing import input_options

        return input_options(input, folder)

    def write_reference(self, reference: Any, folder: Path) -> dict[str, Any]:
        from deconarena.tasks.fractions.handing import write_reference

        return write_reference(self, reference, folder)

    def exchange(self) -> Exchange:
        from deconarena.tasks.response.exchange import ResponseExchange

        return ResponseExchange(self)

    def write_input(self, input: Bulk, folder: Path) -> Path:
        return files.write_input(input, folder)
