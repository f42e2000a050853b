import gzip
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena.errors import InputError
from deconarena.formats import cel
from deconarena.formats.cel import parse_cel, read_cel

NAME = Path("a.CEL")


def header(rows, columns):
    return f"Cols={columns}\nRows={rows}\nDatHeader=[0..9] my scan:CLS=1 \x14 Toy-1.1sq \x14 6\n"


def text(grid):
    cells = "".join(f"{x:3}\t{y:3}\t{v}\t1.0\t 9\n" for (y, x), v in np.ndenumerate(grid))
    return (
        f"[CEL]\nVersion=3\n\n[HEADER]\n{header(*grid.shape)}\n[INTENSITY]\n"
        f"NumberCells={grid.size}\nCellHeader=X\tY\tMEAN\tSTDV\tNPIXELS\n{cells}"
    ).encode()


def counted(data, order=">", width=1):
    return struct.pack(order + "i", len(data) // width) + data


def wide(name):
    return counted(name.encode("utf-16-be"), width=2)


def binary(grid):
    strings = counted(header(*grid.shape).encode(), "<") + counted(b"", "<") * 2
    cells = b"".join(struct.pack("<ffh", value, 1, 9) for value in grid.flat)
    return struct.pack("<5i", 64, 4, *grid.shape, grid.size) + strings + bytes(16) + cells


def console(grid):
    parameters = {
        "affymetrix-array-type": "Toy-1\0\0".encode("utf-16-be"),
        "affymetrix-cel-rows": struct.pack(">i12x", grid.shape[0]),
        "affymetrix-cel-cols": struct.pack(">i12x", grid.shape[1]),
    }
    head = counted(b"affymetrix-calvin-intensity") + bytes(12) + struct.pack(">i", 3)
    head += b"".join(wide(k) + counted(v) + wide("") for k, v in parameters.items()) + bytes(4)
    group = 10 + len(head)
    about = wide("Intensity") + struct.pack(">ii", 0, 1) + wide("Intensity")
    about += struct.pack(">BiI", 6, 4, grid.size)
    first_row = group + 16 + 8 + len(about)
    return b"".join(
        [
            struct.pack(">BBiI", 59, 1, 1, group) + head,
            struct.pack(">IIi", 0, group + 16, 1) + wide(""),
            struct.pack(">II", first_row, first_row + 4 * grid.size) + about,
            grid.astype(">f4").tobytes(),
        ]
    )


WRITERS = pytest.mark.parametrize("write", [text, binary, console])
GRID = np.arange(6.0).reshape(2, 3) + 0.5


def test_every_public_file_matches_affyio(shared):
    golden = pd.read_csv(shared / "golden/affy/cel_affyio_summary.tsv", sep="\t")
    assert len(golden) == len(list(shared.glob("data/cel/*/*.[cC][eE][lL]")))
    for row in golden.itertuples():
        scan = read_cel(shared / row.file)
        values = scan.intensities.astype(float)
        assert (scan.chip, scan.columns, scan.rows) == (row.chip, row.cols, row.rows)
        assert ",".join(f"{value:.1f}" for value in values[:5]) == row.first5
        found = [values[row.cols], values[-1], values.min(), values.max(), values.sum()]
        assert found == pytest.approx(
            [row.x0_y1, row.last, row.min, row.max, row.sum_mean], abs=0.0051
        )


@WRITERS
@given(st.integers(1, 6), st.integers(1, 6), st.integers(0, 99))
def test_a_grid_of_any_shape_comes_back_row_by_row(write, rows, columns, seed):
    grid = np.random.default_rng(seed).integers(0, 2**17, (rows, columns)) / 2
    scan = parse_cel(write(grid), NAME)
    assert (scan.chip, scan.rows, scan.columns) == ("Toy-1", rows, columns)
    assert scan.intensities.tolist() == grid.ravel().tolist()


@WRITERS
def test_gzip_is_recognised_under_any_name(write, tmp_path):
    (tmp_path / "a.CEL").write_bytes(gzip.compress(write(GRID)))
    assert read_cel(tmp_path / "a.CEL").intensities.tolist() == GRID.ravel().tolist()


def test_text_cells_are_placed_by_their_coordinates():
    lines = text(GRID).splitlines()
    shuffled = b"\r\n".join(lines[:-6] + lines[:-7:-1])
    assert parse_cel(shuffled, NAME).intensities.tolist() == GRID.ravel().tolist()
    with pytest.raises(InputError, match=r"cell \(2, 1\)"):
        parse_cel(b"\n".join(lines[:-1] + lines[-2:-1]), NAME)


@WRITERS
def test_a_file_cut_anywhere_in_its_values_is_refused_by_name(write):
    data = write(GRID)
    for end in range(len(data) - 4):
        with pytest.raises(InputError, match=r"a\.CEL: truncated"):
            parse_cel(data[:end], NAME)


def test_real_files_that_are_cut_short_are_refused(shared, tmp_path):
    for path in shared.glob("data/cel/*/*.[cC][eE][lL]"):
        data = path.read_bytes()
        (tmp_path / path.name).write_bytes(data[: len(data) * 19 // 20])
        with pytest.raises(InputError, match="truncated"):
            read_cel(tmp_path / path.name)


@WRITERS
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4))
def test_damage_gives_an_input_error_or_a_whole_grid(write, changes):
    data = bytearray(write(GRID))
    for place, byte in changes:
        data[place % len(data)] = byte
    with suppress(InputError):
        scan = parse_cel(bytes(data), NAME)
        assert np.isfinite(scan.intensities).sum() == scan.rows * scan.columns


def test_limits_are_stated(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="the limit is 16,777,216"):
        parse_cel(text(GRID).replace(b"Cols=3", b"Cols=900000000"), NAME)
    monkeypatch.setattr(cel, "MAX_BYTES", 1 << 20)
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(2 << 20)))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_cel(tmp_path / "a.gz")
