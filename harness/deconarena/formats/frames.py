"""Tables whose cells already have types (pandas, Parquet, R, AnnData), held to the same rules."""

import warnings
from datetime import datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.formats import limits
from deconarena.formats.numbers import MISSING_TEXT, CellError, NumberParser
from deconarena.formats.selection import Request, check_names, is_id_name, select, tidy

_HEAD_ROWS = 200


def as_text(value: Any) -> str:
    """A typed cell as a spreadsheet shows it: 7.0 is `7`, and a missing one is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def parse_frame(
    place: str, frame: pd.DataFrame, request: Request
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was understood. `frame` is left as it is."""
    limits.check_shape(place, *frame.shape)
    if not len(frame):
        raise InputError(f"{place}: it has no rows.")
    if frame.columns.nlevels > 1:
        raise InputError(f"{place}: its columns have several levels of names. Keep one.")
    if frame.index.nlevels > 1:
        frame = frame.reset_index()
    typed = np.array([dtype.kind in "fiub" for dtype in frame.dtypes], dtype=bool)
    names = _labels(frame.columns)
    # The index counts as a first column, unless it only numbers the rows beside a column of ids.
    index = frame.index
    numbering = index.name is None and index.equals(pd.RangeIndex(len(index))) and bool(names)
    unneeded = numbering and (request.ids is not True or not typed[0] or is_id_name(names[0]))
    unwanted = request.ids is False and index.name is None and index.dtype.kind == "i"
    shift = 0 if unneeded or unwanted else 1
    names = [as_text(index.name)] * shift + names

    def column(position: int) -> Any:
        return index if position < shift else frame.iloc[:, position - shift].array

    suspects = [0] * shift + (np.flatnonzero(~typed) + shift).tolist()
    chosen = select(place, names, lambda c: _labels(column(c)[:_HEAD_ROWS]), suspects, request)
    ids = None
    if chosen.id_column is not None:
        ids = pd.Index(_labels(column(chosen.id_column)), name=chosen.id_name)

    def at(row: int) -> str:
        return f"{place}, row {row + 1}" + (f' ("{ids[row]}")' if ids is not None else "")

    positions = np.array(chosen.columns, dtype=int) - shift
    parser = NumberParser()
    values: NDArray[Any]
    if request.numeric and (positions >= 0).all() and typed[positions].all():
        whole = np.array_equal(positions, np.arange(frame.shape[1]))
        values = _floats(frame if whole else frame.iloc[:, positions])
    else:
        values = np.empty((len(frame), len(positions)), float if request.numeric else object, "F")
        for target, source in enumerate(chosen.columns):
            if not request.numeric:
                cells = _labels(column(source))
                values[:, target] = [np.nan if cell in MISSING_TEXT else cell for cell in cells]
            elif source >= shift and typed[source - shift]:
                values[:, target] = column(source).to_numpy(float, na_value=np.nan)
            else:
                try:
                    values[:, target] = parser.parse(pa.array(_labels(column(source))))
                except CellError as error:
                    raise InputError(
                        f'{at(error.position)}, column "{names[source]}": {error}.'
                    ) from None
    if request.numeric and (infinite := np.isinf(values)).any():
        row, target = divmod(int(infinite.argmax()), values.shape[1])
        raise InputError(
            f'{at(row)}, column "{chosen.names[target]}": expected a finite number, '
            f"found {values[row, target]}."
        )
    table = pd.DataFrame(values, ids, chosen.names, dtype=values.dtype, copy=False)
    return check_names(place, table, request, at), parser.notes() + chosen.notes


def read_parquet(path: Path) -> pd.DataFrame:
    """A Parquet file, whose stated shape is checked before any of it is read."""
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            limits.check_shape(path, file.metadata.num_rows, file.metadata.num_columns)
            return file.read().to_pandas(self_destruct=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: a damaged Parquet file ({error}). Save it again.") from error


def read_h5ad(path: Path, layer: str | None) -> pd.DataFrame:
    """`X`, or a layer, of an AnnData file as observations x variables."""
    import anndata
    import h5py

    try:
        with h5py.File(path) as file:
            matrix = file["X" if layer is None else f"layers/{layer}"]
            shape = getattr(matrix, "shape", None) or matrix.attrs.get("shape", (0, 0))
        limits.check_shape(path, *map(int, shape))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of old layouts and repeated names.
            data = anndata.read_h5ad(path)
        matrix = data.X if layer is None else data.layers[layer]
        return dense_frame(path, matrix, data.obs_names, data.var_names)
    except InputError:
        raise
    except Exception as error:  # Damage surfaces as any exception.
        raise InputError(
            f"{path}: not an AnnData file with {'X' if layer is None else f'the layer {layer}'}, "
            f"or a damaged one ({error})."
        ) from error


def dense_frame(place: object, matrix: Any, rows: Any, columns: Any) -> pd.DataFrame:
    """A dense or sparse matrix as a frame, if it is within the limits."""
    limits.check_shape(place, *matrix.shape)
    if hasattr(matrix, "toarray"):
        matrix.check_format(full_check=True)
        matrix = matrix.toarray()
    return pd.DataFrame(np.asarray(matrix), index=rows, columns=columns, copy=False)


def _labels(values: Any) -> list[str]:
    return [tidy(as_text(value)) for value in values]


def _floats(frame: pd.DataFrame) -> NDArray[np.float64]:
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return np.asarray(frame.to_numpy(float))
    return np.asarray(frame.astype(float))
