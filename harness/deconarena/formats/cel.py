"""Affymetrix CEL files: version 3 (text), version 4 (binary) and Command Console."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.formats.affymetrix import (
    Cursor,
    cell_columns,
    cell_index,
    check_grid,
    damaged,
    read_bytes,
    sections,
    settings,
    whole_number,
)

# The densest expression array is about 180 MB as text.
MAX_BYTES = 512 << 20
# Real files have six sections, five data sets and about a hundred header parameters.
MAX_PARTS = 100
MAX_PARAMETERS = 2_000

TEXT_MAGIC = b"[CEL]"
BINARY_MAGIC = b"\x40\0\0\0\x04\0\0\0"
CONSOLE_MAGIC = b"\x3b\x01"
CONSOLE_TYPE = b"affymetrix-calvin-intensity"
BINARY_CELL = np.dtype([("mean", "<f4"), ("deviation", "<f4"), ("pixels", "<i2")])
CONSOLE_FLOAT = 6  # Command Console's code for a 32-bit float column.


@dataclass(frozen=True)
class Cel:
    """One scan. The intensity of the cell at (x, y) is `intensities[x + y * columns]`."""

    chip: str
    columns: int
    rows: int
    intensities: NDArray[np.floating[Any]]


def read_cel(path: str | Path) -> Cel:
    """Read a CEL file of any version, plain or gzipped, whatever its name ends in."""
    return parse_cel(read_bytes(Path(path), MAX_BYTES), Path(path))


def is_cel(head: bytes) -> bool:
    """Whether a file that begins with `head`, once unzipped, is a CEL file."""
    return head.startswith((BINARY_MAGIC, TEXT_MAGIC)) or CONSOLE_TYPE in head[:64]


def parse_cel(data: bytes, path: Path) -> Cel:
    """The scan in `data`; `path` names it in messages."""
    if data.startswith(BINARY_MAGIC):
        cel = _binary(Cursor(path, data, "<"))
    elif data.startswith(CONSOLE_MAGIC):
        cel = _command_console(Cursor(path, data, ">"))
    elif TEXT_MAGIC in data[:16]:
        cel = _text(path, data)
    elif len(data) < len(BINARY_MAGIC):
        raise damaged(path, f"it has only {len(data)} bytes")
    else:
        raise InputError(
            f"{path}: not a CEL file of version 3, version 4 or Command Console: "
            f"it begins with {data[:8]!r}."
        )
    if not (valid := np.isfinite(cel.intensities) & (cel.intensities >= 0)).all():
        y, x = divmod(int(valid.argmin()), cel.columns)
        raise damaged(path, f"cell ({x}, {y}) has intensity {cel.intensities[valid.argmin()]}")
    return cel


def _describe(path: Path, header: dict[str, str]) -> tuple[str, int, int]:
    """The chip type, columns and rows in the text header that versions 3 and 4 share."""
    columns, rows = whole_number(path, header, "Cols"), whole_number(path, header, "Rows")
    check_grid(path, columns, rows)
    words = re.split(r"[\s\x14]", header.get("DatHeader", ""))
    chip = next((word.removesuffix(".1sq") for word in words if word.endswith(".1sq")), "")
    return chip, columns, rows


def _check_count(path: Path, found: int, columns: int, rows: int) -> None:
    if found != columns * rows:
        raise damaged(path, f"it holds {found:,} cells, and its header says {columns * rows:,}")


def _text(path: Path, data: bytes) -> Cel:
    parts = {title: (head, body) for title, head, body in islice(sections(data), MAX_PARTS)}
    for title in (b"HEADER", b"INTENSITY"):
        if title not in parts:
            raise damaged(path, f"it has no [{title.decode()}] section")
    chip, columns, rows = _describe(path, parts[b"HEADER"][0])
    head, body = parts[b"INTENSITY"]
    types = {"X": pa.int32(), "Y": pa.int32(), "MEAN": pa.float64()}
    table = cell_columns(path, body, head.get("CellHeader", ""), types)
    _check_count(path, len(table), columns, rows)
    for title in (b"MASKS", b"OUTLIERS"):
        if title in parts:
            head, body = parts[title]
            if bytes(body).count(b"\t") < whole_number(path, head, "NumberCells"):
                raise damaged(path, f"its [{title.decode()}] section ends early")
    # A cell that is listed twice leaves another one NaN, which the caller refuses.
    intensities = np.full(columns * rows, np.nan)
    index = cell_index(path, table["X"].to_numpy(), table["Y"].to_numpy(), columns, rows)
    intensities[index] = table["MEAN"].to_numpy()
    return Cel(chip, columns, rows, intensities)


def _binary(cursor: Cursor) -> Cel:
    # The grid comes from the text header, which names its two dimensions.
    *_, count = cursor.fields("5i", "the header")
    header = cursor.string("the header")[: 1 << 16]
    chip, columns, rows = _describe(cursor.path, settings(header))
    _check_count(cursor.path, count, columns, rows)
    cursor.string("the algorithm's name")
    cursor.string("the algorithm's parameters")
    _margin, outliers, masks, _subgrids = cursor.fields("iIIi", "the header")
    cells = cursor.array(BINARY_CELL, count, "the intensities")
    cursor.take(4 * (masks + outliers), "the masked and outlying cells")
    return Cel(chip, columns, rows, np.ascontiguousarray(cells["mean"]))


def _wide(data: bytes) -> str:
    return data.decode("utf-16-be", "replace").partition("\0")[0]


def _count(cursor: Cursor, what: str, limit: int) -> int:
    count: int = cursor.fields("I", what)[0]
    if count > limit:
        raise damaged(cursor.path, f"it claims {count:,} {what}")
    return count


def _parameters(cursor: Cursor) -> dict[str, bytes]:
    found = {}
    for _ in range(_count(cursor, "parameters", MAX_PARAMETERS)):
        name = _wide(cursor.string("a parameter's name", 2))
        found[name] = cursor.string("a parameter's value")
        cursor.string("a parameter's type", 2)
    return found


def _command_console(cursor: Cursor) -> Cel:
    path = cursor.path
    _, _, _groups, first_group = cursor.fields("BBiI", "the header")
    if (kind := cursor.string("the file's type")) != CONSOLE_TYPE:
        raise InputError(
            f"{path}: a Command Console file of type {kind[:60].decode('latin-1')!r}; "
            "expected the intensities of a one-channel expression array."
        )
    for what, width in (("the file's id", 1), ("the date", 2), ("the locale", 2)):
        cursor.string(what, width)
    header = _parameters(cursor)
    columns, rows = (
        int.from_bytes(header.get(f"affymetrix-cel-{side}", b"")[:4], "big", signed=True)
        for side in ("cols", "rows")
    )
    check_grid(path, columns, rows)

    cursor.at = first_group
    _next_group, next_set = cursor.fields("II", "the data group")
    intensities = None
    for _ in range(_count(cursor, "data sets", MAX_PARTS)):
        if next_set < cursor.at:
            raise damaged(path, "its data sets overlap")
        cursor.at = next_set
        first_row, next_set = cursor.fields("II", "a data set")
        name = _wide(cursor.string("a data set's name", 2))
        _parameters(cursor)
        layout = []
        for _ in range(_count(cursor, "columns", MAX_PARTS)):
            cursor.string("a column's name", 2)
            layout.append(cursor.fields("BI", "a column"))
        (count,) = cursor.fields("I", "a data set")
        if first_row < cursor.at:
            raise damaged(path, "its data sets overlap")
        cursor.at = first_row
        values = cursor.take(count * sum(size for _, size in layout), f"data set {name[:40]!r}")
        if name == "Intensity" and layout == [(CONSOLE_FLOAT, 4)]:
            _check_count(path, count, columns, rows)
            intensities = np.frombuffer(values, ">f4").astype(np.float32)
    if intensities is None:
        raise damaged(path, 'it has no data set "Intensity" of 32-bit floats')
    return Cel(_wide(header.get("affymetrix-array-type", b"")), columns, rows, intensities)
