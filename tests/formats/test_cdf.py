import gzip
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena.errors import InputError
from deconarena.formats.cdf import parse_cdf, read_cdf

KINDS = pytest.mark.parametrize("kind", ["text", "xda"])
NAME = Path("a.CDF")
TOY = (
    b"[CDF]\nVersion=GC3.0\n\n[Chip]\nName=Toy\nRows=2\nCols=3\nNumberOfUnits=1\n\n"
    b"[Unit1]\nNumberBlocks=1\n\n[Unit1_Block1]\nName=a_at\nNumCells=2\n"
    b"CellHeader=X\tY\tPBASE\tTBASE\nCell1=2\t1\tg\tc\nCell2=2\t0\tC\tC\n"
)


@KINDS
def test_cells_match_makecdfenv(shared, tmp_path, kind):
    zipped = tmp_path / "Test3.CDF.gz"
    zipped.write_bytes(gzip.compress((shared / f"data/cel/cdf_{kind}/Test3.CDF").read_bytes(), 1))
    cdf = read_cdf(zipped)
    golden = pd.read_csv(shared / "golden/affy/test3_cdf_pm_mm_index.tsv", sep="\t")
    for column, which in (("pm_index0", cdf.perfect_match), ("mm_index0", ~cdf.perfect_match)):
        names = [cdf.probe_sets[number] for number in cdf.probe_set[which]]
        found = sorted(zip(names, cdf.cell[which], strict=True))
        assert found == sorted(zip(golden["probeset"], golden[column], strict=True))


def test_a_cell_is_x_plus_y_times_the_columns():
    cdf = parse_cdf(TOY, NAME)
    assert (cdf.cell.tolist(), cdf.perfect_match.tolist()) == ([5, 2], [True, False])


@KINDS
def test_a_file_that_is_cut_short_is_refused(shared, kind):
    data = (shared / f"data/cel/cdf_{kind}/Test3.CDF").read_bytes()
    between_units = data.rfind(b"[Unit") if kind == "text" else len(data) - 1
    for end in (20, 5000, len(data) // 2, len(data) - 100, between_units):
        with pytest.raises(InputError, match=r"a\.CDF: truncated"):
            parse_cdf(data[:end], NAME)


def test_a_cell_outside_the_grid_is_refused():
    with pytest.raises(InputError, match=r"cell \(3, 1\) is outside"):
        parse_cdf(TOY.replace(b"Cell1=2", b"Cell1=3"), NAME)


@given(st.integers(0, len(TOY) - 1), st.binary(max_size=3))
def test_damage_gives_an_input_error_or_cells_on_the_grid(place, patch):
    with suppress(InputError):
        cdf = parse_cdf(TOY[:place] + patch + TOY[place + 1 :], NAME)
        assert 0 <= cdf.cell.min() <= cdf.cell.max() < cdf.rows * cdf.columns
