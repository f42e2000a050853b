"""A CellPred user's folder of intensities, table of percentages and table of factors."""

import gzip
import shutil

import numpy as np
import pandas as pd
import pytest

import deconarena
from deconarena import InputError, Model, predict
from deconarena.formats.cel import read_cel
from deconarena.tasks.fractions.rules import FractionsRules

RULES = FractionsRules()
QUICK = "cellpred[probes=50,scale=linear,normalise=total]"
TUMOUR = np.array([10, 20, 30, 40, 50, 60, 70, 80, 15, 35, 55, 75])


def fit(method=QUICK, **options):
    return deconarena.fit(method, **options)


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def write_tables(folder, names):
    shares = {"filename": names, "Tumour": TUMOUR, "Stroma": 100 - TUMOUR}
    pd.DataFrame(shares).to_csv(folder / "percent.txt", sep="\t", index=False)
    batches = {"Batch": [1, 2] * 6 + [3], "FILENAME": [*names, "later.txt"]}
    pd.DataFrame(batches).to_csv(folder / "factors.txt", sep="\t", index=False)
    return {"mixtures": folder, "truth": folder / "percent.txt", "factors": folder / "factors.txt"}


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    profiles = 2 ** rng.normal(9, 0.5, (2, 80))
    names = [f"s{number:02}.txt" for number in range(12)]
    for name, tumour in zip(names, TUMOUR / 100, strict=True):
        values = [tumour, 1 - tumour] @ profiles * rng.normal(1, 0.02, 80)
        rows = [f"x\tp{probe}\t{values[probe]:.0f}\n" for probe in rng.permutation(80)]
        (tmp_path / name).write_text("Name\tid\tCH1.intensity\n" + "".join(rows))
    return write_tables(tmp_path, names)


@pytest.fixture
def arrays(shared, tmp_path):
    """Mixtures of two real scans, as text CEL files beside their CDF file."""
    one = shared / "data/cel/test3_v3/Test3-1-121502.CEL"
    pure = [read_cel(p).intensities for p in (one, shared / "data/cel/apt_v3_v4_pair/test.v4.CEL")]
    head = one.read_text().partition("  0\t  0\t")[0]
    names, rng = [f"a{number:02}.CEL" for number in range(12)], np.random.default_rng(0)
    for name, tumour in zip(names, TUMOUR / 100, strict=True):
        values = (tumour * pure[0] + (1 - tumour) * pure[1]) * rng.normal(1, 0.03, 126**2)
        rows = [f"{at % 126}\t{at // 126}\t{v:.1f}\t1\t9\n" for at, v in enumerate(values.tolist())]
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress((head + "".join(rows)).encode(), 1))
    shutil.copy(shared / "data/cel/cdf_xda/Test3.CDF", tmp_path)
    options = write_tables(tmp_path, names)
    return {"mixtures": tmp_path, "truth": options["truth"]}


def test_the_answer_is_in_the_unit_of_the_training_table(files):
    percent = predict(fit(**files), files["mixtures"], factors=files["factors"])
    assert (percent.index.name, list(percent)) == ("FileName", ["Tumour", "Stroma"])
    np.testing.assert_allclose(percent["Tumour"], TUMOUR, atol=1)
    table = pd.read_csv(files["truth"], sep="\t", index_col=0) / 100
    model = fit(**files | {"truth": table.reset_index()})
    fractions = predict(model, files["mixtures"], factors=files["factors"])
    np.testing.assert_allclose(100 * fractions, percent, atol=1e-9)


def test_fit_and_predict_write_their_tables_and_plots(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    rewrite(files["truth"], "Stroma", r"$\stroma$")
    fit("cellpred", out=out / "m.model", **files)
    curve = pd.read_csv(out / "m.probes.tsv", sep="\t")
    assert (sorted(set(curve["probes"])), curve["chosen"].sum()) == ([5, 10, 20, 50, 80], 1)
    assert (out / "m.probes.png").read_bytes().startswith(b"\x89PNG")
    options = {"factors": files["factors"], "out": out / "p.tsv", "plot": out / "p.svg"}
    values = predict(out / "m.model", files["mixtures"], **options)
    low, high = (pd.read_csv(out / f"p.q{q}.tsv", sep="\t", index_col=0) for q in (10, 90))
    assert ((values - 3 < low) & (low < values) & (values < high)).all(axis=None)
    assert r"$\stroma$" in (out / "p.svg").read_text()


def test_a_file_may_be_listed_with_its_folder_or_without_its_ending(files):
    expected = RULES.read_cohort(files).truth.values
    rewrite(files["truth"], "s03.txt", "C:\\arrays\\S03.TXT")
    rewrite(files["truth"], "s04.txt", "s04")
    pd.testing.assert_frame_equal(RULES.read_cohort(files).truth.values, expected)


def test_repeated_spots_are_averaged_and_negative_ones_are_zero(tmp_path):
    (tmp_path / "a.txt").write_text("ID\tch1 Intensity\np1\t100\np2\t-4\np1\t300\n\t7\n")
    bulk = RULES.read_input([tmp_path / "a.txt"], {})
    assert (bulk.frame().iloc[0].to_dict(), bulk.unit) == ({"p1": 200, "p2": 0}, "linear")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("s05.txt", "\tp7\t", "\tq7\t", r"s05\.txt: different probe ids.*p7, q7"),
        ("s05.txt", "CH1.intensity", "signal", r's05\.txt: has a column "ID" but no'),
        ("percent.txt", "s05.txt\t60\t40\n", "", r"percent\.txt: no row for s05\.txt"),
        ("factors.txt", "2\ts05.txt\n", "", r"factors\.txt: no row for s05\.txt"),
        ("factors.txt", "2\ts05.txt", "\ts05.txt", r"factors\.txt.*no level for s05\.txt"),
        ("percent.txt", "\t60\t40", "\t61\t40", r'percent\.txt, sample "s05\.txt".* 101, '),
        ("percent.txt", "Stroma", "Tumour", r"percent\.txt: .*repeated.*Tumour"),
        ("percent.txt", "Stroma", "tumour", r"percent\.txt: .*repeated.*Tumour"),
    ],
)
def test_a_fault_is_named_with_its_file(files, name, old, new, message):
    rewrite(files["mixtures"] / name, old, new)
    with pytest.raises(InputError, match=message):
        fit(**files)


def test_a_level_unseen_in_training_is_named(files):
    model = fit(**files)
    rewrite(files["factors"], "Batch", "BATCH")
    later = shutil.copy(files["mixtures"] / "s00.txt", files["mixtures"] / "later.txt")
    with pytest.raises(InputError, match=r'factors\.txt: factor "Batch".*"later\.txt": level "3"'):
        predict(model, later, factors=files["factors"])


def test_a_factor_confounded_with_a_component_is_named(files):
    table = pd.read_csv(files["truth"], sep="\t")
    table["Tumour"], table["Stroma"] = [20, 40] * 6, TUMOUR / 2
    with pytest.raises(InputError, match=r'factors\.txt: factor "Batch" .* component "Tumour"'):
        fit(**files | {"truth": table})


def test_cel_files_are_predicted_alone_by_a_saved_model_without_their_cdf(arrays, tmp_path_factory):
    folder, later = arrays["mixtures"], tmp_path_factory.mktemp("later")
    for name in ("a09.CEL.gz", "a10.CEL.gz"):
        shutil.move(folder / name, later)
    fit("cellpred", **arrays).save(later / ".model")
    model = Model.load(later / ".model")
    together = predict(model, later)
    np.testing.assert_allclose(together["Tumour"], [35, 55], atol=3)
    np.testing.assert_allclose(predict(model, later / "a10.CEL.gz"), together[1:], atol=1e-9)


def test_platforms_are_never_mixed(arrays, shared):
    other, folder = shared / "data/cel/u95av2_v3_gz/CL2001032020AA.cel", arrays["mixtures"]
    with pytest.raises(InputError, match=r"mixed platforms: CL2001032020AA\.cel is HG_U95Av2"):
        predict(fit(**arrays), other)
    with pytest.raises(
        InputError, match=r"mixed platforms: .*AA\.cel is HG_U95Av2.*a00.* is Test3"
    ):
        RULES.read_input([folder / "a00.CEL.gz", other], {})
    with pytest.raises(InputError, match=r"mixed platforms: .*Test3\.CDF is the layout"):
        RULES.read_input([other], {"cdf": folder / "Test3.CDF"})
    (folder / "Test3.CDF").unlink()
    with pytest.raises(InputError, match=r"Test3.*--cdf"):
        fit(**arrays)
    (folder / "b.txt").write_text("ID\tch1.Intensity\np\t1\n")
    with pytest.raises(InputError, match=r"mixed platforms: .*b\.txt is text"):
        fit(**arrays)


def test_one_scan_in_two_versions_is_one_sample(shared):
    v3, console = (RULES.read_input([shared / f"data/cel/test3_{v}"], {}) for v in ("v3", "calvin"))
    assert RULES.same_samples(v3, console.renamed(["x", "y"])) == [
        ("Test3-1-121502.CEL", "x"),
        ("Test3-2-121502.CEL", "y"),
    ]


def test_a_map_renames_the_probes_of_text_files(tmp_path):
    (tmp_path / "a.txt").write_text("ID\tch1.Intensity\n1_at\t100\n2_at\t300\n3_at\t70\n")
    table = pd.DataFrame({"probe": ["1_at", "2_at", "3_at"], "symbol": ["CD4", "CD4", "CD19"]})
    bulk = RULES.read_input([tmp_path], {"map": table})
    assert bulk.frame().loc["a.txt"].to_dict() == {"CD4": 200, "CD19": 70}


def test_a_level_saved_as_a_decimal_is_the_same_level(files):
    model, folder = fit(**files), files["mixtures"]
    before = predict(model, folder, factors=files["factors"])
    rewrite(files["factors"], "\n1\t", "\n1.0\t")
    pd.testing.assert_frame_equal(predict(model, folder, factors=files["factors"]), before)
