"""Twenty problems that users report against other deconvolution and benchmarking tools."""

import json
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import deconarena
from deconarena import InputError, Reference, UnmetNeedError
from deconarena.board.text import board_text
from deconarena.contract.registry import Registry

GENES = ["CD19", "MS4A1", "CD79A", "CD3D", "CD3E", "IL7R", "CD14", "LYZ", "S100A8", "ACTB"]
SIGNATURE = pd.DataFrame(
    np.vstack([np.kron(np.eye(3), [[900.0], [500.0], [300.0]]) + 5, np.full(3, 2000.0)]),
    pd.Index(GENES, name="gene"),
    ["B", "T", "Monocyte"],
)
TRUTH = pd.DataFrame(
    [[0.2, 0.5, 0.3], [0.1, 0.7, 0.2], [0.45, 0.3, 0.25]], ["s1", "s2", "s3"], SIGNATURE.columns
)
BULK = SIGNATURE @ TRUTH.T + 1e-6


@pytest.fixture
def predict(tmp_path):
    """Least squares on SIGNATURE, for a genes x samples frame or a file's text."""
    SIGNATURE.to_csv(signature := tmp_path / "signature.csv")

    def predict(bulk, **options):
        text = bulk if isinstance(bulk, str) else bulk.to_csv(sep="\t")
        (tmp_path / "bulk.tsv").write_text(text)
        return deconarena.predict(f"nnls[signature={signature}]", tmp_path / "bulk.tsv", **options)

    return predict


@pytest.fixture
def run(toy, tmp_path):
    """Runs the toy suite with some methods, and gives the board and the jobs by method."""

    def run(source, **options):
        board = deconarena.run("toy", plugins=[toy(source)], out=tmp_path / "run", **options)
        jobs = pd.read_parquet(tmp_path / "run/jobs.parquet")
        return board.set_index("method", drop=False), jobs.set_index("method")

    return run


def is_truth(found):
    return found.index.tolist() == TRUTH.index.tolist() and np.allclose(found, TRUTH, atol=1e-3)


def test_01_logarithms_are_undone_and_a_contradicting_unit_is_refused(predict):
    assert is_truth(predict(np.log2(BULK)))
    with pytest.raises(InputError, match="log2"):
        predict(BULK, unit="log2")


def test_02_ids_match_in_any_case_or_through_a_mapping_file(predict, write):
    assert is_truth(predict(BULK.rename(index=str.lower)))
    ids = [f"ENSG{number:011d}" for number in range(len(GENES))]
    table = write("map.csv", "id,symbol\n" + "\n".join(map(",".join, zip(ids, GENES, strict=True))))
    assert is_truth(predict(BULK.set_axis([f"{name}.7" for name in ids]), map=table))


def test_03_too_few_common_genes_comes_with_numbers_and_examples(predict):
    with pytest.raises(InputError) as caught:
        predict(BULK.set_axis([f"OTHER{number}" for number in range(len(GENES))]))
    assert all(part in str(caught.value) for part in ("10", "CD19", "OTHER0"))


def test_04_missing_signature_genes_are_listed_with_each_types_coverage(predict):
    coverage = predict(BULK.drop(["CD14", "LYZ"]), full=True).tables["coverage"].iloc[0]
    assert coverage["missing genes"] == "CD14 LYZ"
    assert coverage["Monocyte"] < 0.5 < coverage["T"]


def test_05_repeated_genes_are_pooled_on_the_linear_scale(predict):
    halves = [BULK.loc[["CD19"]] * 1.5, BULK.loc[["CD19"]] * 0.5]
    assert is_truth(predict(np.log2(pd.concat([BULK.drop("CD19"), *halves]))))


def test_06_genes_that_excel_made_into_dates_are_listed(predict, caplog):
    assert is_truth(predict(pd.concat([BULK, BULK.iloc[:1].set_axis(["1-Mar"])])))
    assert "1-Mar" in caplog.text


def test_07_the_short_header_that_r_writes_is_understood(predict):
    assert is_truth(predict(BULK.to_csv(sep="\t", index_label=False)))


def test_08_a_transposed_matrix_gives_the_same_answer(predict):
    assert is_truth(predict(BULK.T.rename_axis(columns=None)))


def test_09_a_bad_cell_is_named_and_annotation_columns_are_left_out(predict):
    assert is_truth(predict(BULK.assign(Chr="chr1", Length=1500)))
    spoiled = BULK.astype(object)
    spoiled.loc["CD79A", "s2"] = "#VALUE!"
    with pytest.raises(InputError, match=r'bulk.tsv, line 4, column "s2".*#VALUE!'):
        predict(spoiled)


def test_10_cells_stay_sparse_and_running_out_of_memory_is_a_status(run):
    counts = sparse.random_array((40_000, 20_000), density=2e-4, format="csr", rng=0)
    cells = Reference(counts, pd.RangeIndex(20_000).astype(str), np.resize(["a", "b"], 40_000))
    tracemalloc.start()
    profiles, peak = cells.profiles(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert profiles.shape == (2, 20_000)
    assert peak < 8 * np.prod(counts.shape) / 100
    greedy = "class Greedy(Exact):\n    def fit(self, train):\n        np.ones(10**8).sum()"
    assert run(greedy, memory=0.4)[1].loc["greedy", "status"] == "out_of_memory"


def test_11_one_sample_is_predicted_and_has_no_correlation(predict):
    found = predict(BULK[["s1"]])
    assert np.allclose(found, TRUTH[:1], atol=1e-3)
    scores = deconarena.score("fractions", truth=TRUTH[:1], prediction=found).loc["overall"]
    assert scores["rmse"] < 1e-3
    assert np.isnan(scores["pearson"])


def test_12_a_method_that_looks_at_neighbours_is_marked_on_the_board(run):
    board, _ = run('class Neighbourly(Exact):\n    declared = {"independent": False}')
    text = board_text(board, Registry())
    assert "neighbourly †" in text
    assert "exact †" not in text


def test_13_a_reference_of_one_donor_is_refused_with_the_reason():
    labels = np.array(SIGNATURE.columns)
    cells = Reference(sparse.csr_array(SIGNATURE.T), pd.Index(GENES), labels, np.full(3, "d1"))
    with pytest.raises(UnmetNeedError, match="several donors"):
        deconarena.predict("music", BULK, reference=cells)


def test_14_names_come_back_unchanged_from_a_program_that_rewrites_them(write):
    write("rewrites.py", REWRITES)
    words = json.dumps([sys.executable, "rewrites.py", "{input}", "{profiles}", "{output}"])
    plugin = write("mine.toml", f'[[method]]\nname = "mine"\ncommand = {words}\n')
    names = {"s1": "1 a-b", "s2": "1.a.b", "s3": "NA"}
    types = np.array(["B cell (naive)", "CD4+ T", "CD4- T"])
    cells = Reference(sparse.csr_array(SIGNATURE.T), pd.Index(GENES), types)
    found = deconarena.predict(
        "mine", BULK.rename(columns=names), reference=cells, plugins=[plugin]
    )
    assert found.index.tolist() == list(names.values())
    assert sorted(found.columns) == sorted(types)


def test_15_scores_get_no_error_metrics(run):
    board, _ = run('class Ranks(Exact):\n    declared = {"gives": "scores"}')
    assert np.isnan(board.loc["ranks", "rmse"])
    assert board.loc["ranks", "pearson"] == pytest.approx(1)


def test_16_finer_types_roll_up_and_a_missing_type_is_not_zero():
    finer = pd.DataFrame({"B": TRUTH["B"], "CD4 T": TRUTH["T"] * 0.6, "CD8 T": TRUTH["T"] * 0.4})
    scores = deconarena.score("fractions", truth=TRUTH, prediction=finer)
    assert scores.index.tolist() == ["overall", "B", "T"]
    assert scores.loc["overall", "rmse"] == pytest.approx(0)


def test_17_a_hang_is_stopped_and_leaves_its_log(run, tmp_path):
    hang = "class Hangs(Exact):\n    def fit(self, train):\n        print('begun')\n"
    job = run(hang + "        __import__('time').sleep(600)", timeout=2)[1].loc["hangs"]
    assert job["status"] == "timeout"
    assert "begun" in (tmp_path / "run" / job["log"]).read_text()


def test_18_a_plugin_that_cannot_be_imported_disables_only_itself(write):
    listed = deconarena.list(plugins=[write("rotten.py", "import a_package_that_is_gone")])
    assert "nnls" in listed["name"].tolist()
    assert "a_package_that_is_gone" in str(listed.attrs["problems"])


def test_19_a_run_records_how_to_repeat_it_and_a_constant_has_zero_correlation(run, tmp_path):
    board, jobs = run("", seeds=2)
    assert board.loc["prior-mean", "pearson"] == 0
    assert set(jobs["seed"]) == {0, 1}
    manifest = json.loads((tmp_path / "run/run.json").read_text())
    assert manifest["versions"]["numpy"] == np.__version__
    assert len(manifest["data"]["one"]) == 32


def test_20_the_cache_ignores_the_order_of_methods_and_keeps_no_failure(run):
    fails = "class Fails(Exact):\n    def fit(self, train):\n        raise ValueError"
    run(fails, methods=["fails", "exact"])
    cached = run(fails, methods=["exact", "fails"])[1]["cached"]
    assert cached[["exact", "fails"]].tolist() == [True, False]


REWRITES = """
import re, sys
samples, types = (open(path).readline().split()[1:] for path in sys.argv[1:3])
safe = lambda name: re.sub(r"^(?=\\d)", "X", re.sub(r"\\W", ".", name))
rows = [["sample", *map(safe, types)], *([safe(s), *["0.3"] * len(types)] for s in samples)]
open(sys.argv[3], "w").write("".join("\\t".join(row) + "\\n" for row in rows))
"""
