import csv
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena.errors import InputError
from deconarena.formats.tables import check_writable, read_table, write_table

IDS = ["=1+1", "@x", "-a", "+b", "'=c", "NA", "007", 'a,"b"\tc', "# d", "é"]
TABLE = pd.DataFrame({"=B": np.arange(10) / 8, "CD4 T": [np.nan, *range(9)]}, IDS)


@pytest.mark.parametrize("ending", ["csv", "tsv", "txt", "CSV.gz", "xlsx", "parquet"])
def test_what_is_written_reads_back_the_same(tmp_path, ending):
    path = tmp_path / "new" / f"t.{ending}"
    write_table(TABLE, path)
    pd.testing.assert_frame_equal(read_table(path), TABLE.rename_axis("sample"), check_exact=True)
    text = pd.DataFrame({"flag": IDS[:5], "n": 1}, IDS[5:])
    write_table(text, path)
    assert read_table(path, numeric=False)["flag"].to_dict() == text["flag"].to_dict()


@pytest.mark.parametrize("ending", ["gct", "gctx"])
def test_gct_endings_are_routed(tmp_path, ending):
    write_table(TABLE.iloc[5:7], tmp_path / f"t.{ending}")
    assert read_table(tmp_path / f"t.{ending}")["CD4 T"].to_dict() == {"NA": 4, "007": 5}


def test_text_never_becomes_a_formula(tmp_path):
    table = TABLE.assign(note=pd.Categorical(["\t=cmd()"] * 10), change=-1.5)
    write_table(table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        cells = {cell.strip() for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-1.5"}
    write_table(table, tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_the_plain_form_is_what_other_programs_expect(tmp_path):
    write_table(pd.DataFrame({"B": [0.25, np.nan]}, ["a", "b"]), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "sample,B\na,0.25\nb,\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.json", "no table format"),
        ("t.xlsx.gz", "no table format"),
        ("file/t.csv", "cannot write"),
    ],
)
def test_a_path_that_cannot_be_written_is_refused_beforehand(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message):
        check_writable(tmp_path / name)


def test_a_refused_write_keeps_the_old_file(tmp_path):
    (tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(InputError, match="do not fit a sheet"):
        write_table(pd.DataFrame(np.ones((1, 20_000))), tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


names = st.text("ab0 ,;|'\"=-#é", min_size=1, max_size=5).map(str.strip).filter(bool)


@given(
    st.lists(names, min_size=1, max_size=4, unique=True),
    st.lists(names, min_size=1, max_size=3, unique=True),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["csv", "tsv"]),
)
def test_any_ids_and_numbers_survive_text(tmp_path_factory, rows, columns, value, ending):
    table = pd.DataFrame(value, rows, columns).rename_axis("sample")
    path = tmp_path_factory.getbasetemp() / f"round.{ending}"
    write_table(table, path)
    pd.testing.assert_frame_equal(read_table(path), table, check_exact=True)
