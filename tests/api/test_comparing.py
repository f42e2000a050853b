"""`predict` with several methods, and `list methods --for`."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import deconarena
from deconarena import InputError, Method, Prediction
from deconarena_datasets.simulated.demo import synthetic_reference

SAMPLES = [f"s{number}" for number in range(8)]
RISING = np.linspace(0.1, 0.2, 8)
BULK = pd.DataFrame(np.arange(160).reshape(20, 8) * 9, [f"G{n}" for n in range(20)], SAMPLES)


def giving(name, columns, flags=None, **declared):
    class Fixed:
        def fit(self, train):
            pass

        def predict(self, bulk):
            values = pd.DataFrame(columns, SAMPLES).loc[bulk.samples]
            return Prediction(values, flags=flags and pd.DataFrame(flags, SAMPLES))

    return Method(name, "fractions", Fixed, gene_ids="any", **declared)


PLUGINS = [
    giving("a", {"B": RISING, "CD4 T": RISING, "Treg": RISING, "NK": RISING}),
    giving("b", {"B": RISING + 0.01, "CD4 T": RISING * 3, "Treg": RISING, "NK": RISING[::-1]}),
    giving(
        "c",
        {"Naive B": RISING, "Memory B": 0.02, "CD4 T": RISING, "Treg": 0.0, "NK": RISING},
        flags={"NK": ["odd"] + [""] * 7},
    ),
    giving("scores", {"B": [5, 1, 7, 8, 9, 20, 30, 25]}, gives="scores"),
]


def several(methods, bulk=BULK, **options):
    return deconarena.predict(methods, bulk, plugins=PLUGINS, genes_in="rows", full=True, **options)


def test_the_median_is_taken_on_types_that_do_not_overlap():
    found = several("a+b+c")
    expected = pd.DataFrame({"B": RISING + 0.01, "CD4 T": 2 * RISING, "NK": RISING}, SAMPLES)
    np.testing.assert_allclose(found.values[list(expected)], expected)
    assert list(found.values) == list(expected)
    assert list(found.tables["by-c"]) == ["Naive B", "Memory B", "CD4 T", "Treg", "NK"]
    assert found.flags.stack()[lambda flags: flags != ""].to_dict() == {("s0", "NK"): "c: odd"}


def test_agreement_tells_level_from_order():
    table = several(["a", "b", "c"]).tables["agreement"]
    assert table[["level", "order"]].T.to_dict("list") == {
        "B": ["agree", "agree"],
        "CD4 T": ["differ", "agree"],
        "NK": ["differ", "differ"],
    }
    assert table.loc["B", "spread"] == pytest.approx(0.02)
    assert table.loc["NK", "least_alike"] == "a and b"


def test_scores_count_for_the_order_alone():
    found = several("a+scores")
    np.testing.assert_allclose(found.values["B"], RISING)
    table = found.tables["agreement"]
    expected = spearmanr(RISING, found.tables["by-scores"]["B"]).statistic
    assert table.loc["B", "correlation"] == pytest.approx(expected)
    assert (table.loc["B", "level"], table.loc["NK", "order"]) == ("unknown", "unknown")


def test_a_few_samples_say_nothing_about_order():
    assert set(several("a+b", BULK.iloc[:, :3]).tables["agreement"]["order"]) == {"unknown"}


@pytest.mark.parametrize(
    ("methods", "message"),
    [("a+a", "named twice"), ("a+dpeak-kde", "not fractions"), ([], "needs")],
)
def test_a_wrong_list_is_refused(methods, message):
    with pytest.raises(InputError, match=message):
        several(methods)


def test_the_command_compares_a_saved_model_with_a_method(cli, tmp_path):
    cells = synthetic_reference()
    profiles = cells.profiles()
    fractions = np.random.default_rng(0).dirichlet(np.ones(5), 8)
    (fractions @ profiles * 1000).set_axis(SAMPLES).T.to_csv(tmp_path / "bulk.csv")
    profiles.T.to_csv(tmp_path / "s.csv")
    deconarena.fit("nnls", reference=cells, out=tmp_path / "saved")
    done = cli("predict", "saved+nnls[signature=s.csv]", "bulk.csv", "-o", "out.csv")
    assert done.stdout.count("agree") == 10
    for name in ("out", "out.by-saved", "out.by-nnls_signature_s_csv"):
        np.testing.assert_allclose(pd.read_csv(tmp_path / f"{name}.csv").iloc[:, 1:], fractions)


def test_tumours_get_quantiseq_in_its_tumour_mode(cli, shared):
    done = cli(
        "list", "methods", "--for", shared / "golden/inputs/racle_tpm.tsv", "--tissue", "tumour"
    )
    assert "Start with: deconarena predict quantiseq" in done.stdout
    assert done.stdout.strip().endswith("--tissue tumour")


@pytest.mark.parametrize(
    ("file", "default"),
    [("pbmc3_tpm", "anchored"), ("racle_tpm", "quantiseq"), ("isc_bulk", None)],
)
def test_the_default_follows_the_data(shared, file, default):
    found = deconarena.list(input=shared / f"golden/inputs/{file}.tsv")
    assert found.attrs["default"] == default
    verdicts = found.set_index("name")
    assert verdicts.loc["timer", "suits"] == "no"
    assert "--reference" in verdicts.loc["music", "why"]


def test_options_without_an_input_are_refused():
    with pytest.raises(InputError, match="--for FILE"):
        deconarena.list(tissue="tumour")


def test_a_folder_of_wells_is_a_plate(shared):
    data = shared / "data/l1000"
    pairs = data / "maps/barcode_to_gene_map.txt"
    found = deconarena.list(input=data / "contest_dpk.cp001", map=pairs)
    assert (found.attrs["task"], found.attrs["default"]) == ("dpeak", "plate-bayes")
