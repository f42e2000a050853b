"""How a task's data reaches code that knows nothing of deconarena, and how its answer returns.

Programs rewrite names: R makes `CD4.T` of `CD4 T` and `X1` of `1`. So samples, cell types and
donors cross as ids of letters and digits, such as `sample01`. Gene ids cross as they are.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from deconarena.contract.data import Floats, Prediction
from deconarena.contract.registry import Registry
from deconarena.errors import UnmetNeedError

if TYPE_CHECKING:
    from deconarena.contract.rules import TaskRules


def numbered(stem: str, count: int) -> list[str]:
    """Safe ids, which keep their order when a program sorts them as text."""
    return [f"{stem}{number:0{len(str(count))}}" for number in range(1, count + 1)]


class Exchange:
    """A task's side of a wrapper. This base hands over the input alone.

    A material is a word, a table, a list of materials (a folder) or one of the task's own types.
    """

    #: The names of the materials that `of_input` and `of_training` can give.
    input_names: tuple[str, ...] = ("input",)
    training_names: tuple[str, ...] = ()

    def __init__(self, rules: TaskRules) -> None:
        self.rules = rules

    @staticmethod
    def of(task: str) -> Exchange:
        """The exchange of the task with this name."""
        return Registry.current().task(task).logic.exchange()

    # For programs.

    def ids(self, count: int) -> list[str]:
        """What the samples to be predicted are called on the other side."""
        return numbered("sample", count)

    def of_input(self, input: Any) -> dict[str, Any]:
        """The materials of an input."""
        return {"input": input}

    def of_training(
        self, train: Any, names: Collection[str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """The storable materials with those names, and the target that each safe id stands for."""
        return {}, {}

    def write(self, material: Any, stem: Path) -> Path:
        """Write a material that is not a word, at `stem` with a fitting ending; give its path."""
        from deconarena.formats.tables import write_table

        if isinstance(material, pd.DataFrame | pd.Series):
            write_table(pd.DataFrame(material), path := stem.with_suffix(".tsv"))
            return path
        if isinstance(material, list):
            for name, part in zip(numbered("part", len(material)), material, strict=True):
                self.write(part, stem / name)
            return stem
        return self.rules.write_input(material, stem)

    def answer(self, table: pd.DataFrame, input: Any) -> Prediction:
        """A program's samples x targets table as the prediction for `input`."""
        return Prediction(table)

    # For estimators, which learn from rows of numbers.

    #: Whether the one target is a class, 0 or 1, rather than a quantity.
    classes = False
    #: What examples are made of, in the words of `Method.needs`.
    examples_need = "mixtures"

    def examples(self, train: Any, seed: int) -> tuple[Floats, Floats, dict[str, Any]]:
        """Rows x features, rows x targets, and what the next two must remember."""
        raise UnmetNeedError("needs a task that gives its data as rows of features")

    def features(self, input: Any, memory: Mapping[str, Any]) -> Floats:
        """The input's rows x features."""
        raise NotImplementedError

    def estimated(self, values: Floats, input: Any, memory: Mapping[str, Any]) -> pd.DataFrame:
        """An estimator's rows x targets as samples x targets."""
        return pd.DataFrame(values, input.samples, memory["targets"])
