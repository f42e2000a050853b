"""A table of single-cell counts, as a sparse matrix with its row and column names."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from deconarena.errors import InputError
from deconarena.formats.delimited import open_delimited
from deconarena.formats.grid import Row, parse_grid, take_head
from deconarena.formats.r_data import R_ENDINGS, RSparse, read_r
from deconarena.formats.selection import Request
from deconarena.formats.table_writing import ending
from deconarena.formats.tables import read_table

log = logging.getLogger(__name__)
#: Characters of a text table that are dense in memory at a time.
PIECE = 20_000_000


def read_count_table(
    source: str | Path | pd.DataFrame,
) -> tuple[sparse.csr_array, pd.Index, pd.Index]:
    """The values, row names and column names of a table, oriented as in the file."""
    kind = "" if isinstance(source, pd.DataFrame) else ending(Path(source))
    if kind in R_ENDINGS and isinstance(only := _only_object(Path(source)), RSparse):
        matrix = sparse.csr_array(only.matrix, dtype=np.float32)
        return matrix, only.rows.astype(str), only.columns.astype(str)
    if kind in (".csv", ".tsv", ".txt"):
        pieces = _pieces(Path(source))
    else:
        pieces = iter([read_table(source, repeats=True)])
    blocks, rows = [], []
    for piece in pieces:
        blocks.append(sparse.csr_array(piece.to_numpy(np.float32)))
        rows += piece.index.tolist()
    return sparse.vstack(blocks, format="csr"), pd.Index(rows), piece.columns


def _only_object(path: Path) -> object:
    objects = list(read_r(path).values())
    return objects[0] if len(objects) == 1 else None


def _pieces(path: Path) -> Iterator[pd.DataFrame]:
    """A text table, some rows at a time. Each piece is parsed under the same first lines."""
    request = Request(repeats=True)
    try:
        with path.open("rb") as file:
            magic = file.read(8)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error
    with open_delimited(path, magic, numeric=True) as grid:
        head = take_head(grid.rows)
        frame, notes = parse_grid(replace(grid, rows=iter(head)), request)
        if notes:
            log.info("Read %s: %s.", path, "; ".join(notes))
        yield frame
        for row in grid.rows:
            rows = chain(head, [row], _some(grid.rows))
            yield parse_grid(replace(grid, rows=rows), request)[0].iloc[len(frame) :]


def _some(rows: Iterator[Row]) -> Iterator[Row]:
    size = 0
    for row in rows:
        yield row
        if (size := size + len(row[1])) > PIECE:
            return
