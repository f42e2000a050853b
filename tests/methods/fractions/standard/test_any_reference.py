"""What every reference method promises, on a user's own labels, species and gene ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from deconarena import InputError, Model, Reference, UnmetNeedError, build

GIVES = {
    "nnls": "cells",
    "dwls": "cells",
    "music": "cells",
    "weighted-ls": "cells",
    "dtangle": "mrna",
    "nu-svr[permutations=9]": "mrna",
    "bayesprism": "mrna",
}
ON_SIGNATURES = ["nnls", "dwls", "weighted-ls", "dtangle", "nu-svr"]


@pytest.mark.parametrize("name", GIVES)
def test_known_mixtures_are_recovered(brain, fitted, name):
    reference, bulk, truths = brain
    truth, found = truths[GIVES[name]], fitted(name, reference).predict(bulk).values
    # dtangle takes markers to be absent from other types, so it shrinks towards the middle.
    assert np.abs(found[truth.columns] - truth).max(axis=None) < (
        0.15 if name == "dtangle" else 0.04
    )
    np.testing.assert_allclose(found.sum(axis=1), 1)


@pytest.mark.parametrize("name", GIVES)
def test_one_sample_alone_gets_the_same_answer_unless_declared(brain, fitted, name):
    reference, bulk, _ = brain
    model = fitted(name, reference)
    alone = model.predict(bulk.take(np.array([3]))).values
    same = np.allclose(alone, model.predict(bulk).values.iloc[[3]], rtol=0, atol=1e-8)
    assert same == model.method.independent


@pytest.mark.parametrize("name", GIVES)
def test_a_saved_model_predicts_the_same(brain, fitted, tmp_path, name):
    reference, bulk, _ = brain
    model = fitted(name, reference)
    model.save(tmp_path / "model")
    again = Model.load(tmp_path / "model").predict(bulk).values
    np.testing.assert_allclose(again, model.predict(bulk).values, atol=1e-12)


@pytest.mark.parametrize("name", GIVES)
def test_an_empty_sample_is_flagged_and_costs_no_other(brain, fitted, name):
    reference, bulk, _ = brain
    model = fitted(name, reference)
    found = model.predict(replace(bulk, values=bulk.values * (np.arange(8) > 0)[:, None]))
    assert found.flags.iloc[0].str.contains("expresses none").all()
    assert not found.values.iloc[0].any()
    expected = model.predict(bulk.take(np.arange(1, 8))).values
    np.testing.assert_allclose(found.values.iloc[1:], expected, atol=1e-7)


@pytest.mark.parametrize("name", GIVES)
def test_foreign_genes_are_refused_with_both_lists(brain, fitted, name):
    reference, bulk, _ = brain
    foreign = replace(bulk, genes=bulk.genes.str.replace("MUS", "RNO"))
    model = fitted(name, reference, genes=foreign.genes, gene_kind="ensembl")
    with pytest.raises(InputError, match=r"too few shared genes: 0.*ENSRNOG.*ENSMUSG"):
        model.predict(foreign)


@pytest.mark.parametrize("name", ON_SIGNATURES)
def test_a_signature_file_takes_the_place_of_a_reference(brain, fitted, tmp_path, name):
    reference, bulk, truths = brain
    reference.profiles().T.pipe(lambda t: t / t.sum() * 1e6).to_csv(tmp_path / "brain.csv")
    found = fitted(f"{name}[signature={tmp_path}/brain.csv]").predict(bulk).values
    assert found.corrwith(truths["mrna"]).min() > 0.98
    with pytest.raises(UnmetNeedError, match="reference"):
        fitted(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,a,b\nX,1,2\nY,-1,3\n", 'gene "Y", column "a": expected linear expression'),
        ("gene,a,b\nX,1,\nY,1,3\n", 'gene "X", column "b".*found nothing'),
        ("gene,a,b\nX,1,0\nY,1,0\n", "b has only zeros"),
        ("type,X,Y,Z\na,1,2,3\nb,3,2,1\n", "genes in rows"),
    ],
)
def test_a_bad_signature_is_refused_with_the_place(fitted, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        fitted(f"nnls[signature={tmp_path}/bad.csv]")


def test_a_misspelt_signature_gets_a_suggestion(fitted):
    with pytest.raises(InputError, match='Did you mean "til10"'):
        fitted("nnls[signature=til1O]")


def test_one_profile_for_each_type_is_reference_enough(brain, fitted):
    reference, bulk, truths = brain
    means = reference.profiles()
    sorted_cells = Reference(
        csr_array(means), means.columns, means.index.to_numpy(), None, None, "ensembl"
    )
    found = fitted("dwls", sorted_cells).predict(bulk).values
    assert np.abs(found - truths["cells"]).max(axis=None) < 0.03


def test_built_signatures_hold_the_planted_markers(brain, fitted):
    genes = fitted("nnls", brain[0]).instance.signature.profiles.index
    planted = genes.isin(brain[0].genes[:180])
    assert planted.sum() >= 150
    assert planted.mean() > 0.9


def test_music_is_skipped_with_one_donor(brain, fitted):
    with pytest.raises(UnmetNeedError, match="donors"):
        fitted("music", replace(brain[0], donors=None))


def test_music_names_a_type_seen_in_one_donor(brain, fitted, caplog):
    reference, bulk, _ = brain
    lopsided = reference.take(
        np.flatnonzero((reference.labels != "neuron") | (reference.donors == "0"))
    )
    with pytest.raises(UnmetNeedError, match=r"has neuron in only one.*--cell-types"):
        fitted("music", lopsided)
    others = reference.cell_types[:2]
    assert list(fitted("music", lopsided, targets=others).predict(bulk).values) == others
    assert "leaves out neuron" in caplog.text


def test_music_takes_studies_for_donors(brain, fitted):
    reference, bulk, _ = brain
    studies = [
        replace(reference.take(np.flatnonzero(reference.donors == name)), donors=None, study=name)
        for name in "012"
    ]
    found = fitted("music", *studies).predict(bulk).values
    pd.testing.assert_frame_equal(found, fitted("music", reference).predict(bulk).values)


def test_bayesprism_pools_states_into_the_types_asked_for(brain, fitted):
    reference, bulk, truths = brain
    lineage = {"glia": reference.cell_types[:2]}
    model = fitted("bayesprism", reference, targets=["glia", "neuron"], lineage=lineage)
    found = model.predict(bulk).values
    np.testing.assert_allclose(found["glia"], 1 - truths["mrna"]["neuron"], atol=0.03)


def test_bayesprism_gives_each_tumour_its_own_profile(brain, fitted):
    reference, bulk, truths = brain
    found = fitted("bayesprism[tumour=astrocyte]", reference).predict(bulk).values
    assert np.abs(found - truths["mrna"]).max(axis=None) < 0.04
    assert not np.allclose(found, fitted("bayesprism", reference).predict(bulk).values, atol=1e-5)


def test_weighted_ls_gives_unknown_cells_to_other(brain, fitted):
    reference, bulk, _ = brain
    known = reference.take(np.flatnonzero(reference.labels != "astrocyte"))
    other = fitted("weighted-ls", known).predict(bulk).values["Other"]
    assert other.corr(brain[2]["cells"]["astrocyte"]) > 0.9


def test_p_values_tell_mixtures_from_noise(brain, fitted):
    reference, bulk, _ = brain
    shuffled = np.random.default_rng(0).permuted(bulk.values[4:], axis=1)
    both = replace(bulk, values=np.vstack([bulk.values[:4], shuffled]))
    p = fitted("nu-svr[permutations=49]", reference).predict(both).tables["fit"]["p_value"]
    assert (p.iloc[:4] == 1 / 50).all()
    assert p.iloc[4:].mean() > 0.1


@pytest.mark.parametrize(
    ("name", "studies"),
    [
        ("nu-svr", []),
        ("nu-svr[signature=abis]", ["monaco"]),
        ("dwls[signature=til10]", ["hoek", "linsley"]),
        ("quantiseq", ["hoek", "linsley"]),
        ("abis", ["monaco"]),
    ],
)
def test_a_signature_names_the_studies_it_came_from(name, studies):
    assert build(name).studies == studies


def test_bayesprism_cleanup_ignores_ribosomal_and_mitochondrial_genes(brain, fitted):
    reference = brain[0]
    genes = pd.Index(["Rpl13a", "mt-Co1", "Malat1", "Rps6ka1", *(f"Gene{n}" for n in range(596))])
    named = replace(reference, genes=genes, gene_kind="symbol")
    kept = fitted("bayesprism[cleanup=true]", named).instance.sums.index
    assert genes.difference(kept).tolist() == ["Malat1", "Rpl13a", "mt-Co1"]


@pytest.mark.parametrize("name", ["music", "bayesprism", "dwls"])
def test_profiles_from_another_platform_are_not_mixed_with_cells(brain, fitted, name):
    reference, bulk, _ = brain
    other = replace(reference.take(np.arange(5)), platform="rna-seq")
    found = fitted(name, reference, other).predict(bulk).values
    np.testing.assert_allclose(found, fitted(name, reference).predict(bulk).values)
