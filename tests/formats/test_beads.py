import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from deconarena import InputError
from deconarena.formats.bead_text import parse_bead_text
from deconarena.formats.beads import BRIGHTEST, read_beads, well_files

CLEAN = "barcode_id\tFI\n13\t7\n12\t3000\n0\t5\n12\t0\n"


def listed(path):
    beads = read_beads(path)
    barcodes = np.repeat(np.arange(501), np.diff(beads.starts))
    return list(zip(barcodes.tolist(), beads.intensities.tolist(), strict=True))


def saved(tmp_path, text):
    (path := tmp_path / "P_A01.txt").write_bytes(text.encode())
    return path


@given(
    st.lists(st.tuples(st.integers(0, 500), st.integers(0, 2**30))), st.sampled_from(["\n", "\r\n"])
)
def test_classified_beads_come_back_sorted(tmp_path, beads, end):
    text = "".join(f"{a}\t{b}{end}" for a, b in [("barcode_id", "FI"), *beads])
    assert listed(saved(tmp_path, text)) == sorted((a, min(b, BRIGHTEST)) for a, b in beads if a)


fields = st.from_regex(rb"[0-9]{1,8}", fullmatch=True) | st.binary(max_size=3)


@given(
    st.lists(st.tuples(fields, st.sampled_from([b"\t", b"\t", b"\t", b" "]), fields), max_size=3)
)
@example([(b"500", b"\t", b"999999"), (b"0", b"\t", b"000007")])
@example([(b"12", b"\t", b"1234567")])
@example([(b"12", b"\t", b"3:4")])
@example([(b"12", b"\t", b"3\xb94")])
@example([(b"12", b"\t", b"")])
def test_the_fast_scanner_takes_the_contests_form_and_no_other(lines):
    body = b"".join(b"".join(line) + b"\n" for line in lines)
    found = parse_bead_text(b"barcode_id\tFI\n" + body)
    if re.fullmatch(rb"([0-9]{1,6}\t[0-9]{1,6}\n)*", body):
        assert np.column_stack(found).ravel().tolist() == list(map(int, body.split()))
    else:
        assert found is None


@pytest.mark.parametrize(
    "text", [CLEAN.replace("\t", ";"), CLEAN.upper(), "\ufeff" + CLEAN, CLEAN.replace("\n", "\n\n")]
)
def test_a_well_saved_another_way_reads_the_same(tmp_path, text):
    assert listed(saved(tmp_path, text)) == [(12, 0), (12, 3000), (13, 7)]


@pytest.mark.parametrize("last", ["12\t", "12", "12\t-4\n", "12\tx\n", "12\t9.5\n", "501\t4\n"])
def test_a_bad_last_line_names_the_file(tmp_path, last):
    with pytest.raises(InputError, match=r"P_A01\.txt"):
        read_beads(saved(tmp_path, CLEAN + last))


def test_a_cut_inside_a_number_is_reported(tmp_path, caplog):
    read_beads(saved(tmp_path, CLEAN + "12\t30"))
    assert "P_A01.txt" in caplog.text
    assert "truncated" in caplog.text


def test_an_lxb_file_gives_the_beads_of_its_text_export(shared):
    folder = shared / "data/l1000/l1ktools_misc"
    export = pd.read_table(folder / "A10.txt").query("RID > 0")
    expected = sorted(zip(export["RID"], export["RP1"], strict=True))
    assert listed(folder / "A10.lxb") == listed(folder / "A10.txt") == expected


@pytest.mark.parametrize("size", [0, 30, 500, 5000, 1_000_000])
def test_a_truncated_lxb_file_is_named(shared, tmp_path, size):
    data = (shared / "data/l1000/cmapr/example.lxb").read_bytes()
    (tmp_path / "P_B02.lxb").write_bytes(data[:size])
    with pytest.raises(InputError, match=r"P_B02\.lxb: truncated"):
        read_beads(tmp_path / "P_B02.lxb")


def test_wells_are_found_by_name_and_other_files_ignored(tmp_path):
    for name in ("X_B42_b2.txt", "X_B42_A10.LXB", "X_B42_A10.txt", "map.txt", "._X_B42_A01.txt"):
        (tmp_path / name).touch()
    found = [(well, path.name) for well, path in well_files(tmp_path).items()]
    assert found == [("A10", "X_B42_A10.LXB"), ("B02", "X_B42_b2.txt")]


@pytest.mark.parametrize(("name", "message"), [("Q_A02", "several plates"), ("P_A1", "both well")])
def test_an_ambiguous_folder_is_refused(tmp_path, name, message):
    (tmp_path / "P_A01.txt").touch()
    (tmp_path / f"{name}.txt").touch()
    with pytest.raises(InputError, match=message):
        well_files(tmp_path)
