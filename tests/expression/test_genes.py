import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from deconarena.errors import InputError, UnmetNeedError
from deconarena.expression import gene_tables
from deconarena.expression.bulk import Bulk
from deconarena.expression.genes import (
    detect_kind,
    gene_lengths,
    map_genes,
    match_genes,
    require_genes,
)
from deconarena.expression.read import read_bulk
from deconarena.expression.reference import Reference

HUMAN = ["CD3D", "CD4", "LYZ", "C3"]


def bulk_of(genes, values=None, unit="counts", platform="rna-seq"):
    values = np.array([values or range(1, len(genes) + 1)], dtype=float)
    return Bulk(values, pd.Index(["s"]), pd.Index(genes), unit, detect_kind(genes), platform)


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        ([*HUMAN, "1-Mar", "ENSG00000238009"], "symbol"),
        (["ENSG00000167286.9", "ENSMUSG00000032094"], "ensembl"),
        (["915", "920", "100506658"], "entrez"),
        (["7892501", "7892502"], "probe"),
        (["1007_s_at", "ILMN_1343291"], "probe"),
        (["ENST00000513300.5"], "probe"),
    ],
)
def test_the_kind_of_id_is_told_from_its_spelling(ids, kind):
    assert detect_kind(ids) == kind


def test_genes_match_exactly_then_in_any_case_and_without_versions():
    assert match_genes(["lyz", "CD4", "cd3d", "none"], HUMAN).tolist() == [2, 1, 0, -1]
    assert match_genes(["ENSG00000167286"], ["ENSG00000010610.1", "ENSG00000167286.9"]) == [1]
    assert match_genes(["ab", "AB"], ["AB", "x"]).tolist() == [-1, 0]
    assert match_genes(["A"], []).tolist() == [-1]
    assert match_genes([], HUMAN).tolist() == []


@pytest.mark.parametrize("mouse", [["Cd3d", "Cd4", "Nkg7"], ["cd3d", "cd4", "h2-aa", "gm10800"]])
def test_mouse_is_not_taken_for_human(mouse):
    with pytest.raises(InputError, match="mouse"):
        require_genes(HUMAN, mouse)


def test_human_symbols_in_title_case_are_still_human():
    assert match_genes(HUMAN[:2], ["Cd4", "Cd3d", "Hla-dra", "Znf683"]).tolist() == [1, 0]


def test_too_few_shared_genes_gives_the_numbers_and_both_sides():
    with pytest.raises(InputError) as caught:
        require_genes(HUMAN, ["CD4", "1007_s_at", "117_at"], minimum=2, wanted_by="the signature")
    assert str(caught.value).startswith(
        "too few shared genes: 1, and at least 2 are needed. There are 3 in the input (probe ids: "
        "CD4, 1007_s_at, 117_at) and 4 in the signature (symbol ids: CD3D, CD4, LYZ and 1 more)."
    )


def test_renamed_symbols_match_in_both_directions(shared):
    old, new = ["IL8", "SEPT9", "FAM46C", "HLA-A"], ["CXCL8", "SEPTIN9", "TENT5C", "HLA-A"]
    assert match_genes(old, new).tolist() == match_genes(new, old).tolist() == [0, 1, 2, 3]


def test_matching_goes_on_without_the_table_of_renamed_symbols(monkeypatch, caplog):
    def unavailable(*_):
        raise UnmetNeedError("no network")

    monkeypatch.setattr(gene_tables, "parsed", unavailable)
    gene_tables.symbol_history.cache_clear()
    positions = match_genes(["IL8", "hla-a"], ["CXCL8", "HLA-A", "CD4"])
    gene_tables.symbol_history.cache_clear()
    assert positions.tolist() == [-1, 1]
    assert "Renamed gene symbols are not matched" in caplog.text


def test_human_ids_map_between_all_kinds(shared):
    ids = {"symbol": ["CD3D", "CD4"], "entrez": ["915", "920"]}
    ids["ensembl"] = ["ENSG00000167286", "ENSG00000010610"]
    for genes in ids.values():
        for kind, expected in ids.items():
            assert list(map_genes(bulk_of(genes), kind).genes) == expected
    assert gene_lengths()["TCOF1"] == 5994


def test_a_whole_ensembl_cohort_keeps_the_known_number_of_symbols(shared):
    path = shared / "data/cmipb2021/2022-01-07.rnaseq.2021.day0.pivoted.tsv.gz"
    assert len(map_genes(read_bulk(path), "symbol").genes) == 40_118


@pytest.mark.parametrize("genes", [["ENSMUSG00000032094"], ["Cd3d", "Cd4", "C3"], ["117_at"]])
def test_other_species_and_probes_need_a_table(shared, genes):
    with pytest.raises(InputError, match="table"):
        map_genes(bulk_of(genes), "entrez")


def test_a_users_table_sums_counts_and_averages_probes_on_the_linear_scale(tmp_path):
    path = tmp_path / "map.csv"
    path.write_text("Title,Gene Symbol,ID\na,Cd4,1_at\nb,Cd4,2_at\nc,A /// B,3_at\nd,Lyz2,4_at\n")
    probes = ["1_at", "2_at", "3_at", "4_at", "5_at"]
    assert map_genes(bulk_of(probes), "symbol", path).frame().loc["s"].to_dict() == {
        "Cd4": 3,
        "Lyz2": 4,
    }
    array = map_genes(bulk_of(probes, unit="log2", platform="array"), "symbol", path)
    assert array.values.tolist() == [[pytest.approx(np.log2((2 + 4) / 2)), 4]]
    cells = Reference(
        csr_array([[1, 2, 3, 4, 5]]), pd.Index(probes), np.array(["B"]), gene_kind="probe"
    )
    assert map_genes(cells, "symbol", path).counts.toarray().tolist() == [[3, 4]]


def test_a_table_of_transcripts_gives_the_kind_that_it_offers():
    transcripts = ["ENST00000000001", "ENST00000000002"]
    table = pd.DataFrame({"tx": [f"{t}.4" for t in transcripts], "gene": "ENSG00000000007.1"})
    mapped = map_genes(bulk_of(transcripts), None, table.assign(note="a long name"))
    assert (mapped.gene_kind, mapped.frame().to_dict()) == (
        "ensembl",
        {"ENSG00000000007": {"s": 3}},
    )
