"""The data that moves between datasets, methods and the scorer, for any task.

Truth and predictions are always samples x targets: samples x cell types, wells x genes, patients x
one response column.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.formats.store import storable

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
ROLES = ("validation", "test", "holdout")


class Input(Protocol):
    """What a task's input type offers. It is also a `@storable` dataclass."""

    @property
    def samples(self) -> pd.Index:
        """One id for each sample."""

    def take(self, positions: Positions) -> Self:
        """Those samples, in that order."""

    def renamed(self, samples: Sequence[str]) -> Self:
        """The same data under other sample ids, with nothing left that names the old ones."""


@storable
@dataclass(frozen=True, eq=False)
class Truth:
    """What only the scorer sees.

    Attributes:
        values: samples x targets; NaN where nothing was measured.
        groups: each sample's donor (or well, or composition), the unit that is resampled and
            never split. None when every sample is its own.
        annotations: further columns about each sample, for metrics and plots.
        context: facts about the problem that methods may know too, such as the tissue or whether
            fractions are renormalised. Its keys are the task's.
    """

    values: pd.DataFrame
    groups: Sequence[str] | NDArray[Any] | None = None
    annotations: pd.DataFrame | None = None
    context: Mapping[str, Any] = field(default_factory=dict)

    @property
    def donors(self) -> NDArray[Any]:
        """`groups` as an array of text, with each sample's id where there are none."""
        return np.asarray(self.values.index if self.groups is None else self.groups, dtype=str)

    def take(self, positions: Positions) -> Truth:
        """Those samples, in that order."""
        notes = None if self.annotations is None else self.annotations.iloc[positions]
        return Truth(self.values.iloc[positions], self.donors[positions], notes, self.context)

    @staticmethod
    def joined(parts: Sequence[Truth]) -> Truth:
        """Folds put together."""
        if len(parts) == 1:
            return parts[0]
        notes = [part.annotations for part in parts if part.annotations is not None]
        return Truth(
            pd.concat([part.values for part in parts]),
            np.concatenate([part.donors for part in parts]),
            pd.concat(notes) if notes else None,
            parts[0].context,
        )


@storable
@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples with their truth, in the same order. `study` defaults to its dataset's."""

    input: Any
    truth: Truth
    name: str = ""
    study: str = ""

    def __post_init__(self) -> None:
        samples, truth = self.input.samples, self.truth.values.index
        if not samples.equals(truth):
            odd = some(samples.symmetric_difference(truth)) or "the order"
            raise InputError(f"{self.name or 'cohort'}: input and truth differ in samples: {odd}")
        if samples.has_duplicates:
            repeated = some(samples[samples.duplicated()])
            raise InputError(f"{self.name or 'cohort'}: repeated sample ids: {repeated}")

    def take(self, positions: Positions) -> Cohort:
        """Those samples, in that order."""
        return replace(self, input=self.input.take(positions), truth=self.truth.take(positions))


@storable
@dataclass(frozen=True, eq=False)
class Training:
    """All that a method may learn from. A task's rules turn it into the `train` that `fit` gets.

    Attributes:
        references: material without truth, such as single cells. Each has `name` and `study`.
        targets: the names of what is to be predicted; empty leaves that to the method.
        context: the `Truth.context` of the data to be predicted, and what `TaskRules.describe`
            says of its input. The harness fills in both, and `targets`, for a dataset's splits.
    """

    cohorts: Sequence[Cohort] = ()
    references: Sequence[Any] = ()
    targets: Sequence[str] = ()
    context: Mapping[str, Any] = field(default_factory=dict)


@storable
@dataclass(frozen=True, eq=False)
class Split:
    """What a method may learn from, and the samples it is then scored on.

    Attributes:
        role: `test`, `holdout` (scored only on request), or `validation`. Where a dataset gives no
            validation splits, the harness makes them inside `train`.
        part: splits of one dataset, role and part are put together before they are scored, and
            parts then weigh the same.
        serves: for a validation split, the name of the split whose training side it was made in;
            empty if it serves every split of the dataset.
    """

    name: str
    train: Training
    test: Cohort
    role: str = "test"
    part: str = ""
    serves: str = ""


@storable
@dataclass(frozen=True, eq=False)
class Prediction:
    """A method's answer. Every frame has the samples in rows.

    Attributes:
        values: samples x targets.
        quantiles: a frame like `values` for each level; 0.1 and 0.9 bound the 80% interval. NaN
            where the method will not vouch for an interval.
        errors: standard errors, like `values`.
        flags: text like `values`, empty where all is well. Only a flagged value may be NaN.
        tables: further frames by name, such as each sample's fit. `predict` writes them too.
    """

    values: pd.DataFrame
    quantiles: Mapping[float, pd.DataFrame] = field(default_factory=dict)
    errors: pd.DataFrame | None = None
    flags: pd.DataFrame | None = None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    def mapped(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Prediction:
        """The prediction with `change` applied to each of its frames."""
        return Prediction(
            change(self.values),
            {level: change(frame) for level, frame in self.quantiles.items()},
            None if self.errors is None else change(self.errors),
            None if self.flags is None else change(self.flags),
            {name: change(frame) for name, frame in self.tables.items()},
        )

    @staticmethod
    def joined(parts: Sequence[Prediction]) -> Prediction:
        """Folds put together, keeping what all of them give."""
        if len(parts) == 1:
            return parts[0]

        def stack(frames: list[Any]) -> Any:
            return None if any(f is None for f in frames) else pd.concat(frames, join="inner")

        def shared(maps: list[Mapping[Any, pd.DataFrame]]) -> dict[Any, pd.DataFrame]:
            keys = [key for key in maps[0] if all(key in other for other in maps)]
            return {key: stack([frames[key] for frames in maps]) for key in keys}

        return Prediction(
            stack([part.values for part in parts]),
            shared([part.quantiles for part in parts]),
            stack([part.errors for part in parts]),
            stack([part.flags for part in parts]),
            shared([part.tables for part in parts]),
        )
