import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from deconarena import InputError, Reference
from deconarena.expression.quality import PAPER, Thresholds, filter_cells, measure


def cells(*described, mitochondrial="MT-CO1"):
    """Cells with so many genes seen once, and so many counts of one mitochondrial gene."""
    counts = np.zeros((len(described), 3500), np.float32)
    for row, (genes, mito) in zip(counts, described, strict=True):
        row[0], row[1 : genes + 1] = mito, 1
    genes = pd.Index([mitochondrial, "MTOR", *(f"G{number}" for number in range(3498))])
    ids = pd.RangeIndex(len(counts))
    return Reference(sparse.csr_array(counts), genes, np.full(len(counts), "B"), cells=ids)


def test_the_papers_bounds_include_200_and_3000_genes_but_not_5_percent():
    reference = cells((199, 0), (200, 0), (3000, 0), (3001, 0), (950, 50), (951, 49), (0, 0))
    assert list(filter_cells(reference, PAPER).cells) == [1, 2, 5]


@pytest.mark.parametrize("name", ["MT-CO1", "mt-Co1", "hg19_MT-CO1", "ENSG00000198804.2"])
def test_mitochondrial_genes_are_known_by_any_usual_name(name):
    assert measure(cells((90, 10), mitochondrial=name))["mito"].item() == pytest.approx(10)


def test_a_stored_zero_is_not_a_detected_gene():
    reference = cells((5, 0), (7, 0))
    reference.counts.data[5] = 0
    assert measure(reference)["genes"].tolist() == [5, 6]


def test_a_default_that_would_remove_most_of_a_type_is_left_out_but_the_others_hold(caplog):
    reference = cells((3200, 0), (3300, 0), (3400, 0), (50, 0))
    assert list(filter_cells(reference, Thresholds()).cells) == [0, 1, 2]
    assert "max_genes of 3000" in caplog.text


def test_a_users_threshold_is_obeyed_until_a_type_is_lost():
    reference = cells((3200, 0), (3300, 0), (3400, 0))
    assert list(filter_cells(reference, Thresholds(max_genes=3250)).cells) == [0]
    with pytest.raises(InputError, match=r"no cell of B passes.*3,300 genes"):
        filter_cells(reference, Thresholds(max_genes=3000))
