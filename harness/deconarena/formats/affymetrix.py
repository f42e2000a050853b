"""What the CEL and CDF readers share: bounded reading, a checked cursor and text sections."""

import gzip
import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from deconarena.errors import InputError

# The densest expression array, HTA 2.0, has 6.9 million cells.
MAX_CELLS = 4096 * 4096
GZIP_MAGIC = b"\x1f\x8b"
CHUNK_BYTES = 1 << 22


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unzipped if it is gzipped under any name, and at most `limit` bytes."""
    too_large = InputError(f"{path}: larger than the limit of {limit >> 20:,} MiB, unzipped.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            zipped = file.read(2) == GZIP_MAGIC
        if not zipped:
            return path.read_bytes()
        chunks: list[bytes] = []
        with gzip.open(path) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if len(chunks) * CHUNK_BYTES + len(chunk) > limit:
                    raise too_large
                chunks.append(chunk)
        return b"".join(chunks)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path, f"it cannot be unzipped ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: truncated or damaged: {cause}. Copy or download it again.")


def check_grid(path: Path, columns: int, rows: int) -> None:
    if columns < 1 or rows < 1:
        raise damaged(path, f"its header gives a grid of {columns} x {rows} cells")
    if columns * rows > MAX_CELLS:
        raise InputError(
            f"{path}: its header gives {columns:,} x {rows:,} cells; the limit is {MAX_CELLS:,}."
        )


def cell_index(
    path: Path, x: NDArray[Any], y: NDArray[Any], columns: int, rows: int
) -> NDArray[np.int32]:
    """Each cell's place in a CEL file, `x + y * columns`."""
    outside = (x < 0) | (x >= columns) | (y < 0) | (y >= rows)
    if outside.any():
        at = outside.argmax()
        raise damaged(path, f"cell ({x[at]}, {y[at]}) is outside the {columns} x {rows} grid")
    return x.astype(np.int32) + y.astype(np.int32) * columns


class Cursor:
    """Reads binary fields in turn, and never past the end of the data."""

    def __init__(self, path: Path, data: bytes, byte_order: str) -> None:
        self.path, self.data, self.byte_order, self.at = path, memoryview(data), byte_order, 0

    def take(self, size: int, what: str) -> memoryview:
        start, self.at = self.at, self.at + size
        if size < 0 or start < 0 or self.at > len(self.data):
            raise damaged(
                self.path,
                f"{what} would need {size:,} bytes from byte {start:,}, "
                f"and the file has {len(self.data):,}",
            )
        return self.data[start : self.at]

    def fields(self, layout: str, what: str) -> tuple[Any, ...]:
        layout = self.byte_order + layout
        return struct.unpack(layout, self.take(struct.calcsize(layout), what))

    def string(self, what: str, width: int = 1) -> bytes:
        """The bytes after a 32-bit count of characters that are `width` bytes each."""
        return bytes(self.take(self.fields("i", what)[0] * width, what))

    def array(self, dtype: np.dtype[Any], count: int, what: str) -> NDArray[Any]:
        return np.frombuffer(self.take(count * dtype.itemsize, what), dtype)


def settings(text: bytes) -> dict[str, str]:
    """The `Key=value` lines of a header."""
    lines = text.decode("latin-1").split("\n")
    return {key: value.strip() for key, _, value in (line.partition("=") for line in lines)}


def sections(data: bytes) -> Iterator[tuple[bytes, dict[str, str], memoryview]]:
    """Each `[title]` of a text file, its settings, and the rows under its `CellHeader` line."""
    start = data.find(b"[")
    while start >= 0:
        following = _next_title(data, start)
        end = len(data) if following < 0 else following
        header = data.find(b"\nCellHeader=", start, end)
        body = end if header < 0 else data.find(b"\n", header + 1, end) + 1 or end
        head = data[start : min(body, start + CHUNK_BYTES)]
        yield head[1:].partition(b"]")[0], settings(head), memoryview(data)[body:end]
        start = following


def _next_title(data: bytes, start: int) -> int:
    # A search for one byte runs at memory speed; most brackets do begin a line.
    at = data.find(b"[", start + 1)
    if at < 0 or data[at - 1] == ord("\n"):
        return at
    return data.find(b"\n[", at) + 1 or -1


def whole_number(path: Path, header: Mapping[str, str], key: str) -> int:
    try:
        return int(header[key])
    except (KeyError, ValueError):
        raise damaged(path, f'a header has no whole number for "{key}"') from None


def cell_columns(
    path: Path, rows: bytes | memoryview, header: str, types: Mapping[str, pa.DataType]
) -> pa.Table:
    """The columns that `types` names, from the tab-separated rows under a `CellHeader`."""
    names = header.split()
    if missing := [name for name in types if name not in names]:
        raise damaged(path, f"its CellHeader line has no column {missing[0]}")
    if len(names) > 100:
        raise damaged(path, f"its CellHeader line has {len(names):,} columns")
    try:
        return csv.read_csv(
            pa.py_buffer(rows),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )
    except (pa.ArrowException, UnicodeError) as error:
        raise damaged(path, f"a row of cells is malformed ({str(error)[:150]!r})") from error
