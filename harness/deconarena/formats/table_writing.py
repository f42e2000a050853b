"""Writing a table in the format that its file's ending names."""

import gzip
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deconarena.errors import InputError, some
from deconarena.formats.atomic import replacing
from deconarena.formats.frames import as_text
from deconarena.formats.grid import FORMULA
from deconarena.formats.workbooks import SHEET_COLUMNS, SHEET_ROWS, write_sheet

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
GCT_ENDINGS = (".gct", ".gctx")
_ENDINGS = (*_SEPARATORS, ".xlsx", ".parquet", *GCT_ENDINGS)
#: Level 9 takes several times as long on numbers, for a few per cent.
_GZIP_LEVEL = 3
_BLOCK_CELLS = 250_000


def ending(path: Path) -> str:
    """The ending that names the format, in lower case and behind any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_writable(path: str | Path) -> None:
    """Stop now, before any work is done, if `write_table` could not write to `path`."""
    path = Path(path)
    if ending(path) not in (_SEPARATORS if path.suffix.lower() == ".gz" else _ENDINGS):
        raise InputError(
            f"{path}: the ending names no table format. Use {', '.join(_ENDINGS)}, "
            "or .csv.gz, .tsv.gz or .txt.gz."
        )
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where a folder is closed.)
        raise InputError(f"{path}: this is a folder. Give the name of a file.")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: cannot write in {folder}. Choose another place.")


def write_table(frame: pd.DataFrame, path: str | Path, *, index: bool = True) -> None:
    """Write `frame` atomically, with its index as the first column (`sample`, if unnamed).

    Text never becomes a formula: CSV and TSV put an apostrophe before a leading `=`, `+`, `-` or
    `@`, which `read_table` takes off again.
    """
    path = Path(path)
    check_writable(path)
    kind = ending(path)
    if (names := frame.columns.map(str)).has_duplicates:
        raise InputError(f"{path}: column names are repeated ({some(names[names.duplicated()])}).")
    try:
        if kind in GCT_ENDINGS:
            from deconarena.formats.gct import write_gct

            write_gct(frame, path)
            return
        frame = _with_ids(frame) if index else frame
        if kind == ".xlsx" and (len(frame) >= SHEET_ROWS or frame.shape[1] > SHEET_COLUMNS):
            raise InputError(
                f"{path}: {len(frame):,} rows x {frame.shape[1]:,} columns do not fit a sheet "
                f"({SHEET_ROWS:,} x {SHEET_COLUMNS:,}). Use .csv or .parquet."
            )
        with replacing(path) as draft:
            if kind == ".xlsx":
                write_sheet(frame, draft)
            elif kind == ".parquet":
                frame.rename(columns=str).to_parquet(draft, index=False)
            else:
                _write_text(frame, draft, _SEPARATORS[kind])
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}).") from error


def _with_ids(frame: pd.DataFrame) -> pd.DataFrame:
    if frame.index.nlevels > 1:
        return frame.reset_index()
    name = frame.index.name or "sample"
    while name in frame.columns:
        name = f"{name}_id"
    ids = pd.DataFrame({name: frame.index})
    return pd.concat([ids, frame.reset_index(drop=True)], axis=1)


def _inert(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell


def _write_text(frame: pd.DataFrame, path: Path, separator: str) -> None:
    frame = frame.rename(columns=_inert)
    dtypes = list(frame.dtypes)
    for position, dtype in enumerate(dtypes):
        if dtype.kind not in "fiubmM":
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(_inert))
    matrix = set(dtypes[1:]) in ({np.dtype(kind)} for kind in ("f8", "f4", "i8", "i4"))
    with path.open("wb") as file:
        zipped = path.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) if zipped else file as target:
            top = frame.iloc[:0] if matrix else frame
            top.to_csv(target, sep=separator, index=False, lineterminator="\n", mode="wb")
            if matrix:
                target.writelines(_matrix_lines(frame, separator))


def _matrix_lines(frame: pd.DataFrame, separator: str) -> Iterator[bytes]:
    """The rows of ids and numbers. Arrow formats numbers several times faster than pandas."""
    ids = [as_text(name) for name in frame.iloc[:, 0]]
    special = re.compile(f'[{separator}"\r\n]')
    ids = ['"' + name.replace('"', '""') + '"' if special.search(name) else name for name in ids]
    values = frame.iloc[:, 1:].to_numpy()
    step = _BLOCK_CELLS // values.shape[1] + 1
    for start in range(0, len(values), step):
        flat = values[start : start + step].ravel()
        cells = pc.fill_null(pc.cast(pa.array(flat, from_pandas=True), pa.string()), "")
        rows = pa.ListArray.from_arrays(np.arange(0, len(flat) + 1, values.shape[1]), cells)
        lines = zip(ids[start : start + step], pc.binary_join(rows, separator), strict=True)
        yield "".join(f"{name}{separator}{line}\n" for name, line in lines).encode()
