"""The shipped model of human blood, which needs no public data."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import deconarena
from deconarena import InputError
from deconarena.formats import store
from deconarena_methods.fractions.anchored import blood

EXAMPLES = Path(__file__).parents[4] / "examples"
BULK, TRUTH = (pd.read_csv(EXAMPLES / f"{n}.tsv", sep="\t", index_col=0) for n in ("bulk", "truth"))


def predict(table, **options):
    return deconarena.predict("anchored", table, **options)


@pytest.fixture(scope="module")
def clean():
    return predict(BULK)


def test_one_command_works_without_any_public_data(cli, tmp_path, monkeypatch):
    for name in ("DECONARENA_DATA", "DECONARENA_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    cli("predict", "anchored", EXAMPLES / "bulk.tsv", "-o", "f.tsv", "--plot", "bars.png")
    values, low, high, fit = (
        pd.read_csv(tmp_path / f"f{part}.tsv", sep="\t", index_col=0)
        for part in ("", ".q10", ".q90", ".fit")
    )
    assert np.allclose(values[TRUTH.columns], TRUTH, atol=0.06)
    assert ((low < values) & (values < high)).all(axis=None)
    assert fit["correlation"].min() > 0.9
    assert (tmp_path / "bars.png").read_bytes().startswith(b"\x89PNG")
    assert not list(tmp_path.glob("empty/**/*.*"))


def test_the_model_is_small_and_credits_its_sources():
    assert blood.BLOOD_MODEL.stat().st_size < 1e6
    assert store.header(blood.BLOOD_MODEL)["sources"] == blood.SOURCES


def test_the_example_is_what_its_script_makes():
    counts, truth = runpy.run_path(EXAMPLES / "make_bulk.py")["simulate"]()
    assert counts.index.equals(BULK.index)
    assert np.allclose(counts.sum(), BULK.sum(), rtol=0.01)
    assert np.allclose(truth, TRUTH)


@pytest.mark.parametrize(("kind", "ending"), [("ensembl", ".7"), ("entrez", "")])
def test_other_gene_ids_give_the_same_answer(clean, kind, ending):
    panel = blood.load()["panel"]
    ids = panel.ids[kind].drop_duplicates()
    table = BULK.loc[panel.genes[ids]].set_axis(ids.index + ending)
    assert np.allclose(predict(table), clean, atol=0.02)


def test_a_gene_is_found_under_each_of_its_symbols(clean):
    renamed = BULK.rename({"H3F3B": "H3-3B", "SHFM1": "SEM1", "FAM26F": "CALHM6"})
    assert len(renamed.index.difference(BULK.index)) >= 2
    assert np.allclose(predict(renamed), clean)


def test_logs_and_per_million_give_the_answer_of_counts(clean):
    assert np.allclose(predict(1e6 * BULK / BULK.sum()), clean, atol=1e-4)
    assert np.allclose(predict(np.log2(BULK + 1)), clean, atol=0.005)


def test_types_are_pooled_on_request_with_their_own_intervals(clean, caplog):
    found = predict(BULK, cell_types="T,B,Treg", full=True)
    assert np.allclose(found.values["T"], clean["CD4 T"] + clean["CD8 T"])
    assert (found.quantiles[0.1]["T"] < found.values["T"]).all()
    assert "not Treg" in caplog.text


def test_a_failed_sample_is_flagged_and_does_not_move_the_others(clean):
    noise = np.random.default_rng(0).permutation(BULK["sim01"])
    found = predict(BULK.assign(noise=noise), full=True)
    assert np.allclose(found.values.drop("noise"), clean)
    assert list(found.flags.index[found.flags["B"] != ""]) == ["noise"]
    assert found.quantiles[0.1].loc["noise"].isna().all()


def solid(table):
    genes = ["COL1A1", "COL1A2", "COL3A1", "DCN"]
    return pd.concat([table, pd.DataFrame(50_000, genes, table.columns)])


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (BULK.set_axis(np.random.default_rng(0).permutation(BULK.index)), "no mixture"),
        (solid(BULK), "solid tissue"),
        (
            BULK[~BULK.index.str.match(r"HLA|ZNF|LINC|C\w+orf|GNLY|CXCL8|FCGR3B|TP53$")].rename(
                str.capitalize
            ),
            "another species",
        ),
        (BULK.set_axis([f"ENSMUSG{n:011}" for n in range(len(BULK))]), "another species"),
        (BULK.set_axis([f"{n}_at" for n in range(len(BULK))]), "--map"),
        (BULK.iloc[:100], "too few shared genes"),
    ],
)
def test_what_it_cannot_explain_is_refused_with_the_reason(table, reason):
    with pytest.raises(InputError, match=reason):
        predict(table)


def test_another_tissue_is_refused_by_name(clean):
    assert np.allclose(predict(BULK, tissue="PBMC"), clean, atol=0.01)
    with pytest.raises(InputError, match="not liver"):
        predict(BULK, tissue="liver")
