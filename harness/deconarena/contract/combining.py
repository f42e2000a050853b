"""Several methods' answers as one: the same arithmetic on a board and in `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction, Training, Truth
from deconarena.contract.model import build
from deconarena.contract.rules import TaskRules
from deconarena.contract.settings import summands
from deconarena.errors import InputError, some, unknown_name

RULES = ("mean", "median")
_WEIGHT_DIGITS = 3


@dataclass(frozen=True)
class Blend:
    """Members, and how to combine them. `weights` sum to one, and make a mean a weighted one."""

    members: tuple[str, ...]
    rule: str = "mean"
    weights: tuple[float, ...] = ()

    def __str__(self) -> str:
        weights = f",weights={'+'.join(map(str, self.weights))}" if self.weights else ""
        return f"ensemble[members={'+'.join(self.members)},rule={self.rule}{weights}]"

    @staticmethod
    def weighted(names: Sequence[str], weights: Floats) -> "Blend":
        """The weighted mean of those of `names` that have weight, rounded as its name shows it."""
        shares = np.round(weights / weights.sum(), _WEIGHT_DIGITS)
        kept = np.flatnonzero(shares).tolist()
        return Blend(tuple(names[at] for at in kept), "mean", tuple(shares[kept].tolist()))

    def of(self, values: Mapping[str, Floats]) -> Floats:
        """The combination of its members' arrays."""
        arrays = [values[member] for member in self.members]
        if self.rule == "median":
            return _median(arrays)
        weights = np.array(self.weights or [1.0] * len(arrays))
        total = np.zeros_like(arrays[0])
        for weight, array in zip(weights / weights.sum(), arrays, strict=True):
            total += weight * array
        return total


def commensurate(
    values: pd.DataFrame, scores: bool, rules: TaskRules, context: Mapping[str, Any]
) -> Floats:
    """A member's values on the scale that members share. Scores have none, so they become ranks."""
    frame = (values.rank() - 0.5) / len(values) if scores else rules.comparable(values, context)
    array: Floats = frame.to_numpy(np.float64)
    return array


def shared_targets(
    frames: Sequence[pd.DataFrame], rules: TaskRules, context: Mapping[str, Any]
) -> list[pd.DataFrame]:
    """Each frame pooled into the targets that all cover, of which none is counted in another."""
    if all(set(frame.columns) == set(frames[0].columns) for frame in frames):
        return [frame[frames[0].columns] for frame in frames]
    coarsest = min(frames, key=lambda frame: len(frame.columns)).columns.tolist()
    pooled = [rules.measured(Truth(frame, context=context), coarsest).values for frame in frames]
    targets = [name for name in coarsest if all(name in frame.columns for frame in pooled)]
    if not targets:
        raise InputError(f"the methods have no target in common; one gives {some(coarsest)}")
    each = pd.DataFrame(np.eye(len(targets)), targets, targets)
    counted = rules.measured(Truth(each, context=context), targets).values.sum(axis=1)
    return [frame[counted.index[counted == 1]] for frame in pooled]


class Ensemble:
    """The `ensemble` method: `members=a+b+c`, `rule=mean|median`, and `weights=0.5+0.3+0.2`."""

    def __init__(
        self,
        *,
        members: str,
        rule: str = "mean",
        weights: str | float = "",
        task: str,
        seed: int = 0,
    ) -> None:
        if rule not in RULES:
            raise unknown_name("rule", rule, RULES)
        try:
            shares = tuple(map(float, summands(str(weights)) if weights != "" else ()))
        except ValueError as error:
            raise InputError(f'weights: expected numbers joined by +, found "{weights}"') from error
        self.blend = Blend(tuple(summands(str(members))), rule, shares)
        if shares and (
            len(shares) != len(self.blend.members) or rule != "mean" or min(shares) <= 0
        ):
            raise InputError("weights need rule=mean, and one positive number for each member")
        self.models = {name: build(name, seed=seed, task=task) for name in self.blend.members}

    def fit(self, training: Training) -> None:
        self.context = dict(training.context)
        for model in self.models.values():
            model.fit(training)

    def predict(self, input: Any) -> Prediction:
        models = list(self.models.values())
        rules, found = models[0].task.logic, [model.predict(input) for model in models]
        frames = shared_targets([prediction.values for prediction in found], rules, self.context)
        scores = any(model.method.gives == "scores" for model in models)
        arrays = [commensurate(frame, scores, rules, self.context) for frame in frames]
        values = self.blend.of(dict(zip(self.models, arrays, strict=True)))
        return flagged_gaps(pd.DataFrame(values, frames[0].index, frames[0].columns))

    def state(self) -> dict[str, Any]:
        return {"models": self.models, "context": self.context}


def flagged_gaps(values: pd.DataFrame) -> Prediction:
    """Combined values as a prediction, flagged wherever a member had none."""
    if not (gaps := np.isnan(values.to_numpy())).any():
        return Prediction(values)
    words = np.where(gaps, "no value", "")
    return Prediction(values, flags=pd.DataFrame(words, values.index, values.columns))


def _median(arrays: list[Floats]) -> Floats:
    """By a sorting network over whole arrays, which for a few is much faster than `np.median`."""
    ordered, spare = [array.copy() for array in arrays], np.empty_like(arrays[0])
    middle = len(ordered) // 2
    for last in range(len(ordered) - 1, max(middle - 2, 0), -1):
        for at in range(last):
            np.minimum(ordered[at], ordered[at + 1], out=spare)
            np.maximum(ordered[at], ordered[at + 1], out=ordered[at + 1])
            ordered[at], spare = spare, ordered[at]
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2
