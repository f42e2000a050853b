import gzip
import logging
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from deconarena.errors import InputError
from deconarena.formats import grid, limits
from deconarena.formats.tables import read_table

CLEAN = pd.DataFrame({"S1": [1200.5, 17, 0.125], "S 2": [3.25, 2500.75, 0]}, ["CD3D", "NA", "007"])
PLAIN = "gene,S1,S 2\nCD3D,1200.5,3.25\nNA,17,2500.75\n007,0.125,0\n"
BODY = PLAIN.partition("\n")[2]
SAVED = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "semicolons": PLAIN.replace(",", ";"),
    "pipes": PLAIN.replace(",", "|"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": PLAIN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'gene,S1,S 2\nCD3D,"1200,5","3,25"\nNA,17,"2500,75"\n007,"0,125",0\n',
    "thousands commas": PLAIN.replace("1200.5", '"1,200.5"'),
    "thousands points": "gene;S1;S 2\nCD3D;1.200,5;3,25\nNA;17;2.500,75\n007;0,125;0\n",
    "per cent": PLAIN.replace("0.125", "12.5%"),
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "spaces around": PLAIN.replace(",", " , "),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in the body": "gene,S1,S 2\n" + BODY.replace("\n", ",\n"),
    "empty rows": "\n" + PLAIN.replace("\nNA", "\n,,\n\nNA") + ",,\n",
    "title": "Counts, by gene\n\n" + PLAIN,
    "padded title": "My counts,,\nExported:,2024-01-02,\n" + PLAIN,
    "comment": "# made by a, b, c\n" + PLAIN,
    "commented header": "#" + PLAIN,
    "group names": ",treated,control\n" + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "totals": PLAIN + "Total,1217.625,2504\n",
    "empty corner": ",S1,S 2\n" + BODY,
    "short header": "S1,S 2\n" + BODY,
    "short header saved by a spreadsheet": "S1,S 2,\n" + BODY,
    "write.table": '"S1" "S 2"\n"CD3D" 1200.5 3.25\n"NA" 17 2500.75\n"007" 0.125 0\n',
    "row numbers": ",gene,S1,S 2\n1,CD3D,1200.5,3.25\n2,NA,17,2500.75\n3,007,0.125,0\n",
    "numbers of filtered rows": ",gene,S1,S 2\n2,CD3D,1200.5,3.25\n5,NA,17,2500.75\n6,007,.125,0\n",
    "row names and ids": ",gene,S1,S 2\nCD3D,a,1200.5,3.25\nNA,7,17,2500.75\n007,c,0.125,0\n",
    "measure below the names": "Hybridization REF,S1,S 2\ngene_id,count,count\n" + BODY,
    "description": 'id,what,S1,S 2\nCD3D,"a, ""b""\nc",1200.5,3.25\nNA,d,17,2500.75\n007,,.125,0\n',
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def assert_clean(table):
    pd.testing.assert_frame_equal(table, CLEAN, check_names=False, check_exact=True)


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(saved, way):
    assert_clean(read_table(saved(SAVED[way])))


@pytest.mark.parametrize("name", ["t.CSV.GZ", "t.txt", "t.xls"])
def test_content_outranks_the_ending(saved, name):
    assert_clean(read_table(saved(PLAIN, name)))
    assert_clean(read_table(saved(gzip.compress(PLAIN.encode()), name)))


def test_what_was_understood_is_said_in_one_line(saved, caplog):
    caplog.set_level(logging.INFO)
    read_table(saved(PLAIN))
    read_table(saved("A title\n" + SAVED["decimal commas"]))
    (line,) = caplog.messages
    assert "header on line 2; decimal commas" in line


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("17", "#VALUE!"), 'line 3, column "S1": expected a number, found "#VALUE!"'),
        (PLAIN.replace("17", "inf"), 'line 3, column "S1": expected a finite number'),
        (PLAIN.replace("17", '"1,7"'), 'line 3, column "S1": expected the decimal mark "."'),
        (PLAIN.replace("S 2", "S1"), r"column names are repeated \(S1\)"),
        (PLAIN.replace("007", "NA"), 'line 4: the id "NA" is repeated'),
        (PLAIN.replace("NA", ""), "line 3: the row has no id"),
        (PLAIN.replace("S1", ""), "a column has values but no name"),
        (PLAIN.replace("17,", "17,5,"), "line 3: expected 3 fields as in the header, found 4"),
        (PLAIN.replace(",S 2", ""), "line 2: expected 2 fields"),
        (PLAIN[:-3], "line 4: expected 3 fields as in the header, found 2"),
        (PLAIN.replace("NA", '"NA'), "line 3: a quotation mark is not closed"),
        (BODY, 'line 1: expected a header, found "CD3D"'),
        ("S1,S2\n1.5,2\n2.5,3\n", 'the first column, "S1", holds numbers'),
        ("gene;S1\nA;1,234\nB;12\n", '"1,234" may have a decimal mark or a thousands mark'),
        ("gene;S1\nA;1.234\nB;12\n", '"1.234" may have a decimal mark or a thousands mark'),
        ("gene\tS1\tS2\n" + "".join(f"G{i}\t1.23{i}\t7\n" for i in range(10)), "thousands mark"),
        ("gene,S1\n", "no rows below the header"),
        ("\n", "it is empty"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(PLAIN.encode())[:-12], "cut short"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
        (b"\x89HDF and no more", "not an AnnData file"),
    ],
)
def test_a_faulty_file_is_refused_with_the_place_and_cause(saved, content, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_table(saved(content))


def test_a_missing_file_or_a_folder_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(InputError, match="found a folder"):
        read_table(tmp_path)


def test_three_fixed_decimals_are_not_taken_for_thousands(saved):
    rows = "".join(f"G{i};7,250\n" for i in range(1000))
    assert (read_table(saved("gene;S1\n" + rows))["S1"] == 7.25).all()


def test_missing_marks_are_nan(saved):
    table = read_table(saved("id,a,b,c,d\nx,,NA,#N/A,1\ny,1,2,3,null\n"))
    assert table.isna().to_numpy().tolist() == [[True] * 3 + [False], [False] * 3 + [True]]


def test_numbers_may_be_ids_and_column_names(saved):
    table = read_table(saved("Entrez,1,02\n915,1,2\n0931,3,4\n"))
    assert (list(table.index), list(table.columns)) == (["915", "0931"], ["1", "02"])


@pytest.mark.parametrize("corner", ["gene", ""])
def test_ids_are_found_in_a_later_column(saved, corner):
    table = read_table(saved(f"S1,S2,{corner}\n1,2,CD4\n3,4,LYZ\n"))
    assert table.to_dict() == {"S1": {"CD4": 1, "LYZ": 3}, "S2": {"CD4": 2, "LYZ": 4}}


def test_text_tables_keep_their_cells_and_columns_are_found_in_any_case(saved):
    path = saved("Sheet of factors\nSite;SAMPLE ID;Batch\nNorth;s1;01\nNone;s2\n")
    table = read_table(path, numeric=False, ids=["run", "sample_id"], columns=["batch", "site"])
    assert table.fillna("?").to_dict("list") == {"batch": ["01", "?"], "site": ["North", "None"]}
    assert list(table.index) == ["s1", "s2"]
    with pytest.raises(InputError, match=r'unknown column "bach". Did you mean "Batch"'):
        read_table(path, numeric=False, columns=["bach"])


def test_unwanted_columns_are_not_parsed_and_signs_tell_columns_apart(saved):
    path = saved("CD4+ T,CD4- T,note\n1,2,#REF!\n3,4,5\n")
    table = read_table(path, ids=False, columns=["cd4-_t"])
    assert table.to_dict("list") == {"cd4-_t": [2, 4]}


def test_blocks_join_up_and_errors_keep_their_line(saved, monkeypatch):
    monkeypatch.setattr(grid, "_BLOCK", 100)
    text = "gene;a;b\n" + "".join(f"g{i};{i};{'0,5' if i > 300 else 1}\n" for i in range(400))
    table = read_table(saved(text))
    assert table.sum().tolist() == [399 * 200, 301 + 99 * 0.5]
    with pytest.raises(InputError, match='line 402, column "b"'):
        read_table(saved(text + "last;1;0.5\n"))


def test_a_workbook_gives_the_clean_table_from_any_sheet(tmp_path):
    rows = [["A title"], [], ["gene", "S1", "S 2"], *map(list, CLEAN.itertuples())]
    other = [["id", 1], [7, 2], [date(2024, 3, 1), "3"]]
    path = workbook(tmp_path / "b.xlsx", About=[["Read me"]], Counts=rows, Other=other)
    assert_clean(read_table(path))
    for table in (read_table(path, part=2), read_table(f"{path}::other")):
        assert table.to_dict() == {"1": {"7": 2, "2024-03-01": 3}}
    with pytest.raises(InputError, match='unknown sheet "Count"'):
        read_table(path, part="Count")


def test_frames_are_held_to_the_same_rules_and_left_alone():
    for frame in (
        CLEAN,
        CLEAN.reset_index(names="gene"),
        CLEAN.astype(str),
        CLEAN.convert_dtypes(),
    ):
        table = read_table(frame)
        assert_clean(table)
        assert not np.shares_memory(table.to_numpy(), CLEAN.to_numpy())
    assert list(read_table(pd.DataFrame({"a": [0.5, 0.25]})).index) == ["0", "1"]
    with pytest.raises(InputError, match=r'row 2 \("NA"\), column "S1": expected a number'):
        read_table(CLEAN.assign(S1=[1, "?", 2]))
    with pytest.raises(InputError, match="expected a finite number"):
        read_table(CLEAN.assign(S1=np.inf))


def test_input_past_a_limit_is_refused(saved, monkeypatch, tmp_path):
    with saved("").open("wb") as sparse_file:
        sparse_file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 10 GB"):
        read_table(tmp_path / "table.csv")
    monkeypatch.setattr(limits, "MAX_LINE", 1000)
    with pytest.raises(InputError, match="line 1: over the limit of 1,000 characters"):
        read_table(saved(gzip.compress(b"0" * 10**6)))
    monkeypatch.setattr(limits, "MAX_NAMES", 2)
    CLEAN.to_parquet(tmp_path / "t.parquet")
    for source in (saved(PLAIN), tmp_path / "t.parquet", CLEAN):
        with pytest.raises(InputError, match=r"3 rows x . columns is over the limit"):
            read_table(source)


def test_a_huge_packed_table_is_refused_before_its_body_is_parsed(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 2_000_000)
    row = b"G" + b",0" * 999 + b"\n"
    start = gzip.compress(row + row.replace(b"0", b"?", 1))
    with pytest.raises(InputError, match="1,000 columns is over the limit"):
        read_table(saved(start + gzip.compress(row * 10) * 5000))


def test_a_sheet_with_a_cell_far_away_is_refused_before_it_is_laid_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "gene")
        sheet.write("XFD1048576", 1)
    assert zipfile.is_zipfile(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match=r"reaches to cell XFD1048576.*over the limit"):
        read_table(tmp_path / "far.xlsx")


def test_a_matrix_that_claims_more_than_it_holds_is_refused(tmp_path):
    import h5py

    with h5py.File(tmp_path / "a.h5ad", "w") as file:
        file.create_dataset("X", (10**6, 10**6), "f4", chunks=(10, 10))
    with pytest.raises(InputError, match="1,000,000 rows x 1,000,000 columns is over the limit"):
        read_table(tmp_path / "a.h5ad")


@given(st.text('ab1 ,;\t\n".#%-', max_size=60), st.booleans(), st.booleans())
def test_any_text_gives_a_table_or_an_input_error(tmp_path_factory, text, numeric, ids):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(text)
    try:
        table = read_table(path, numeric=numeric, ids=ids)
    except InputError as error:
        message = str(error)
    else:
        assert 0 < len(table) <= text.count("\n")
        return
    assert "any.txt" in message
