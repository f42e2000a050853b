"""The commands as a user runs them, on files of their own."""

import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import deconarena

TYPES = ["Neuron", "Astrocyte", "Microglia"]


@pytest.fixture
def files(tmp_path):
    """Single cells, mixtures of them and the truth, for a tissue that nothing built in knows."""
    import anndata

    generator = np.random.default_rng(0)
    genes = [f"Gene{number}" for number in range(300)]
    profiles = generator.gamma(0.4, size=(3, 300))
    profiles /= profiles.sum(axis=1, keepdims=True)
    cells = pd.DataFrame({"cell_type": np.repeat(TYPES, 40)}, [f"c{n}" for n in range(120)])
    counts = generator.poisson(3000 * np.repeat(profiles, 40, axis=0))
    anndata.AnnData(counts, cells, pd.DataFrame(index=genes)).write_h5ad(tmp_path / "cells.h5ad")
    truth = pd.DataFrame(generator.dirichlet([2, 2, 2], 12), [f"S{n}" for n in range(12)], TYPES)
    bulk = generator.poisson(1e6 * truth.to_numpy() @ profiles)
    pd.DataFrame(bulk.T, genes, truth.index).to_csv(tmp_path / "bulk.tsv", sep="\t")
    truth.to_csv(tmp_path / "truth.csv")
    truth.assign(mouse=[f"m{n // 2}" for n in range(12)]).iloc[::-1].to_csv(tmp_path / "facs.csv")
    return truth


def test_a_dataset_and_suite_from_a_few_lines_of_toml(files, write, cli, tmp_path):
    write(
        "brain.toml",
        """
        methods = ["nnls", "few"]
        protocol = "cv"
        folds = 2
        [[dataset]]
        name = "cortex"
        mixtures = "bulk.tsv"
        truth = "facs.csv"
        donors = "mouse"
        reference = "cells.h5ad"
        [[method]]
        name = "few"
        use = "dtangle"
        """,
    )
    assert "| 1 (1-1) | nnls" in cli("run", "brain.toml", "--format", "markdown").stdout
    run = tmp_path / "runs/brain"
    assert deconarena.board(run).set_index("method").loc["nnls", "rmse"] < 0.02
    assert set(pd.read_parquet(run / "jobs.parquet")["status"]) == {"ok"}
    facts = json.loads(pq.read_metadata(run / "leaderboard.parquet").metadata[b"deconarena"])
    assert {"format_version", "versions", "machine"} < facts.keys()
    assert list(facts["data"]) == ["cortex"]
    assert "cortex" in cli("board", run, "--datasets", "--by", "pearson").stdout


def test_predict_a_saved_model_and_score_agree(files, cli, tmp_path):
    cli("predict", "nnls", "bulk.tsv", "--reference", "cells.h5ad", "-o", "direct.csv")
    cli("fit", "nnls", "--reference", "cells.h5ad", "-o", "brain.model")
    cli("predict", "brain.model", "bulk.tsv", "-o", "saved.csv")
    direct, saved = (pd.read_csv(tmp_path / f"{n}.csv", index_col=0) for n in ("direct", "saved"))
    pd.testing.assert_frame_equal(direct, saved)
    np.testing.assert_allclose(direct[TYPES], files, atol=0.03)
    assert json.loads((tmp_path / "direct.provenance.json").read_text())["method"] == "nnls"
    cli("score", "fractions", "--truth", "truth.csv", "--prediction", "saved.csv", "-o", "s.csv")
    rmse = np.sqrt(((direct - files) ** 2).to_numpy().mean())
    assert pd.read_csv(tmp_path / "s.csv", index_col=0).loc["overall", "rmse"] == pytest.approx(
        rmse
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "blod"], 'Did you mean "blood"'),
        (["run", "demo", "--jobs", "0"], "above zero"),
        (["board", "."], "not a run folder"),
        (["predict", "nnls", "bulk.tsv", "-o", "x.tsv"], "--reference"),
        (["predict", "nnls", "bulk.tsv", "-o", "bulk.tsv"], "is also an input"),
        (["predict", "truth.csv", "bulk.tsv", "-o", "x.tsv"], "not written by deconarena"),
        (["predict", "nnls", "absent.tsv", "-o", "x.tsv"], "absent.tsv"),
    ],
)
def test_bad_input_exits_with_two_and_the_cause(files, cli, words, message):
    done = cli(*words, code=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_records_made_on_the_spot_run_from_python(tmp_path):
    class Even:
        def fit(self, train):
            self.types = train.cell_types

        def predict(self, bulk):
            return pd.DataFrame(1 / len(self.types), bulk.samples, self.types)

    even = deconarena.Method("even", "fractions", Even)
    board = deconarena.run(methods=[even], datasets=["demo-even"], out=tmp_path / "run")
    assert board.set_index("method").loc["even", "pearson"] == 0
    assert board.attrs["failed"] == 0
