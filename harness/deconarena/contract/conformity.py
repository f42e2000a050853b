"""What every prediction must be, whatever its task."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Prediction
from deconarena.errors import InvalidPredictionError, some


def well_formed(answer: object, samples: pd.Index) -> Prediction:
    """A method's answer as a prediction of `samples`, in their order, with finite values."""
    given = answer if isinstance(answer, Prediction) else Prediction(answer)
    values = _numbers(_rows(given.values, samples, "the prediction"), "the prediction")
    if values.columns.empty:
        raise InvalidPredictionError("the prediction has no columns")

    def like_values(frame: Any, what: str) -> pd.DataFrame:
        frame = _rows(frame, samples, what)
        if not frame.columns.isin(values.columns).all():
            raise InvalidPredictionError(f"{what} has columns that the values lack")
        return frame.reindex(columns=values.columns)

    def numbers(frame: Any, what: str) -> pd.DataFrame:
        return _numbers(like_values(frame, what), what)

    flags = None if given.flags is None else like_values(given.flags, "the flags").fillna("")
    _require_finite(values, flags)
    if not all(isinstance(level, float) and 0 < level < 1 for level in given.quantiles):
        raise InvalidPredictionError("quantile levels must be numbers between 0 and 1")
    if not all(
        isinstance(name, str) and name.replace("-", "_").isidentifier() for name in given.tables
    ):
        raise InvalidPredictionError("a table's name must be one word, since it names a file")
    return replace(
        given,
        values=values,
        quantiles={
            q: numbers(given.quantiles[q], f"quantile {q}") for q in sorted(given.quantiles)
        },
        errors=None if given.errors is None else numbers(given.errors, "the standard errors"),
        flags=flags,
    )


def _rows(frame: Any, samples: pd.Index, what: str) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InvalidPredictionError(
            f"{what} must be a DataFrame with a row for each sample, not {type(frame).__name__}"
        )
    if frame.columns.has_duplicates:
        repeated = some(frame.columns[frame.columns.duplicated()])
        raise InvalidPredictionError(f"{what} repeats the columns {repeated}")
    if frame.index.equals(samples):
        return frame
    if len(frame) != len(samples) or not samples.isin(frame.index).all():
        hint = " It looks transposed." if samples.isin(frame.columns).all() else ""
        raise InvalidPredictionError(
            f"{what} must have one row for each of the {len(samples):,} samples, under its id "
            f"({some(samples, 2)}); found {len(frame):,} rows ({some(frame.index, 2)}).{hint}"
        )
    return frame.loc[samples]


def _numbers(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    try:
        values = frame.to_numpy(np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidPredictionError(f"{what} holds something other than numbers") from error
    return pd.DataFrame(values, frame.index, list(map(str, frame.columns)), copy=False)


def _require_finite(values: pd.DataFrame, flags: pd.DataFrame | None) -> None:
    array = values.to_numpy()
    bad = ~np.isfinite(array)
    if flags is not None and bad.any():
        bad &= np.isinf(array) | (flags.to_numpy() == "")
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InvalidPredictionError(
            f"the prediction has {bad.sum():,} values that are NaN or infinite, the first for "
            f'"{values.columns[column]}" in sample "{values.index[row]}"'
        )
