"""The methods that bring their own human signatures, on real samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.svm import NuSVR

from deconarena import InputError, Model, UnmetNeedError, assert_conforms
from deconarena_methods.fractions.standard import timer, vocabulary


@pytest.fixture(scope="module")
def pbmc(golden, bulk_of):
    return bulk_of(golden("inputs/pbmc3_tpm"))


@pytest.fixture(scope="module")
def stand_in(shared):
    return shared / "golden/timer/STANDIN_reference.tsv"


def signature(shared, path):
    return pd.read_csv(shared / "data/signatures" / path, sep="\t", index_col=0)


@pytest.mark.parametrize(
    "name",
    [
        "quantiseq[arrays=false]",
        "quantiseq[arrays=true]",
        "abis",
        "abis[arrays=true]",
        "mcp-counter",
        "timer",
    ],
)
def test_one_sample_alone_gets_the_same_answer_unless_declared(
    pbmc, stand_in, fitted, tmp_path, name
):
    fitted(name.replace("timer", f"timer[reference={stand_in},cancer=skcm]")).save(tmp_path / "m")
    model = Model.load(tmp_path / "m")
    alone = model.predict(pbmc.take(np.array([1]))).values
    same = np.allclose(alone, model.predict(pbmc).values.iloc[[1]], rtol=0, atol=1e-8)
    assert same == model.method.independent


def test_missing_markers_are_counted_for_each_type_and_listed(golden, bulk_of, fitted, caplog):
    table = golden("inputs/til10mix24_tpm")
    found = fitted("nnls[signature=til10]").predict(
        bulk_of(table.drop(["CD8A", "CD8B"], errors="ignore"))
    )
    coverage = found.tables["coverage"].iloc[0]
    assert set(coverage["missing genes"].split()) == {"CD8A", "CD8B"} & set(table.index)
    assert 0 < coverage["CD8 T"] < 1
    assert coverage["B"] == 1
    assert "CD8B" in caplog.text


def test_a_type_without_any_marker_is_flagged_or_left_out(shared, golden, bulk_of, fitted):
    til10 = signature(shared, "quantiseq/TIL10_signature.txt")
    table = golden("inputs/pbmc3_tpm")
    gone = [*til10.index[til10.idxmax(axis=1) == "T.cells.CD8"], "CD8B"]
    bulk = bulk_of(table.drop(gone, errors="ignore"))
    flags = fitted("quantiseq").predict(bulk).flags
    assert flags["CD8 T"].str.contains("none of this type's marker").all()
    assert (flags["B"] == "").all()
    assert "CD8 T" not in fitted("mcp-counter").predict(bulk).values


@pytest.mark.parametrize(
    ("name", "path", "names"),
    [
        ("til10", "quantiseq/TIL10_signature.txt", vocabulary.TIL10),
        ("abis", "abis/sigmatrixRNAseq.txt", vocabulary.ABIS),
    ],
)
def test_nu_svr_agrees_with_scikit_learn(shared, bulk_of, fitted, name, path, names):
    table = pd.read_csv(shared / "data/monaco/TPMPBMC.txt", sep="\t", index_col=0)
    table = table.iloc[:, : 4 if name == "til10" else 1]
    matrix = signature(shared, path)
    genes = matrix.index.intersection(table.index)
    x = zscore(matrix.loc[genes].to_numpy(), axis=None, ddof=1)
    model = fitted(f"nu-svr[signature={name},permutations=0]")
    found = model.predict(bulk_of(table.loc[genes])).values
    for sample in table:
        y = zscore(table.loc[genes, sample].to_numpy(), ddof=1)
        weights = [NuSVR(kernel="linear", nu=nu).fit(x, y).coef_[0] for nu in (0.25, 0.5, 0.75)]
        best = min(
            (w.clip(0) / w.clip(0).sum() for w in weights), key=lambda f: np.linalg.norm(x @ f - y)
        )
        expected = pd.Series(best, matrix.rename(columns=names).columns).groupby(level=0).sum()
        np.testing.assert_allclose(found.loc[sample, expected.index], expected, atol=5e-3)


def test_abis_recovers_a_mixture_despite_outliers(shared, bulk_of, fitted):
    matrix = signature(shared, "abis/sigmatrixRNAseq.txt")
    mixture = matrix[["NK", "B Naive", "Monocytes C"]] @ [0.2, 0.1, 0.4]
    mixture.iloc[::40] += 5000
    found = fitted("abis").predict(bulk_of(mixture.to_frame("s"))).values.iloc[0]
    np.testing.assert_allclose(
        found[["NK", "Naive B", "Classical monocyte"]], [0.2, 0.1, 0.4], atol=1e-3
    )
    assert found.sum() == pytest.approx(0.7, abs=5e-3)


def test_lm22_names_pool_into_the_types_asked_for(golden, bulk_of, fitted, tmp_path):
    columns = ["NK cells resting", "NK cells activated", "Monocytes"]
    made_up = pd.DataFrame(np.eye(3), ["A", "B", "C"], columns)
    made_up.to_csv(tmp_path / "own.csv")
    model = fitted(f"nnls[signature={tmp_path}/own.csv]", targets=["NK", "Monocyte"])
    found = model.predict(bulk_of(pd.DataFrame({"s": [1, 2, 7]}, made_up.index))).values
    np.testing.assert_allclose(found, [[0.3, 0.7]])


def test_mcp_counter_takes_a_users_markers(bulk_of, fitted, tmp_path):
    (tmp_path / "own.csv").write_text("gene,population\nGfap,glia\nAqp4,glia\nSnap25,neuron\n")
    bulk = bulk_of(pd.DataFrame({"s": [1, 7, 15]}, ["Gfap", "Aqp4", "Snap25"]))
    found = fitted(f"mcp-counter[markers={tmp_path}/own.csv]").predict(bulk).values
    assert found.loc["s"].to_dict() == {"glia": 2, "neuron": 4}


@pytest.mark.parametrize("name", ["quantiseq", "abis", "mcp-counter"])
def test_human_signatures_refuse_mouse_genes(pbmc, fitted, name):
    mouse = pbmc.genes.str.replace("^(ZNF|LINC|C.+orf)", "Zfp", regex=True).str.replace("HLA", "H2")
    with pytest.raises(InputError, match="species"):
        fitted(name).predict(replace(pbmc, genes=mouse.str.capitalize()))


def test_timer_is_skipped_without_its_reference_a_cancer_or_a_tumour(pbmc, stand_in, fitted):
    with pytest.raises(UnmetNeedError, match=r"immune\.expression\.curated\.RData"):
        fitted("timer", tissue="tumour")
    with pytest.raises(UnmetNeedError, match="made for tumour"):
        fitted(f"timer[reference={stand_in},cancer=skcm]", tissue="pbmc")
    with pytest.raises(UnmetNeedError, match="TCGA code"):
        fitted(f"timer[reference={stand_in}]").predict(pbmc)


def test_timer_never_passes_a_stand_in_off_as_its_reference(pbmc, stand_in, fitted, tmp_path):
    flags = fitted(f"timer[reference={stand_in},cancer=skcm]").predict(pbmc).flags
    assert flags.stack().str.contains("not a TIMER estimate").all()
    (tmp_path / "hello").write_text("hello\n")
    assert timer._blob_id(tmp_path / "hello") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_timer_corrects_each_cancer_apart(pbmc, stand_in, fitted):
    factors = pd.DataFrame({"cancer": ["SKCM", "brca", "skcm"]}, pbmc.samples)
    found = fitted(f"timer[reference={stand_in}]").predict(replace(pbmc, factors=factors)).values
    apart = fitted(f"timer[reference={stand_in},cancer=skcm]").predict(pbmc.take(np.array([0, 2])))
    np.testing.assert_allclose(found.iloc[[0, 2]], apart.values, atol=1e-9)


def test_abis_on_arrays_ignores_scale_and_does_without_some_genes(shared, bulk_of, fitted):
    matrix = signature(shared, "abis/sigmatrixMicro.txt").iloc[::2]
    mixture = matrix[["T Naive", "T Memory", "NK", "Monocytes", "B Naive"]] @ [
        0.3,
        0.3,
        0.1,
        0.2,
        0.1,
    ]
    table = pd.DataFrame({"plain": np.log2(mixture), "stretched": 1.3 * np.log2(mixture) + 2})
    found = fitted("abis").predict(bulk_of(table, "log2", platform="array")).values
    np.testing.assert_allclose(found.iloc[0], found.iloc[1], atol=1e-9)
    assert found.iloc[0].idxmax() == "T"


def test_published_signatures_are_checked_on_human_samples(shared):
    stand_in = shared / "golden/timer/STANDIN_reference.tsv"
    for name in ("quantiseq", "abis", "mcp-counter", f"timer[reference={stand_in},cancer=skcm]"):
        assert_conforms(name)
