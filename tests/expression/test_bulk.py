import numpy as np
import pytest

from deconarena import Bulk


def bulk(values, unit, platform="rna-seq", genes=("a", "b")):
    return Bulk(np.array([values], float), ["s"], list(genes), unit, platform=platform)


@pytest.mark.parametrize(
    ("given", "unit", "expected"),
    [
        (bulk([1, 3], "counts", "umi"), "tpm", [250_000, 750_000]),
        (bulk([1, 3], "counts"), "log2", np.log2([250_001, 750_001])),
        (bulk([0, 3], "log2"), "linear", [0, 7]),
        (bulk([0, 3], "log2", "array"), "linear", [1, 8]),
        (bulk([0.2, 8], "linear", "array"), "log2", [0, 3]),
        (bulk([0, 0], "counts"), "cpm", [0, 0]),
    ],
)
def test_units_convert_as_worked_by_hand(given, unit, expected):
    np.testing.assert_allclose(given.to(unit).values[0], expected)


def test_fragment_counts_become_tpm_by_gene_length(shared):
    from deconarena.expression.genes import gene_lengths

    tpm = bulk([100, 100], "counts", genes=["ACTB", "TTN"]).to("tpm").values[0]
    assert tpm[0] / tpm[1] == pytest.approx(gene_lengths()["TTN"] / gene_lengths()["ACTB"])
    assert tpm.sum() == pytest.approx(1e6)


def test_counts_of_made_up_genes_need_no_download(monkeypatch):
    monkeypatch.setattr("deconarena.expression.genes.gene_lengths", None)
    bulk = Bulk(np.array([[1.0, 3.0]]), ["s"], ["gene1", "gene2"], "counts")
    assert bulk.to("tpm").values.tolist() == [[250_000, 750_000]]
