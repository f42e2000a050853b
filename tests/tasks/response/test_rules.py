import numpy as np
import pandas as pd
import pytest

from deconarena import Method, Training, UnmetNeedError, build
from deconarena.contract.registry import Registry
from deconarena.errors import InvalidPredictionError
from deconarena.tasks.response.simulate import simulate_patients

COHORT = simulate_patients(6)


def predicted(answer, cohorts=()):
    class Fixed:
        def fit(self, train):
            self.train = train

        def predict(self, bulk):
            return answer

    with Registry([Method("fixed", "response", Fixed)]).active():
        model = build("fixed").fit(Training(cohorts))
    return model.predict(COHORT.input).values, model.instance.train


SCORES = pd.Series(np.arange(6.0), COHORT.input.samples)


@pytest.mark.parametrize("answer", [SCORES[::-1], SCORES.to_numpy(), SCORES.to_frame("mine")])
def test_a_score_for_each_sample_may_come_in_any_usual_form(answer):
    pd.testing.assert_frame_equal(predicted(answer)[0], SCORES.to_frame("response"))


@pytest.mark.parametrize(
    "answer", [np.zeros(5), np.zeros((6, 2)), pd.DataFrame({"a": SCORES, "b": SCORES}), None]
)
def test_anything_else_is_invalid(answer):
    with pytest.raises(InvalidPredictionError, match="expected one"):
        predicted(answer)


def test_training_cohorts_are_joined_by_gene_name():
    other = type(COHORT)(COHORT.input.take_genes(np.array([5, 2, 9])), COHORT.truth)
    train = predicted(SCORES, [COHORT, other])[1]
    assert train.bulk.values.shape == (12, 3)
    np.testing.assert_array_equal(train.bulk.values[:6], train.bulk.values[6:])
    assert train.responded.tolist() == 2 * (COHORT.truth.values["response"] == 1).tolist()


def test_a_method_that_learns_says_how_to_give_it_patients():
    with pytest.raises(UnmetNeedError, match="--mixtures BULK --truth TABLE"):
        build("nearest-centroid").fit(Training())
    responders = COHORT.take(np.flatnonzero(COHORT.truth.values["response"]))
    with pytest.raises(UnmetNeedError, match="two non-responders"):
        build("nearest-centroid").fit(Training([responders]))
