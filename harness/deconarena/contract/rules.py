"""What the core asks of a task. The core never looks at a task's name, only at its rules."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Prediction, Training, Truth
from deconarena.contract.exhibits import Chart, Exhibit
from deconarena.contract.measures import Paired
from deconarena.contract.records import Method
from deconarena.errors import InputError
from deconarena.formats.atomic import write_text

if TYPE_CHECKING:
    from deconarena.contract.exchange import Exchange

#: The options of `fit`, `predict` and `score` that a user gave, or the keys of a `[[dataset]]`
#: table, by their Python names: reference, mixtures, truth, factors, unit, cell_types, map...
Options = Mapping[str, Any]


class Advice(NamedTuple):
    """What `list methods --for` says of an input.

    Attributes:
        preferred: methods to start with, best first, each with the reason.
        against: methods that would run but mislead, each with the reason.
        trial: whether methods that need no training are quick enough to try on a few samples.
    """

    summary: str
    preferred: Mapping[str, str]
    against: Mapping[str, str] = {}
    trial: bool = False


class TaskRules(ABC):
    """A task's behaviour. Its module imports the task's storable types, and nothing heavy."""

    #: The `Options` that this task reads. Giving it another is an error.
    options: frozenset[str] = frozenset()

    # Around a method. These run in the worker.

    def describe(self, input: Any) -> dict[str, Any]:
        """What `fit` may know of the input to come, such as its genes. Never its values."""
        return {}

    def unmet(self, method: Method, training: Training) -> str | None:
        """Why `method` cannot be fitted on `training`, and how to mend that; None if it can."""
        if method.needs and not training.cohorts:
            return "needs labelled samples to train on"
        return None

    @abstractmethod
    def present_training(self, method: Method, training: Training) -> tuple[Any, dict[str, Any]]:
        """The `train` that `fit` gets, and what the model must remember for the next two."""

    def present_input(self, method: Method, input: Any, memory: Mapping[str, Any]) -> Any:
        """The input as `predict` gets it."""
        return input

    def frame(self, answer: Any, input: Any) -> Any:
        """A method's bare answer as a samples x targets frame, if the task allows other forms."""
        return answer

    def reviewed(self, prediction: Prediction, input: Any) -> Prediction:
        """A method's prediction, not yet checked, with what the input alone says of it."""
        return prediction

    def conform(
        self, method: Method, prediction: Prediction, memory: Mapping[str, Any]
    ) -> Prediction:
        """Hold a well-formed prediction to the task's own rules. Raises InvalidPredictionError."""
        return prediction

    # Splitting and scoring.

    def same_samples(self, first: Any, second: Any) -> list[tuple[str, str]]:
        """Pairs of samples, one from each input, that have the same content."""
        return []

    def strata(self, truth: Truth) -> NDArray[Any] | None:
        """A label for each sample that folds should be balanced on."""
        return None

    def measured(self, truth: Truth, targets: Sequence[str]) -> Truth:
        """The truth for those of `targets` that it measures."""
        kept = [target for target in targets if target in truth.values.columns]
        return Truth(truth.values[kept], truth.groups, truth.annotations, truth.context)

    def pair(self, truth: Truth, prediction: Prediction, *, scores: bool) -> Paired:
        """Line up the targets of a prediction whose samples are already the truth's."""
        targets = truth.values.columns.intersection(prediction.values.columns, sort=False)

        def array(frame: pd.DataFrame) -> Any:
            return frame.reindex(columns=targets).to_numpy(np.float64)

        quantiles = {level: array(frame) for level, frame in prediction.quantiles.items()}
        values = array(prediction.values)
        return Paired(array(truth.values), values, list(targets), truth, quantiles)

    def comparable(self, values: pd.DataFrame, context: Mapping[str, Any]) -> pd.DataFrame:
        """A method's values on the scale on which they are averaged with other methods'."""
        return values

    def excerpt(self, input: Any) -> dict[str, Any]:
        """A little of an input, as JSON, that a run keeps for `figures`."""
        return {}

    def figures(self, exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
        """Figures for a report, from the methods' answers in the leaderboard's order."""
        return iter(())

    # Users' files. A source is a path, or the Python object that it would hold.

    @abstractmethod
    def read_input(self, sources: Sequence[Any], options: Options) -> Any:
        """One input from a user's files."""

    @abstractmethod
    def read_truth(self, source: Any, options: Options) -> Truth:
        """Truth from a user's file."""

    def read_prediction(self, source: Any, options: Options) -> Prediction:
        """A prediction from a file such as `write_prediction` writes."""
        return Prediction(self.read_truth(source, options).values)

    def read_cohort(self, options: Options) -> Cohort:
        """The samples that are in both `options["mixtures"]` and `options["truth"]`."""
        from deconarena.contract.matching import matched

        if "mixtures" not in options or "truth" not in options:
            raise InputError("labelled samples need both mixtures and truth")
        sources = options["mixtures"]
        input = self.read_input(sources if isinstance(sources, list) else [sources], options)
        return matched(input, self.read_truth(options["truth"], options), options["truth"])

    def read_reference(self, source: Any, options: Options) -> Any:
        """Material to train on that has no truth."""
        raise InputError("this task takes no reference")

    def read_training(self, options: Options) -> Training:
        """What a user's options give a method to learn from."""
        labelled = "mixtures" in options or "truth" in options
        cohorts = [self.read_cohort(options)] if labelled else []
        source = options.get("reference")
        references = [] if source is None else [self.read_reference(source, options)]
        return Training(cohorts, references, (), cohorts[0].truth.context if cohorts else {})

    def reported(self, prediction: Prediction, memory: Mapping[str, Any]) -> Prediction:
        """A prediction as `predict` gives it to a user, such as in their training table's unit."""
        return prediction

    def write_input(self, input: Any, folder: Path) -> Path:
        """Write an input for other programs, in a form that `read_input` reads; give its path."""
        raise InputError("this task's input cannot be written to a file")

    def input_options(self, input: Any, folder: Path) -> dict[str, Any]:
        """The options under which `write_input`'s file reads back. It may write further files."""
        return {}

    def write_cohort(self, cohort: Cohort, folder: Path) -> dict[str, Any]:
        """Write labelled samples, and give the options under which `read_cohort` reads them."""
        from deconarena.formats.tables import write_table

        truth, table = cohort.truth, cohort.truth.values
        options = {key: value for key, value in truth.context.items() if key in self.options}
        options = {key: value for key, value in options.items() if value is not None}
        if "donors" in self.options:
            table, options["donors"] = table.assign(donor=truth.donors), "donor"
        write_table(table, folder / "truth.tsv")
        files = {"mixtures": self.write_input(cohort.input, folder), "truth": folder / "truth.tsv"}
        return files | self.input_options(cohort.input, folder) | options

    def write_reference(self, reference: Any, folder: Path) -> dict[str, Any]:
        """Write a reference, and give the options under which `read_training` reads it."""
        raise InputError("this task's reference cannot be written to a file")

    def recognises(self, source: Any) -> bool:
        """Whether a source is plainly this task's input, where a user has named no task."""
        return False

    def advice(self, input: Any, training: Training) -> Advice:
        """Which methods a user with this input and training data should try first."""
        return Advice(f"{len(input.samples):,} samples", {})

    def exchange(self) -> Exchange:
        """How wrappers hand this task's data to other programs and to estimators."""
        from deconarena.contract.exchange import Exchange

        return Exchange(self)

    def write_prediction(self, prediction: Prediction, path: Path, options: Options) -> None:
        """Write the values to `path`, and all else in files beside it."""
        from deconarena.formats.tables import write_table

        extras = {f"q{level * 100:g}": frame for level, frame in prediction.quantiles.items()}
        extras |= {"errors": prediction.errors, "flags": prediction.flags, **prediction.tables}
        for name, frame in extras.items():
            if frame is not None:
                write_table(frame, beside(path, name))
        write_table(prediction.values, path)

    def deliver(
        self,
        predict: Callable[[Any], Prediction],
        sources: Sequence[Any],
        out: Path | None,
        options: Options,
        provenance: Mapping[str, Any],
    ) -> Prediction:
        """The `predict` command: read the sources, predict, and write to `out` if it is given."""
        from deconarena.formats.tables import check_writable

        if out is not None:
            check_writable(out)
        prediction = predict(self.read_input(sources, options))
        if out is not None:
            self.write_prediction(prediction, out, options)
            write_text(beside(out, "provenance", ".json"), json.dumps(provenance, indent=2) + "\n")
        return prediction


def beside(path: Path, name: str, ending: str | None = None) -> Path:
    """The companion of an output: `out.tsv.gz` and `flags` give `out.flags.tsv.gz`."""
    own = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(own)}.{name}{ending or own}")
