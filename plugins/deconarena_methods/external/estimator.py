"""Any scikit-learn estimator, on the rows of features that its task makes."""

import pkgutil
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import all_estimators, get_tags

from deconarena import Exchange, InputError, UnmetNeedError
from deconarena.errors import unknown_name


class Estimator:
    """An estimator's prediction; for a classifier, its probability or else its decision function.

    Args:
        estimator: the name of one of scikit-learn's, `module:name`, or the object itself.
        parameters: what its `set_params` takes. Each `random_state` left open gets the seed.
    """

    def __init__(
        self, *, estimator: Any = "Ridge", task: str, seed: int = 0, **parameters: Any
    ) -> None:
        self.exchange, self.seed = Exchange.of(task), seed
        self.estimator = _found(estimator)
        known = self.estimator.get_params()
        for key in parameters.keys() - known.keys():
            raise unknown_name(f"parameter of {type(self.estimator).__name__}", key, known)
        unset = [key for key in known if key.endswith("random_state") and known[key] is None]
        self.estimator.set_params(**dict.fromkeys(unset, seed % 2**32) | parameters)
        if is_classifier(self.estimator) and not self.exchange.classes:
            raise InputError(f"{self.estimator} is a classifier, and {task} needs a regressor")

    def fit(self, train: Any) -> None:
        features, targets, self.memory = self.exchange.examples(train, self.seed)
        tags = get_tags(self.estimator).target_tags
        if targets.shape[1] == 1 and tags.single_output:
            targets = targets[:, 0]
        elif not tags.multi_output:
            self.estimator = MultiOutputRegressor(self.estimator)
        try:
            self.estimator.fit(features, targets)
        except ValueError as error:
            raise InputError(f"the estimator cannot be fitted: {error}") from error

    def predict(self, input: Any) -> pd.DataFrame:
        features, estimator = self.exchange.features(input, self.memory), self.estimator
        if not is_classifier(estimator):
            values = estimator.predict(features)
        elif hasattr(estimator, "predict_proba"):
            values = estimator.predict_proba(features)[:, 1]
        else:
            values = getattr(estimator, "decision_function", estimator.predict)(features)
        return self.exchange.estimated(np.reshape(values, (len(features), -1)), input, self.memory)

    def state(self) -> dict[str, Any]:
        from skops.io import dumps, get_untrusted_types

        if untrusted := get_untrusted_types(data=dumps(self.estimator)):
            raise InputError(
                f"the estimator cannot be saved, since skops would not open its {untrusted[0]}. "
                "Give the training data to `predict` instead"
            )
        return {"estimator": self.estimator, "memory": self.memory}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.estimator, self.memory = state["estimator"], state["memory"]


def _found(estimator: Any) -> Any:
    """A fresh estimator."""
    name = estimator if isinstance(estimator, str) else repr(estimator)
    if isinstance(estimator, str) and (":" in name or "." in name):
        try:
            estimator = pkgutil.resolve_name(name)
        except ImportError as error:
            raise UnmetNeedError(f"needs the Python package {error.name}: install it") from error
        except (AttributeError, ValueError) as error:
            raise InputError(f'estimator = "{name}": {error}') from error
    elif isinstance(estimator, str):
        known = dict(all_estimators(["regressor", "classifier"]))
        if name not in known:
            raise unknown_name("estimator", name, known)
        estimator = known[name]
    try:
        made = estimator() if callable(estimator) else clone(estimator)
    except TypeError as error:
        raise InputError(f"{name} cannot be made from its name alone: {error}") from error
    if not all(hasattr(made, step) for step in ("fit", "predict", "get_params")):
        raise InputError(f"{name} is not an estimator with fit, predict and get_params")
    return made
