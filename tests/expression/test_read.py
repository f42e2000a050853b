import logging

import numpy as np
import pandas as pd
import pytest

from deconarena.errors import InputError
from deconarena.expression.read import read_bulk
from deconarena.formats.downloads import Download

GENES = [f"{family}{n}" for family in ("ZNF", "AB", "XY", "QR") for n in range(1, 301)]
_rng = np.random.default_rng(0)
LEVELS = pd.DataFrame(
    _rng.lognormal(2, 2.5, (1200, 1)) * _rng.lognormal(0, 0.3, (1200, 3)), GENES, ["a", "b", "c"]
)
COUNTS = LEVELS.round()
TPM = COUNTS / COUNTS.sum() * 1e6


@pytest.fixture(autouse=True)
def offline(monkeypatch, caplog):
    monkeypatch.setattr(Download, "fetch", lambda self: pytest.fail("reading needs no download"))
    caplog.set_level(logging.INFO)


@pytest.mark.parametrize(
    ("table", "unit", "platform", "linear"),
    [
        (COUNTS, "counts", "rna-seq", COUNTS),
        (TPM, "tpm", "rna-seq", TPM),
        (TPM / 3.3, "linear", "rna-seq", TPM / 3.3),
        (TPM / 1e6, "linear", "rna-seq", TPM / 1e6),
        (LEVELS + 20, "linear", "array", LEVELS + 20),
        (np.log2(LEVELS + 20), "log2", "array", LEVELS + 20),
        (np.log2(TPM + 1), "log2", "rna-seq", TPM),
        (np.log1p(TPM), "log2", "rna-seq", TPM),
        (np.log10(TPM + 1), "log2", "rna-seq", TPM),
        (np.log2(TPM + 0.001), "log2", "rna-seq", TPM + 0.001),
    ],
)
def test_the_unit_is_inferred_and_undone(table, unit, platform, linear):
    bulk = read_bulk(table)
    assert (bulk.unit, bulk.platform) == (unit, platform)
    np.testing.assert_allclose(bulk.to("linear").values, linear.T, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("table", "unit", "message"),
    [
        (TPM, "log2", "given as log2, but values reach"),
        (np.log2(TPM + 1), "TPM", "look like logarithms"),
        (np.log2(TPM + 1), "counts", "look like logarithms"),
        (TPM, "counts", "like TPM"),
        (COUNTS, "tpm", "like counts"),
        (TPM * 9, "tpm", "sum to about 9,000,000"),
        (TPM, "tmp", 'unknown unit "tmp"'),
        (TPM - 1, None, "is -1 in sample .* never negative"),
        (np.log(LEVELS).sub(np.log(LEVELS).mean(axis=1), axis=0), None, "z-scores"),
        (TPM.assign(b=np.log2(TPM["b"] + 1)), None, "look like logarithms in b"),
        (TPM.assign(b=0), None, "every value is 0 in b"),
        (TPM.assign(b=np.nan), None, 'missing for 1,200 of 1,200 genes.*sample "b"'),
        (TPM.set_axis(["a", "b", "a"], axis=1), None, r"sample names are repeated \(a\)"),
    ],
)
def test_values_that_contradict_or_cannot_be_used_are_refused(table, unit, message):
    with pytest.raises(InputError, match=message):
        read_bulk(table, unit=unit)


def test_either_orientation_gives_the_same_and_one_line_says_which(tmp_path, caplog):
    COUNTS.T.to_csv(tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_bulk(tmp_path / "t.csv").frame(), COUNTS.T)
    (line,) = caplog.messages
    assert "3 samples x 1,200 genes; symbol ids; counts (inferred)" in line
    assert "genes in columns" in line
    pd.testing.assert_frame_equal(read_bulk(COUNTS).frame(), COUNTS.T)


@pytest.mark.parametrize(
    "genes",
    [
        ["CD3D", "CD4", "MS4A1", "NKG7", "LYZ"],
        ["Cd3d", "Cd4", "Ms4a1", "Nkg7", "Actb"],
        [f"ENSMUSG{n:011}" for n in range(5)],
        [f"{n}_s_at" for n in range(5)],
    ],
)
def test_a_few_genes_in_many_samples_are_told_by_their_ids(genes):
    table = pd.DataFrame(100.0, genes, [f"x{n}" for n in range(50)])
    assert list(read_bulk(table).genes) == list(read_bulk(table.T).genes) == genes
    assert list(read_bulk(table, genes_in="columns").samples) == genes


def test_repeats_are_pooled_on_the_linear_scale():
    table = pd.DataFrame({"s1": [1.0, 3, 5.5]}, ["A", "A", "B"])
    assert read_bulk(table, unit="log2").values.tolist() == [[pytest.approx(np.log2(5)), 5.5]]
    assert read_bulk(table, unit="linear", repeats="sum").values.tolist() == [[4, 5.5]]
    with pytest.raises(InputError, match=r"genes are repeated \(A\)"):
        read_bulk(table, repeats="error")


def test_versions_are_stripped_and_the_repeats_that_this_makes_are_summed():
    ids = ["ENSG00000002586.20", "ENSG00000002586.20_PAR_Y", "ENSG00000000003.1|TSPAN6"]
    bulk = read_bulk(pd.DataFrame({"s1": [1, 2, 4]}, ids))
    assert bulk.gene_kind == "ensembl"
    assert bulk.frame().loc["s1"].to_dict() == {"ENSG00000002586": 3, "ENSG00000000003": 4}


def test_excel_dates_are_listed_and_never_guessed(caplog):
    dates = ["1-Mar", "Sep-02", "2024-03-01", "45352"]
    bulk = read_bulk(COUNTS.set_axis([*dates, *GENES[4:]]))
    assert list(bulk.genes[:4]) == dates
    assert (
        f"4 gene symbols look like dates or numbers made by a spreadsheet ({', '.join(dates)})"
        in caplog.text
    )


def test_rows_without_a_gene_or_a_value_are_left_out_and_reported(caplog):
    table = COUNTS.set_axis(["", *GENES[1:]]).assign(Entrez_Gene_Id=7, description="a gene")
    table.iloc[1, 1] = np.nan
    pd.testing.assert_frame_equal(read_bulk(table).frame(), COUNTS.iloc[2:].T)
    assert "missing for 1 of 1,200 genes (ZNF2)" in caplog.text
    assert "without a gene id" in caplog.text


def test_anndata_has_samples_in_rows(tmp_path):
    from anndata import AnnData
    from scipy.sparse import csr_matrix

    data = AnnData(csr_matrix(np.arange(1.0, 7).reshape(3, 2)))
    data.write_h5ad(tmp_path / "a.h5ad")
    for source in (data, tmp_path / "a.h5ad"):
        assert read_bulk(source).values.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_several_files_are_joined_by_gene(tmp_path):
    paths = [tmp_path / "x.csv", tmp_path / "y.csv"]
    COUNTS[["a"]].to_csv(paths[0])
    COUNTS[["b", "c"]].iloc[:0:-1].to_csv(paths[1])
    pd.testing.assert_frame_equal(read_bulk(paths).frame(), COUNTS.iloc[1:].T)
    TPM[["b"]].to_csv(paths[1])
    with pytest.raises(InputError, match=r"x\.csv holds counts and .*y\.csv does not"):
        read_bulk(paths)


def test_a_salmon_folder_is_named_by_its_subfolders_and_summed_to_genes(tmp_path):
    for sample, reads in (("ctl.1", 10), ("ctl.2", 20)):
        (tmp_path / sample).mkdir()
        rows = [f"ENST{n:011}.1|ENSG{n // 2:011}.2|\t900\t750\t2.5\t{reads}\n" for n in range(4)]
        header = "Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
        (tmp_path / sample / "quant.sf").write_text(header + "".join(rows))
    bulk = read_bulk(tmp_path)
    assert (list(bulk.samples), bulk.unit) == (["ctl.1", "ctl.2"], "tpm")
    assert bulk.values.tolist() == [[5, 5], [5, 5]]
    assert read_bulk(tmp_path, unit="counts").values.tolist() == [[20, 20], [40, 40]]


@pytest.mark.parametrize(
    "text",
    [
        "transcript_id gene_id expected_count TPM IsoPct\nT1 CD4 5 1 33\nT2 CD4 5 2 67\n",
        "# v36\ngene_id gene_type unstranded tpm_unstranded\nN_unmapped  5 \nCD4 coding 9 3\n",
    ],
    ids=["RSEM isoforms", "GDC STAR"],
)
def test_other_quantifiers_give_tpm_by_gene(tmp_path, text):
    (tmp_path / "s1.tsv").write_text(text.replace(" ", "\t"))
    assert read_bulk(tmp_path).frame().to_dict() == {"CD4": {"s1": 3}}


def test_htseq_files_have_no_header_and_end_in_tallies(tmp_path):
    for sample in "ab":
        (tmp_path / f"{sample}.txt").write_text("A1BG\t5\nA2M\t7\n__no_feature\t900\n")
    assert read_bulk(tmp_path).frame().to_dict() == {
        "A1BG": {"a": 5, "b": 5},
        "A2M": {"a": 7, "b": 7},
    }


@pytest.mark.parametrize(
    ("path", "shape", "facts", "cell"),
    [
        ("featurecounts", (6, 1378), "symbol counts rna-seq", ("HBR_1", "ERCC-00002", 17764)),
        ("kallisto", (2, 14), "probe tpm rna-seq", ("abundance_1", "ENST00000513300", 11129.2)),
        ("salmon", (2, 496), "ensembl tpm rna-seq", ("Sample_1", "ENSMUSG00000083355", 0.082905)),
        ("rsem", (1, 58_243), "ensembl tpm rna-seq", ("test", "ENSG00000000003", 0)),
        (
            "geo/GSE42872_series_matrix.txt.gz",
            (6, 33_297),
            "probe log2 array",
            ("GSM1052616", "7892501", 6.80686),
        ),
    ],
)
def test_real_files_of_each_program_are_read(shared, path, shape, facts, cell):
    bulk = read_bulk(shared / "data/formats" / path)
    assert bulk.values.shape == shape
    assert f"{bulk.gene_kind} {bulk.unit} {bulk.platform}" == facts
    assert bulk.frame().at[cell[:2]] == cell[2]


def test_a_series_matrix_without_values_says_where_to_look(shared):
    with pytest.raises(InputError, match=r"holds no values.*supplementary"):
        read_bulk(shared / "data/formats/geo/GSE99709_series_matrix.txt.gz")
