import gzip
import shutil

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from deconarena import InputError
from deconarena.formats import single_cell_table
from deconarena.formats.single_cell import read_cells

COUNTS = np.array([[1, 0, 30], [0, 2, 0]], np.float32)
MATRIX = "%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 1\n3 1 30\n2 2 2\n"


def folder(path, prefix="", matrix=MATRIX, last="Gene Expression"):
    features = f"E1\tNA\tGene Expression\nE2\tB\tGene Expression\nE3\tC\t{last}\n"
    files = {"matrix.mtx": matrix, "features.tsv": features, "barcodes.tsv": "AA-1\nCC-1\n"}
    for name, text in files.items():
        (path / f"{prefix}{name}.gz").write_bytes(gzip.compress(text.encode()))
    return path


@pytest.mark.parametrize("prefix", ["", "GSM1_"])
def test_a_10x_folder_gives_cells_by_genes(tmp_path, prefix):
    cells = read_cells(folder(tmp_path, prefix))
    np.testing.assert_array_equal(cells.counts.toarray(), COUNTS)
    assert list(cells.genes) == ["NA", "B", "C"]
    assert list(cells.annotations.index) == ["AA-1", "CC-1"]


def test_antibodies_are_not_genes(tmp_path):
    assert list(read_cells(folder(tmp_path, last="Antibody Capture")).genes) == ["NA", "B"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 2 3", "3 2 1000000000", "more than the file can hold"),
        ("3 2 3", "3 999999999 3", "past the limits"),
        ("3 2 3", "4 2 3", "3 genes and 2 barcodes are named"),
        ("2 2 2\n", "", "cut short"),
        ("3 1 30", "9 1 30", "damaged"),
    ],
)
def test_a_faulty_matrix_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read_cells(folder(tmp_path, matrix=MATRIX.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "binary", "shape"),
    [
        ("10x_v3", "filtered_feature_bc_matrix.h5", (1107, 507)),
        ("10x_v2", "filtered_gene_bc_matrices_h5.h5", (12, 343)),
    ],
)
def test_cell_rangers_folder_and_h5_agree(shared, text, binary, shape):
    a, b = (read_cells(shared / "data/formats" / name) for name in (text, f"10x_h5/{binary}"))
    assert a.counts.shape == shape
    assert (a.counts != b.counts).nnz == 0
    assert a.genes.equals(b.genes)
    assert a.annotations.index.equals(b.annotations.index)


def test_two_genomes_keep_their_genes_apart(shared):
    cells = read_cells(shared / "data/formats/10x_h5/multiple_genomes.h5")
    assert cells.counts.shape == (12, 686)
    assert "hg19_chr21_APP" in cells.genes
    assert cells.genes.str.startswith("another_genome_").sum() == 343


def test_an_h5_with_an_index_past_its_genes_is_refused(shared, tmp_path):
    source = shared / "data/formats/10x_h5/filtered_feature_bc_matrix.h5"
    path = shutil.copyfile(source, tmp_path / "cells.h5")
    with h5py.File(path, "r+") as file:
        file["matrix/indices"][0] = 507
    with pytest.raises(InputError, match="damaged"):
        read_cells(path)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("place", ["X", "layer", "raw"])
def test_counts_are_found_wherever_an_h5ad_keeps_them(tmp_path, layout, place):
    data = anndata.AnnData(layout(COUNTS))
    data.var["feature_name"] = ["A", "B", "C"]
    if place == "layer":
        data.layers["counts"] = layout(COUNTS)
    elif place == "raw":
        data.raw = data.copy()
    if place != "X":
        data.X = layout(np.log1p(COUNTS))
    data.write_h5ad(tmp_path / "cells.h5ad")
    cells = read_cells(tmp_path / "cells.h5ad")
    np.testing.assert_array_equal(cells.counts.toarray(), COUNTS)
    assert list(cells.genes) == ["A", "B", "C"]


@given(st.integers(1, 600), st.integers(1, 4000), st.sampled_from(",\t;"))
def test_a_table_read_in_pieces_is_the_whole_table(tmp_path, monkeypatch, rows, piece, mark):
    monkeypatch.setattr(single_cell_table, "PIECE", piece + 1500)
    values = np.random.default_rng(rows).poisson(1, (rows, 3))
    genes = pd.Index([f"G{row}" for row in range(rows)], name="gene")
    pd.DataFrame(values, genes, list("abc")).to_csv(tmp_path / "cells.txt", sep=mark)
    counts, names, columns = single_cell_table.read_count_table(tmp_path / "cells.txt")
    np.testing.assert_array_equal(counts.toarray(), values)
    assert (list(names), list(columns)) == (list(genes), list("abc"))
