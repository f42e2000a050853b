"""Affymetrix CDF files, text and binary: which cells of a chip make up each probe set."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.formats.affymetrix import (
    Cursor,
    cell_columns,
    cell_index,
    check_grid,
    damaged,
    read_bytes,
    sections,
    whole_number,
)

# The exon array's layout, the largest, has 1.4 million probe sets and is under 1 GB as text.
MAX_BYTES = 1 << 30
MAX_PROBE_SETS = 2_000_000

TEXT_MAGIC = b"[CDF]"
BINARY_MAGIC = b"\x43\0\0\0"
BINARY_CELL = np.dtype(
    [("atom", "<i4"), ("x", "<u2"), ("y", "<u2"), ("at", "<i4"), ("probe", "u1"), ("target", "u1")]
)
NAME_BYTES = 64
PAIRED_BASES = ("AT", "TA", "CG", "GC")


@dataclass(frozen=True)
class Cdf:
    """A chip's layout. The three arrays have an entry for each probe, in the file's order."""

    chip: str  # Empty for a binary file, which does not name its chip.
    columns: int
    rows: int
    probe_sets: tuple[str, ...]
    probe_set: NDArray[np.int32]  # Index into `probe_sets`.
    cell: NDArray[np.int32]  # Index into a CEL file's intensities.
    perfect_match: NDArray[np.bool_]


def read_cdf(path: str | Path) -> Cdf:
    """Read a text or binary CDF file, plain or gzipped."""
    return parse_cdf(read_bytes(Path(path), MAX_BYTES), Path(path))


def parse_cdf(data: bytes, path: Path) -> Cdf:
    """The layout in `data`; `path` names it in messages."""
    if data.startswith(BINARY_MAGIC):
        cdf = _binary(Cursor(path, data, "<"))
    elif TEXT_MAGIC in data[:16]:
        cdf = _text(path, data)
    else:
        raise InputError(f"{path}: not a text or binary CDF file: it begins with {data[:8]!r}.")
    if not cdf.perfect_match.any():
        raise InputError(f"{path}: has no perfect-match probes. Give an expression array's CDF.")
    if repeated := [name for name, count in Counter(cdf.probe_sets).items() if count > 1]:
        raise InputError(
            f"{path}: repeats probe set {some(repeated)}. Give an expression array's CDF."
        )
    return cdf


def _check_size(path: Path, probe_sets: int) -> None:
    if probe_sets > MAX_PROBE_SETS:
        raise InputError(f"{path}: has more than the limit of {MAX_PROBE_SETS:,} probe sets.")


def _owners(sizes: list[int]) -> NDArray[np.int32]:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _text(path: Path, data: bytes) -> Cdf:
    chip: dict[str, str] = {}
    names, sizes, bodies, headers = [], [], [], set()
    units = blocks_due = 0
    for seen, (title, head, body) in enumerate(sections(data)):
        _check_size(path, seen // 2)  # A probe set takes two sections: its unit and its block.
        if title == b"Chip":
            chip = head
        elif title.startswith(b"Unit") and b"_Block" not in title:
            units += 1
            blocks_due += whole_number(path, head, "NumberBlocks")
        elif title.startswith(b"Unit"):
            names.append(head.get("Name", ""))
            sizes.append(whole_number(path, head, "NumCells"))
            bodies.append(bytes(body).strip(b"\r\n"))
            headers.add(head.get("CellHeader", ""))
            if sizes[-1] != (bodies[-1].count(b"\n") + 1 if bodies[-1] else 0):
                raise damaged(path, f"probe set {names[-1][:80]!r} lacks some of its cells")
    columns, rows = whole_number(path, chip, "Cols"), whole_number(path, chip, "Rows")
    check_grid(path, columns, rows)
    units_due = whole_number(path, chip, "NumberOfUnits")
    if units != units_due or len(names) != blocks_due or not names:
        raise damaged(path, f"it holds {len(names):,} probe sets of {units_due:,}")
    if len(headers) > 1:
        raise InputError(f"{path}: mixes kinds of probe set. Give an expression array's CDF.")

    types = {"X": pa.string(), "Y": pa.int32(), "PBASE": pa.string(), "TBASE": pa.string()}
    table = cell_columns(path, b"\n".join(bodies), headers.pop(), types)
    if len(table) != sum(sizes):
        raise damaged(path, f"it holds {len(table):,} cells of {sum(sizes):,}")
    try:
        x = pc.list_element(pc.split_pattern(table["X"], "="), 1).cast(pa.int32())
    except pa.ArrowException as error:
        raise damaged(path, 'a row of cells does not begin like "Cell1=12"') from error
    bases = pc.ascii_upper(pc.binary_join_element_wise(table["PBASE"], table["TBASE"], ""))
    perfect_match = pc.is_in(bases, pa.array(PAIRED_BASES)).to_numpy()
    cell = cell_index(path, x.to_numpy(), table["Y"].to_numpy(), columns, rows)
    name = chip.get("Name", "")
    return Cdf(name, columns, rows, tuple(names), _owners(sizes), cell, perfect_match)


def _binary(cursor: Cursor) -> Cdf:
    path = cursor.path
    _, version, columns, rows, units, control_units = cursor.fields("iiHHII", "the header")
    if version != 1:
        raise InputError(
            f"{path}: a binary CDF file of version {version}; only version 1, which expression "
            "arrays use, can be read. Give the chip's text CDF file."
        )
    check_grid(path, columns, rows)
    _check_size(path, units)
    cursor.string("the reference sequence")
    cursor.take(NAME_BYTES * units + 4 * control_units, "the probe sets' names")
    names, sizes, bodies = [], [], []
    # In file order, so that no byte is read twice whatever the offsets claim.
    for offset in np.sort(cursor.array(np.dtype("<u4"), units, "the offsets")).tolist():
        if offset < cursor.at:
            raise damaged(path, "its probe sets overlap")
        cursor.at = offset
        (blocks,) = cursor.fields("7xI9x", "a probe set")
        for _ in range(blocks):
            size, name = cursor.fields(f"4xI10x{NAME_BYTES}s", "a probe set")
            bodies.append(cursor.take(size * BINARY_CELL.itemsize, "a probe set's cells"))
            names.append(name.partition(b"\0")[0].decode("latin-1"))
            sizes.append(size)
            _check_size(path, len(names))
    cells: NDArray[Any] = np.frombuffer(b"".join(bodies), BINARY_CELL)
    upper = np.uint8(0xDF)  # Clears the bit that makes an ASCII letter lower case.
    bases = (cells["probe"] & upper).astype(np.uint16) << 8 | cells["target"] & upper
    perfect_match = np.isin(bases, [int.from_bytes(pair.encode()) for pair in PAIRED_BASES])
    cell = cell_index(path, cells["x"], cells["y"], columns, rows)
    return Cdf("", columns, rows, tuple(names), _owners(sizes), cell, perfect_match)
