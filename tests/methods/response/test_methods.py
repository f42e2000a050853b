from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from deconarena import Bulk, Cohort, InputError, Method, Model, Training, Truth, build
from deconarena.contract.registry import Registry
from deconarena.tasks.response.signatures import built_in
from deconarena.tasks.response.simulate import simulate_patients

TRAIN, TEST = (simulate_patients(50, effect=0.8, genes=400, seed=seed) for seed in (1, 2))
IFNG = list(built_in()["IFNG.Sig"].genes)
METHODS = [
    "nearest-centroid",
    "signature-mean",
    "signature-mean[direction=learn]",
    "logistic",
    "logistic[signature=ImmuneCells.Sig,l1_ratio=1,c=1]",
]


def scores(model, bulk=TEST.input):
    return model.predict(bulk).values["response"]


def fitted(name, cohort=TRAIN):
    return build(name).fit(Training([cohort]))


@pytest.mark.parametrize("name", METHODS)
def test_a_planted_signal_is_found_in_another_cohort_whatever_the_order_of_genes(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    backwards = TEST.input.take_genes(np.arange(400)[::-1])
    found = scores(Model.load(tmp_path / "model"), backwards)
    np.testing.assert_allclose(found, scores(fitted(name)), atol=1e-12)
    assert roc_auc_score(TEST.truth.values["response"], found) > 0.85


def test_the_mean_is_that_of_log2_tpm_plus_one_and_needs_no_training():
    expected = np.log2(TEST.input.frame()[IFNG] + 1).mean(axis=1)
    np.testing.assert_allclose(scores(build("signature-mean").fit(Training())), expected)
    np.testing.assert_allclose(scores(fitted("signature-mean[direction=down]")), -expected)


def test_logistic_gives_the_log_odds_of_scikit_learn_on_standardised_genes():
    train, test = (np.log2(cohort.input.frame()[IFNG] + 1) for cohort in (TRAIN, TEST))
    plain = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    expected = plain.fit(train, TRAIN.truth.values["response"]).decision_function(test)
    np.testing.assert_allclose(scores(fitted("logistic[signature=IFNG]")), expected, atol=1e-3)


@pytest.mark.parametrize("name", ["nearest-centroid", "signature-mean[direction=learn]"])
def test_many_sets_at_once_score_as_each_does_alone(name):
    values = TRAIN.input.values.copy()
    values[:, 3] = 0
    cohort = replace(TRAIN, input=replace(TRAIN.input, values=values))
    sets = np.array([[1, 3, 5, 7, 9, 300], [40, 30, 20, 10, 0, 399]])
    model = fitted(name, cohort)
    train, _ = model.task.logic.present_training(model.method, Training([cohort]))
    together = model.instance.predict_sets(train, TEST.input.to("log2"), sets)
    for positions, found in zip(sets, together, strict=True):
        settings = model.settings | {"signature": list(TRAIN.input.genes[positions])}
        alone = Model(model.method, model.task, settings, 0).fit(Training([cohort]))
        np.testing.assert_allclose(found, scores(alone), atol=1e-10)


def test_renamed_symbols_are_found_and_missing_genes_are_reported(shared, caplog):
    model = fitted("nearest-centroid")
    genes = TEST.input.genes.to_series().replace({"SEPP1": "SELENOP", "KIAA0101": "PCLAF"})
    renamed = replace(TEST.input, genes=pd.Index(genes))
    np.testing.assert_array_equal(scores(model, renamed), scores(model))
    fewer = model.predict(renamed.take_genes(np.flatnonzero(renamed.genes != "TREM2")))
    assert set(fewer.tables["missing"]["genes"]) == {"TREM2"}
    assert "lacks 1 of the 108 genes of ImmuneCells.Sig: TREM2" in caplog.text


def test_a_signature_that_is_mostly_missing_is_refused(shared):
    with pytest.raises(InputError, match="too few shared genes: 40, and at least 54"):
        fitted("nearest-centroid").predict(TEST.input.take_genes(np.arange(40)))


def test_a_model_names_the_studies_of_its_signature_and_outlives_its_file(tmp_path):
    (tmp_path / "genes.txt").write_text("\n".join(IFNG))
    model = fitted(f"nearest-centroid[signature={tmp_path}/genes.txt,study=mine]")
    model.save(tmp_path / "model")
    (tmp_path / "genes.txt").unlink()
    assert Model.load(tmp_path / "model").studies == ["mine"]
    assert fitted("nearest-centroid").studies == ["GSE78220"]
    assert fitted("nearest-centroid[signature=IFNG]").studies == []


def test_a_classifier_on_cell_fractions_finds_the_type_that_matters_and_names_its_source():
    class Shares:
        def fit(self, train):
            assert not train.mixtures

        def predict(self, bulk):
            return bulk.frame().div(bulk.frame().sum(axis=1), axis=0)

    def cohort(seed):
        responded, ids = np.arange(40) % 2, pd.Index([f"p{n}" for n in range(40)])
        values = np.random.default_rng(seed).gamma(10, size=(40, 3))
        values[:, 1] *= 1 + 2 * responded
        truth = Truth(pd.DataFrame({"response": responded.astype(float)}, ids))
        return Cohort(Bulk(values, ids, pd.Index(["B", "CD8 T", "NK"]), "tpm"), truth)

    with Registry([Method("shares", "fractions", Shares, studies=["monaco"])]).active():
        model = fitted("fractions-logistic[method=shares]", cohort(0))
    assert model.instance.tables()["weights"]["weight"].idxmax() == "CD8 T"
    assert roc_auc_score(np.arange(40) % 2, scores(model, cohort(1).input)) > 0.9
    assert model.studies == ["monaco"]
