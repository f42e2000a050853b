import pandas as pd
import pytest

from deconarena import InputError
from deconarena.formats.plate_maps import read_barcode_map, read_plate_map


def test_the_chip_file_gives_the_contests_map(shared):
    contest = read_barcode_map(shared / "data/l1000/maps/barcode_to_gene_map.txt")
    chip = read_barcode_map(shared / "data/l1000/l1ktools_misc/L1000_EPSILON.R2.chip")
    pd.testing.assert_frame_equal(chip, contest)
    assert (len(contest), len(contest.dropna())) == (490, 488)
    assert (contest.loc[11, "high"], contest.loc[499, "low"]) == ("5720", "2597")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((12, "c", 1), "two genes have high_prop 1"),
        ((13, "a", 1), "no other row has"),
        ((501, "c", 1), "from 1 to 500"),
        ((13, "c", 2), "expected 1 or 0"),
    ],
)
def test_a_contradictory_barcode_map_is_refused(row, message):
    rows = [(12, "a", 1), (12, "b", 0), row]
    with pytest.raises(InputError, match=message):
        read_barcode_map(pd.DataFrame(rows, columns=["barcode_id", "gene_id", "high_prop"]))


def test_one_plate_is_taken_from_the_contests_annotations(shared):
    path = shared / "data/l1000/holdout/holdout_sample_annotations.txt"
    layout = read_plate_map(path, "LITMUS.KD019_PC3_96H_X1_B42_DECONV_UNI.gct")
    assert len(layout) == 376
    assert layout.loc["B21", ["perturbation", "target"]].tolist() == ["TRCN0000028108", "7358"]
    with pytest.raises(InputError, match="several perturbations"):
        read_plate_map(path)


def test_doses_of_one_compound_are_not_replicates():
    table = pd.DataFrame({"Well": ["a1", "A2", "A03"], "pert_id": "x", "pert_dose": [1, 1, 10]})
    found = read_plate_map(table)["perturbation"].to_dict()
    assert found == {"A01": "x 1", "A02": "x 1", "A03": "x 10"}


def test_spreadsheet_headers_and_ids_are_read_without_changing_a_gene():
    table = pd.DataFrame({"Well": ["A1", "A2"], "Pert Id": "x", "Target": ["5720.0", "5,000"]})
    assert read_plate_map(table)["target"].tolist() == ["5720", "5,000"]
