import itertools

import numpy as np
import pandas as pd
import pytest

from deconarena import Bulk, Cohort, Training, Truth, build
from deconarena.tasks.response.simulate import simulate_patients
from deconarena_methods.response.centroid import welch_p

COHORTS = ["GSE78220", "GSE91061", "PRJEB23709", "MGSP"]


@pytest.fixture(scope="module")
def golden(shared):
    def read(name, **options):
        return pd.read_csv(
            shared / f"golden/cancerclass/cancerclass_{name}.tsv", sep="\t", **options
        )

    labels, cohorts = read("labels", index_col=[0, 1])["nonresponder"], {}
    for name in COHORTS:
        table = read(f"input_{name}", index_col=0).T
        truth = (1.0 - labels[name][table.index]).to_frame("response")
        bulk = Bulk(table.to_numpy(), table.index, table.columns, "log2")
        cohorts[name] = Cohort(bulk, Truth(truth))
    return cohorts, read("scores"), read("predictors", index_col=[0, 1])


@pytest.mark.parametrize("top", [None, 20])
def test_scores_are_those_of_cancerclass_for_all_sixteen_pairs(golden, top):
    cohorts, scores, _ = golden
    scores = scores[(scores["ngenes"] == 20) == (top is not None)]
    for train, test in itertools.product(COHORTS, COHORTS):
        expected = scores[(scores["train"] == train) & (scores["test"] == test)]
        # R was given the genes that the two cohorts spell alike.
        bulk = cohorts[test].input
        bulk = bulk.take_genes(np.flatnonzero(bulk.genes.isin(cohorts[train].input.genes)))
        model = build(f"nearest-centroid[top={top}]").fit(Training([cohorts[train]]))
        found = model.predict(bulk).values["response"]
        assert len(expected) == len(found)
        np.testing.assert_allclose(-found[expected["sample"]], expected["z"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", COHORTS)
def test_welch_p_values_are_those_of_cancerclass(golden, name):
    cohort, expected = golden[0][name], golden[2].loc[name]["welch_p"]
    responded = cohort.truth.values["response"].to_numpy() == 1
    found = welch_p(cohort.input.frame()[expected.index].to_numpy(), responded)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_a_sample_without_any_of_the_genes_gets_no_call_and_a_flag():
    cohort = simulate_patients(10)
    model = build("nearest-centroid").fit(Training([cohort]))
    cohort.input.values[3] = 0
    prediction = model.predict(cohort.input)
    assert prediction.flags["response"].str.contains("No call").to_numpy().nonzero()[0] == [3]
    assert (prediction.values["response"] == 0).to_numpy().nonzero()[0] == [3]
