"""The one table reader and writer."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from deconarena.errors import InputError
from deconarena.formats.atomic import replacing


def read_table(
    source: str | Path | pd.DataFrame,
    *,
    numeric: bool = True,
    part: str | int | None = None,
    ids: str | Sequence[str] | bool = True,
    columns: Sequence[str] | None = None,
    repeats: bool = False,
) -> pd.DataFrame:
    """A table with its row ids and column names as exact strings.

    numeric: cells are float64, empty and `NA` ones NaN. If false, cells are text or NaN.
    part: the sheet (name or position) or R object (`name`, `name$element`); also `file::part`.
    ids: True for the first column, False for none, or the column's name in any case (or several
        names, of which the first present is taken).
    columns: the columns wanted, in any case; they come back under these names, in this order.
    repeats: whether a row id may occur twice.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.set_axis(source.index.astype(str)).rename(columns=str)
    else:
        path = Path(source)
        if path.suffix.lower() in (".rds", ".rda", ".rdata"):
            from deconarena.formats.r_data import read_r_table

            frame = read_r_table(path, None if part is None else str(part))
        elif path.suffix == ".parquet":
            frame = pd.read_parquet(path)
        else:
            frame = pd.read_csv(path, sep="," if ".csv" in path.suffixes else "\t", dtype=str)
        if isinstance(frame.index, pd.RangeIndex) and ids is not False:
            frame = frame.set_index(ids if isinstance(ids, str) else frame.columns[0])
    frame = frame if columns is None else frame[list(columns)]
    return frame.astype(float) if numeric else frame


def check_writable(path: str | Path) -> None:
    """Stop now if `write_table` could not write to `path`."""
    if Path(path).suffix not in (".csv", ".tsv", ".txt", ".gz", ".parquet"):
        raise InputError(f"{path}: unknown ending.")


def write_table(frame: pd.DataFrame, path: str | Path, *, index: bool = True) -> None:
    """Write `frame` atomically in the format that the ending names."""
    path = Path(path)
    check_writable(path)
    with replacing(path) as temporary:
        if path.suffix == ".parquet":
            frame.to_parquet(temporary, index=index)
        else:
            frame.to_csv(temporary, sep="," if ".csv" in path.suffixes else "\t", index=index)
