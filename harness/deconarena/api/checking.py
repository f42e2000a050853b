"""`check`: holding a method to its declarations, on a small dataset."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Prediction, Split
from deconarena.contract.model import Model, build
from deconarena.contract.records import Method, Suite
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, UnmetNeedError
from deconarena.formats import store
from deconarena.runner.loading import Loader
from deconarena.runner.splits import Splitter

#: Single-precision sums come out differently by about this share when a batch changes.
_TOLERANCE = 1e-4
_MOST_SAMPLES = 24


class _NotApplicableError(Exception):
    """The method does not make the promise that a check is about."""


def check(
    method: str | Method,
    *,
    dataset: str | None = None,
    task: str | None = None,
    plugins: Iterable[Plugin] = (),
) -> pd.DataFrame:
    """Each check with its `result` (`passed`, `failed` or `skipped`) and a `detail`.

    The method runs in this process, so a debugger reaches it. `dataset` defaults to the method's
    `example`, or else its task's. A method whose needs that does not meet raises UnmetNeedError.
    """
    registry = Registry([*plugins, method] if isinstance(method, Method) else plugins)
    name = method.name if isinstance(method, Method) else method
    with registry.active():
        if task is None and dataset is not None:
            task = Loader(registry).record(dataset).task
        model = build(name, task=task)
        split = _example(dataset or model.method.example or model.task.example, registry)
        checks = _Checks(lambda: build(name, task=model.task.name).fit(split.train), split)
        rows = [_outcome("shape", checks.shape)]
        if rows[0][1] == "passed":
            names = ("input unchanged", "one sample", "order", "subsets", "seed", "save and load")
            rows += [_outcome(n, getattr(checks, n.replace(" ", "_"))) for n in names]
    return pd.DataFrame(rows, columns=["check", "result", "detail"])


def assert_conforms(method: str | Method, **options: Any) -> None:
    """For tests: raise AssertionError, with the reasons, if `check` fails the method."""
    failed = check(method, **options).query("result == 'failed'")
    if len(failed):
        raise AssertionError("\n".join(failed["check"] + ": " + failed["detail"]))


def _example(dataset: str, registry: Registry) -> Split:
    if not dataset:
        raise InputError("this task names no example dataset; give one with -d")
    lender = registry.suite_with(dataset) or Suite(dataset, protocol="cv", folds=2)
    suite = replace(lender, targets=())
    recipes = Splitter(suite, Loader(registry)).recipes(dataset, 0)
    split = max(recipes, key=lambda recipe: recipe.role == "test").make()
    count = min(_MOST_SAMPLES, len(split.test.input.samples))
    return replace(split, test=split.test.take(np.arange(count)))


def _outcome(name: str, test: Callable[[], None]) -> tuple[str, str, str]:
    try:
        test()
    except _NotApplicableError as reason:
        return name, "skipped", str(reason)
    except Exception as error:
        if name == "shape" and isinstance(error, UnmetNeedError):
            raise UnmetNeedError(f"{error}. Check it on data that suits it, with -d") from error
        plain = isinstance(error, InputError | AssertionError) and str(error)
        return name, "failed", str(error) if plain else f"{type(error).__name__}: {error}"
    return name, "passed", ""


class _Checks:
    def __init__(self, fitted: Callable[[], Model], split: Split) -> None:
        self.fitted, self.input = fitted, split.test.input
        self.all = np.arange(len(self.input.samples))

    def shape(self) -> None:
        self.model = self.fitted()
        self.method = self.model.method
        self.expected = self.model.predict(self.input.take(self.all))
        values = self.expected.values.to_numpy()
        inside = values.min() >= -_TOLERANCE and values.sum(axis=1).max() <= 1 + _TOLERANCE
        if self.method.gives == "fractions" and not inside:
            raise AssertionError("it declares fractions, but some are negative or sum to over one")

    def input_unchanged(self) -> None:
        self.model.predict(given := self.input.take(self.all))
        if store.digest(given) != store.digest(self.input.take(self.all)):
            raise AssertionError("predict changed the input that it was given")

    def one_sample(self) -> None:
        fewest = self.all[: self.method.min_samples]
        found = self.model.predict(self.input.take(fewest))
        if self.method.independent:
            self._same(found, "a sample alone gets another answer; declare independent=False")

    def order(self) -> None:
        shuffled = self.input.take(np.random.default_rng(0).permutation(self.all))
        self._same(self.model.predict(shuffled), "the answers depend on the order of the samples")

    def subsets(self) -> None:
        if not self.method.independent or len(self.all) < 2 * self.method.min_samples:
            raise _NotApplicableError("it declares that a sample's answer depends on the others")
        found = self.model.predict(self.input.take(self.all[1::2]))
        self._same(found, "a sample's answer depends on the others; declare independent=False")

    def seed(self) -> None:
        found = self.fitted().predict(self.input.take(self.all))
        self._same(found, "a second fit differs; take `seed` and draw every random number from it")

    def save_and_load(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.model.save(path := Path(folder, "model"))
            except InputError as error:
                raise _NotApplicableError(str(error)) from error
            found = Model.load(path).predict(self.input.take(self.all))
        self._same(found, "the loaded model gives other answers")

    def _same(self, found: Prediction, complaint: str) -> None:
        pairs = [(found.values, self.expected.values)]
        pairs += [(found.quantiles.get(q), frame) for q, frame in self.expected.quantiles.items()]
        scale = np.nanmax(np.abs(self.expected.values.to_numpy()))
        for frame, whole in pairs:
            if frame is None or set(frame.columns) != set(whole.columns):
                raise AssertionError(f"{complaint} (its columns or quantiles differ)")
            expected = whole.loc[frame.index, frame.columns]
            if not np.allclose(frame, expected, rtol=0, atol=_TOLERANCE * scale, equal_nan=True):
                raise AssertionError(
                    f"{complaint} (by up to {(frame - expected).abs().max().max():.3g})"
                )
