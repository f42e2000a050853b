import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from deconarena import Training, audit, build
from deconarena_datasets.response import melanoma

#: Xiong, Wang and You (2020), trained and tested on the same samples.
PUBLISHED = {"GSE78220": 0.98, "GSE91061": 0.96, "PRJEB23709": 0.86, "MGSP": 0.88}


@pytest.fixture(scope="module")
def cohorts(shared):
    return {name: getattr(melanoma, name.lower())() for name in PUBLISHED}


@pytest.fixture(scope="module")
def result(shared):
    return audit("nearest-centroid", shuffles=20, random_sets=200)


@pytest.mark.parametrize("name", PUBLISHED)
def test_expression_and_labels_are_those_that_r_was_given(shared, cohorts, name):
    folder = shared / "golden/cancerclass"
    expected = pd.read_csv(folder / f"cancerclass_input_{name}.tsv", sep="\t", index_col=0).T
    labels = pd.read_csv(folder / "cancerclass_labels.tsv", sep="\t", index_col=[0, 1]).loc[name]
    logs = cohorts[name].input.to("log2").frame()
    # R's counts per million also count the reads of Entrez ids that have no symbol.
    slack = 0.05 if name == "GSE91061" else 2e-6
    np.testing.assert_allclose(logs.loc[expected.index, expected.columns], expected, atol=slack)
    response = cohorts[name].truth.values["response"]
    assert response.to_dict() == (1 - labels["nonresponder"]).to_dict()


def test_the_published_aucs_are_training_scores_that_random_sets_approach(result):
    np.testing.assert_allclose(result.table["same_samples"], [*PUBLISHED.values()], atol=0.03)
    assert (result.table["random_same_samples"] > 0.75).all()


def test_across_cohorts_the_auc_falls_to_about_one_half(cohorts, result):
    across = result.matrix.to_numpy()[~np.eye(4, dtype=bool)]
    assert 0.45 < across.mean() < 0.62
    model = build("nearest-centroid").fit(Training([cohorts["GSE91061"]]))
    scores = model.predict(cohorts["MGSP"].input).values
    expected = roc_auc_score(cohorts["MGSP"].truth.values, scores)
    assert result.matrix.loc["GSE91061", "MGSP"] == pytest.approx(expected)


def test_the_audit_fails_the_signature_and_discounts_its_discovery_cohort(result):
    assert not result.passed
    assert result.table.loc["GSE78220", "verdict"] == "seen"
    assert "leak" not in result.table["verdict"].tolist()
