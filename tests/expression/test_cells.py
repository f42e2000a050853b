import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from deconarena import InputError
from deconarena.expression.cells import read_reference

CELLS = ["AAAACCCC-1", "AAAAGGGG-1", "AAAATTTT-1"]
COUNTS = pd.DataFrame([[1, 0], [0, 25], [3, 4]], CELLS, ["CD19", "NKG7"], np.float32)
LABELS = "barcode,Cell Type,Donor ID\nAAAATTTT-1,B,007\nAAAACCCC-1,B,007\nAAAAGGGG-1,NK,8\n"


def annotated(values=COUNTS, **columns):
    return anndata.AnnData(sparse.csr_matrix(values), pd.DataFrame(columns, CELLS), COUNTS.T[[]])


def read(folder, labels=LABELS, counts=COUNTS.T, column="", **options):
    counts.to_csv(folder / "cells.csv")
    (folder / "labels.csv").write_text(labels)
    return read_reference(folder / "cells.csv", labels=f"{folder}/labels.csv{column}", **options)


@pytest.mark.parametrize("counts", [COUNTS, COUNTS.T])
def test_labels_and_donors_are_joined_by_id_with_cells_on_either_axis(tmp_path, counts):
    reference = read(tmp_path, counts=counts)
    np.testing.assert_array_equal(reference.counts.toarray(), COUNTS)
    assert list(reference.labels) == ["B", "NK", "B"]
    assert list(reference.donors) == ["007", "8", "007"]


@pytest.mark.parametrize(
    "labels",
    [
        LABELS.replace("-1", ""),
        LABELS.replace("-1", ".1"),
        "AAAATTTT-1,B\nAAAACCCC-1,B\nAAAAGGGG-1,NK\n",
        "cluster\nAAAATTTT-1,B\nAAAACCCC-1,B\nAAAAGGGG-1, NK\n",
        ",barcode,label\n0,AAAATTTT-1,B\n1,AAAACCCC-1,B\n2,AAAAGGGG-1,NK\n",
    ],
)
def test_label_files_as_people_save_them_give_the_same_labels(tmp_path, labels):
    assert list(read(tmp_path, labels).labels) == ["B", "NK", "B"]


def test_unusual_columns_of_a_label_file_can_be_named(tmp_path):
    labels = LABELS.replace("Cell Type", "mine").replace("Donor ID", "mouse")
    with pytest.raises(InputError, match="none of mine, mouse"):
        read(tmp_path, labels)
    reference = read(tmp_path, labels, column="::mine", donors="mouse")
    assert (reference.labels[1], reference.donors[1]) == ("NK", "8")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.replace("AAAA", "x"), "none of its cell ids"),
        (LABELS + "AAAAGGGG-1,B,8\n", "repeated: AAAAGGGG-1"),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, labels)


def test_cells_without_a_label_are_left_out_with_a_warning(caplog):
    reference = read_reference(annotated(cell_type=pd.Categorical(["B", None, "NK"])))
    assert list(reference.cells) == [CELLS[0], CELLS[2]]
    assert "left out 1 of 3" in caplog.text


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "cluster"'):
        read_reference(annotated(cluster=list("aba")), labels="clustr")


def test_repeated_genes_are_added_and_the_callers_data_is_untouched():
    data = annotated(cell_type=list("aba"))
    data.var["gene_symbols"] = ["X", "X"]
    assert read_reference(data).counts.toarray().ravel().tolist() == [1, 25, 7]
    np.testing.assert_array_equal(data.X.toarray(), COUNTS)


@pytest.mark.parametrize(
    ("values", "message"),
    [(np.log1p(COUNTS), "logged"), (COUNTS - 1, "negative"), (COUNTS * np.nan, "missing")],
)
def test_values_that_do_not_add_up_to_bulk_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        read_reference(annotated(values, cell_type=list("aba")))


def test_scanpys_scaled_example_is_refused(shared):
    with pytest.raises(InputError, match="raw counts"):
        read_reference(shared / "data/sc_pbmc68k_reduced/10x_pbmc68k_reduced.h5ad")


def test_a_signature_is_one_profile_a_type_but_barcodes_are_not_types():
    signature = pd.DataFrame({"B": [90, 1, 5], "NK": [2, 70, 5]}, ["CD19", "NKG7", "ACTB"])
    assert read_reference(signature).profiles().loc["NK", "NKG7"] == 70
    with pytest.raises(InputError, match="--labels FILE"):
        read_reference(signature.set_axis(CELLS[:2], axis=1))


def test_donors_in_the_first_column_of_a_label_file_are_kept(tmp_path):
    labels = "".join(",".join(line.split(",")[::-1]) + "\n" for line in LABELS.splitlines())
    assert list(read(tmp_path, labels).donors) == ["007", "8", "007"]


def test_a_lone_column_of_donors_is_not_taken_for_cell_types(tmp_path):
    with pytest.raises(InputError, match="cell types is none of donor"):
        read(tmp_path, "barcode,donor\nAAAATTTT-1,a\nAAAACCCC-1,a\nAAAAGGGG-1,b\n")


def test_counts_without_gene_names_are_refused(tmp_path):
    with pytest.raises(InputError, match="blank or repeated"):
        read(tmp_path, counts=pd.DataFrame(30, [""] * 5, CELLS))
