"""The one table reader and writer: every command's tables pass through here."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from deconarena.errors import InputError
from deconarena.formats import limits
from deconarena.formats.delimited import open_delimited
from deconarena.formats.frames import parse_frame, read_h5ad, read_parquet
from deconarena.formats.grid import parse_grid
from deconarena.formats.r_data import R_ENDINGS, read_r_table
from deconarena.formats.selection import Request
from deconarena.formats.table_writing import GCT_ENDINGS, check_writable, ending, write_table
from deconarena.formats.workbooks import open_sheet

__all__ = ["check_writable", "read_noted", "read_table", "source_name", "write_table"]

log = logging.getLogger(__name__)

#: First bytes. They outrank the ending, since many an ".xls" file is text.
_ZIP, _OLE, _PARQUET, _HDF5 = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x89HDF"


def read_table(
    source: str | Path | pd.DataFrame,
    *,
    numeric: bool = True,
    part: str | int | None = None,
    ids: str | Sequence[str] | bool = True,
    columns: Sequence[str] | None = None,
    repeats: bool = False,
    skip: Collection[str] = (),
) -> pd.DataFrame:
    """A table whose row ids and column names are strings as written, less surrounding space.

    Anything unusual that was understood, such as a title line, is logged in one line.

    Args:
        numeric: Cells are finite float64, or NaN where empty or `NA`, and columns of words are
            left out. If false, cells are text or NaN.
        part: The sheet (name, or position from 0), R object (`name`, `name$element`) or AnnData
            layer. A path can carry it too, as in `book.xlsx::Sheet2`.
        ids: True for the first column, False for none, or the column's name in any case. Of
            several names the first present is taken. An unnamed first column stands in for it.
        columns: The columns wanted, in any case. They come back under these names, in this order.
        repeats: Whether ids and column names may be repeated or blank.
        skip: Columns to leave out if present, in any case.
    """
    names = ids if isinstance(ids, bool) else (ids,) if isinstance(ids, str) else tuple(ids)
    frame, notes = read_noted(source, Request(numeric, names, columns, repeats, skip), part)
    if notes:
        log.info("Read %s: %s.", source_name(source), "; ".join(notes))
    return frame.copy() if isinstance(source, pd.DataFrame) else frame


def source_name(source: str | Path | pd.DataFrame) -> str:
    """What messages call a source: its path, or a frame's `attrs["source"]`."""
    return str(
        source.attrs.get("source", "the table") if isinstance(source, pd.DataFrame) else source
    )


def read_noted(
    source: str | Path | pd.DataFrame, request: Request, part: str | int | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """The table and the notes that `read_table` would log, for a reader that adds its own."""
    if isinstance(source, pd.DataFrame):
        return parse_frame(source_name(source), source, request)
    path = Path(source).expanduser()
    try:
        if "::" in str(path) and not path.exists():
            file, _, part = str(path).rpartition("::")
            path = Path(file)
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: expected a file, found a folder or a pipe.")
        return _read_file(path, request, part)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error


def _read_file(
    path: Path, request: Request, part: str | int | None
) -> tuple[pd.DataFrame, list[str]]:
    limits.check_bytes(path, path.stat().st_size)
    with path.open("rb") as file:
        magic = file.read(8)
    name = None if part is None else str(part)
    if magic.startswith((_ZIP, _OLE)):
        return parse_grid(open_sheet(path, part), request)
    if ending(path) in R_ENDINGS:
        frame = read_r_table(path, name)
    elif ending(path) in GCT_ENDINGS:
        from deconarena.formats.gct import read_gct

        frame = read_gct(path)
    elif magic.startswith(_HDF5):
        frame = read_h5ad(path, name)
    elif magic.startswith(_PARQUET):
        frame = read_parquet(path)
    else:
        with open_delimited(path, magic, numeric=request.numeric) as grid:
            return parse_grid(grid, request)
    return parse_frame(str(path), frame, request)
