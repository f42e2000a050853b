"""Penalised logistic regression on standardised features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats, InputError, storable

_MAX_ITERATIONS = 10_000
_SAGA_TOLERANCE = 1e-3


@storable
@dataclass(frozen=True, eq=False)
class ResponseOdds:
    """The log odds of response in a cohort that is half responders, as a linear function."""

    centre: Floats
    weights: Floats
    intercept: float

    def __call__(self, values: Floats, found: NDArray[np.bool_]) -> Floats:
        """The log odds from the features that are `found`. The others count as average."""
        return (values - self.centre[found]) @ self.weights[found] + self.intercept


def check_penalty(c: float, l1_ratio: float) -> None:
    """Stop on settings that scikit-learn would refuse in its own words."""
    if not (c is not None and c > 0 and l1_ratio is not None and 0 <= l1_ratio <= 1):
        raise InputError(f"expected c above 0 and l1_ratio from 0 to 1, found {c} and {l1_ratio}")


def fit_odds(
    values: Floats, responded: NDArray[np.bool_], c: float, l1_ratio: float
) -> ResponseOdds:
    """Fit with the classes weighing the same, so that folds' scores can be put together."""
    from sklearn.linear_model import LogisticRegression

    centre = (values[responded].mean(axis=0) + values[~responded].mean(axis=0)) / 2
    scale = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    solver = {"solver": "saga", "tol": _SAGA_TOLERANCE} if l1_ratio else {"solver": "lbfgs"}
    model = LogisticRegression(
        C=c,
        l1_ratio=l1_ratio,
        class_weight="balanced",
        max_iter=_MAX_ITERATIONS,
        random_state=0,
        **solver,
    ).fit((values - centre) / scale, responded)
    return ResponseOdds(centre, model.coef_[0] / scale, float(model.intercept_[0]))
