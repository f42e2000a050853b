import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena import InputError
from deconarena.formats.gct import read_annotated_gct, read_gct, write_gct

ANNOTATED = (
    "#1.3\n2\t2\t1\t1\nid\tsymbol\tA01\tA02\ndose\tna\t10\t-666\n007\tNA\t1.5\tNaN\n8\tB\t-2\t4e3\n"
)
VALUES = pd.DataFrame([[1.5, np.nan], [-2, 4000]], ["007", "8"], ["A01", "A02"])


def saved(tmp_path, text):
    (path := tmp_path / "plate.gct").write_bytes(text.encode())
    return path


def test_ids_stay_text_and_the_missing_mark_is_nan(tmp_path):
    gct = read_annotated_gct(saved(tmp_path, ANNOTATED))
    pd.testing.assert_frame_equal(gct.values, VALUES)
    assert gct.rows["symbol"].tolist() == ["NA", "B"]
    assert gct.columns["dose"].dropna().to_dict() == {"A01": "10"}


def test_a_file_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    text = "\ufeff" + ANNOTATED.replace("NaN", "").replace("\n", "\t\t\r\n\r\n")
    pd.testing.assert_frame_equal(read_gct(saved(tmp_path, text)), VALUES)


def test_written_text_follows_both_versions_of_the_format(tmp_path):
    write_gct(VALUES, tmp_path / "a.gct", version="1.2", decimals=1)
    assert (tmp_path / "a.gct").read_text() == (
        "#1.2\n2\t2\nName\tDescription\tA01\tA02\n007\tna\t1.5\tNaN\n8\tna\t-2.0\t4000.0\n"
    )
    write_gct(VALUES, tmp_path / "b.gct", columns=pd.DataFrame({"dose": {"A02": 5}}), decimals=0)
    assert (tmp_path / "b.gct").read_text() == (
        "#1.3\n2\t2\t0\t1\nid\tA01\tA02\ndose\t-666\t5\n007\t2\tNaN\n8\t-2\t4000\n"
    )


@given(
    st.lists(st.floats(), min_size=2, max_size=2),
    st.text('aé" #,1', min_size=1).map(str.strip).filter(bool),
    st.sampled_from(["gct", "gctx"]),
)
def test_any_numbers_and_labels_come_back(tmp_path, numbers, name, ending):
    frame = pd.DataFrame([numbers], [name], [name, "other"])
    write_gct(frame, tmp_path / f"a.{ending}", rows=pd.DataFrame({"note": {name: name}}))
    gct = read_annotated_gct(tmp_path / f"a.{ending}")
    pd.testing.assert_frame_equal(gct.values, frame, check_exact=True)
    assert gct.rows["note"].tolist() == [name]


@given(st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=1), st.sampled_from([0, 4]))
def test_rounded_text_is_within_half_its_last_digit(tmp_path, numbers, decimals):
    write_gct(pd.DataFrame([numbers]), tmp_path / "a.gct", decimals=decimals)
    found = read_gct(tmp_path / "a.gct").to_numpy()[0]
    np.testing.assert_allclose(found, numbers, rtol=1e-15, atol=0.50001 * 10**-decimals)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8\tB\t-2\t4e3\n", "", "cut short; it ends before row 2 of 2"),
        ("\t4e3\n", "", "line 6: expected 4 tab-separated"),
        ("2\t2\t1", "1\t2\t1", "more rows than the 1"),
        ("2\t2\t1", "99999\t99999\t1", "over the limit"),
        ("1.5", "1,5", 'line 5, column "A01": expected a number'),
        ("007", "8", "row ids must be unique"),
        ("#1.3", "id", "on the first line"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"plate.gct.*{message}"):
        read_gct(saved(tmp_path, ANNOTATED.replace(old, new)))


def test_a_gctx_that_claims_more_than_it_holds_is_refused(tmp_path):
    write_gct(pd.DataFrame(np.zeros((1, 1))), path := tmp_path / "a.gctx")
    with h5py.File(path, "a") as file:
        del file["0/META/ROW/id"]
        file.create_dataset("0/META/ROW/id", (1,), "S100000000")
    with pytest.raises(InputError, match="claims more data"):
        read_gct(path)


def test_a_real_gctx_has_genes_in_rows(shared):
    name = "UNI_DUO_gene_spearman_correlations_holdout_n20x976.gctx"
    frame = read_gct(shared / "data/l1000/holdout" / name)
    assert frame.shape == (976, 20)
    official = 0.556774217
    assert frame["DPK.CP003_PC3_24H_X1_B42:benchmark"].median() == pytest.approx(official, abs=1e-6)
