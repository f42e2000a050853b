import numpy as np
import pandas as pd
import pytest
from typer import Typer
from typer.testing import CliRunner

import deconarena
from deconarena import InputError
from deconarena.cli.commands import inspect as inspect_command
from deconarena.cli.commands import simulate as simulate_command
from deconarena.expression.cells import read_reference
from deconarena.expression.read import read_bulk
from deconarena.tasks.fractions.inspect import inspect
from deconarena.tasks.fractions.simulate import simulate
from deconarena_datasets.simulated.demo import synthetic_reference


def invoke(module, *words):
    app = Typer()
    app.command()(module.command)
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


@pytest.mark.parametrize("format", ["h5ad", "tsv.gz", "parquet"])
def test_the_files_hold_what_is_returned(tmp_path, format):
    made = simulate(synthetic_reference(), tmp_path, train=8, test=5, format=format)
    np.testing.assert_array_equal(read_bulk(tmp_path / f"test.{format}").values, made.test)
    truth = pd.read_csv(tmp_path / "train_truth.tsv", sep="\t", index_col=0)
    pd.testing.assert_frame_equal(truth.drop(columns="donor"), made.train_truth)
    assert set(read_reference(tmp_path / "reference.h5ad").donors) == set(made.reference.donors)


def test_a_simulated_folder_is_a_dataset_wherever_it_is_moved(tmp_path):
    simulate(synthetic_reference(), tmp_path / "mine", train=20, test=20)
    moved = (tmp_path / "mine").rename(tmp_path / "moved")
    board = deconarena.run(moved / "dataset.toml", methods=["nnls"], out=tmp_path / "run", jobs=1)
    assert board.set_index("method").loc["nnls", "pearson"] > 0.9


def test_only_an_earlier_simulation_is_replaced_and_never_the_source(tmp_path):
    cells = synthetic_reference()
    simulate(cells, tmp_path, train=5, test=5)
    simulate(cells, tmp_path, train=0, test=5)
    assert not (tmp_path / "train.h5ad").exists()
    with pytest.raises(InputError, match=r"would replace reference\.h5ad"):
        simulate(tmp_path / "reference.h5ad", tmp_path)
    (tmp_path / "dataset.toml").write_text("# mine")
    with pytest.raises(InputError, match="would replace"):
        simulate(cells, tmp_path)


def test_types_are_pooled_along_the_lineage():
    made = simulate(synthetic_reference(), train=5, test=5, cell_types="T, B, Other")
    assert made.summary()["training_cells"].to_dict() == {"B": 180, "Other": 360, "T": 360}


def test_the_commands_simulate_and_then_plot_the_training_cells(tmp_path):
    simulate(synthetic_reference(), tmp_path / "a", train=0, test=1)
    source = tmp_path / "a/reference.h5ad"
    assert "CD8 T" in invoke(
        simulate_command, source, "-o", tmp_path / "b", "--train", 9, "--test", 4
    )
    assert read_bulk(tmp_path / "b/train.h5ad").values.shape == (9, 600)
    assert "180" in invoke(inspect_command, source, "-o", tmp_path / "c", "--no-umap")
    written = {path.name for path in (tmp_path / "c").iterdir()}
    assert written == {"cells.tsv", "genes.tsv", "quality.png", "pca.png"}
    top = pd.read_csv(tmp_path / "c/genes.tsv", sep="\t")["gene"][:30]
    assert (top <= "SIM125").all()  # The first 125 genes are the markers.


def test_inspect_counts_the_cells_that_pass():
    cells = synthetic_reference()
    detected = pd.Series((cells.counts.toarray() > 0).sum(axis=1))
    expected = (detected >= 350).groupby(cells.labels).sum()
    assert inspect(cells, min_genes=350)["kept"].to_dict() == expected.to_dict()


def test_inspect_takes_cells_without_labels(shared):
    assert inspect(shared / "data/formats/10x_v3").loc["unlabelled", "cells"] == 1107
