"""Any scikit-learn estimator as a method."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import deconarena
from deconarena import Cohort, InputError, Training, Truth, UnmetNeedError, build
from deconarena.tasks.dpeak.plate import Plate
from deconarena_methods.external import from_estimator


def test_a_regressor_learns_fractions_from_a_reference_alone(mixed):
    training, bulk, truth = mixed
    found = build("sklearn[estimator=Ridge]").fit(training).predict(bulk).values
    assert (found - truth).abs().max(axis=None) < 0.05


def test_labelled_mixtures_are_learned_under_any_gene_order(mixed):
    _, bulk, truth = mixed
    model = build("sklearn[estimator=KNeighborsRegressor,n_neighbors=1]")
    model.fit(Training([Cohort(bulk, Truth(truth))]))
    found = model.predict(bulk.take_genes(np.arange(60)[::-1])).values
    pd.testing.assert_frame_equal(found, truth)
    with pytest.raises(InputError, match="the estimator"):
        model.predict(replace(bulk, genes=pd.Index([f"X{number}" for number in range(60)])))


@pytest.mark.parametrize("name", ["GaussianNB", "RidgeClassifier", "Ridge"])
def test_responders_score_higher(mixed, name):
    bulk, responded = mixed[1], np.array([1.0, 0, 0, 1, 0])
    bulk = replace(bulk, values=bulk.values * (1 + 9 * np.outer(responded, np.arange(60) < 20)))
    cohort = Cohort(bulk, Truth(pd.DataFrame({"response": responded}, bulk.samples)))
    model = build(f"sklearn[estimator={name}]", task="response").fit(Training([cohort]))
    scores = model.predict(bulk).values["response"]
    assert scores[responded == 1].min() > scores[responded == 0].max()


def test_each_barcode_of_each_well_is_a_row():
    beads = np.arange(100, 12100, 100, np.int32)
    high, low = pd.Index(["a", "b"]), pd.Index(["c", "d"])
    plate = Plate(pd.Index(["x", "y"]), np.array([12, 13]), high, low, beads, np.arange(5) * 30)
    truth = plate.frame(beads[29::30], beads[::30]) * 1.0
    model = build("sklearn[estimator=KNeighborsRegressor,n_neighbors=1]", task="dpeak")
    found = model.fit(Training([Cohort(plate, Truth(truth))])).predict(plate).values
    pd.testing.assert_frame_equal(found, truth)


def test_a_pipeline_with_one_output_conforms():
    pipeline = make_pipeline(PCA(5, svd_solver="randomized"), SVR(epsilon=0.01))
    assert set(deconarena.check(from_estimator("mine", pipeline))["result"]) == {"passed"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("Rigde", 'Did you mean "Ridge"'),
        ("Ridge,alpah=1", 'Did you mean "alpha"'),
        ("LogisticRegression", "fractions needs a regressor"),
        ("os:abort", "only numbers, switches and plain words"),
    ],
)
def test_a_wrong_estimator_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        build(f"sklearn[estimator={settings}]")


def test_a_missing_library_is_an_unmet_need(declared):
    with pytest.raises(UnmetNeedError, match="needs the Python package absent_library"):
        declared('use = "sklearn"\nestimator = "absent_library:Regressor"')
