"""`anchored` on made-up cells, where the true answer is known exactly."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize

import deconarena
from deconarena import Bulk, Cohort, InputError, Reference, Training, Truth, UnmetNeedError, build
from deconarena_methods.fractions.anchored.intervals import shares_of
from deconarena_methods.fractions.anchored.solver import solve

TYPES = ["acinar", "beta", "ductal", "stellate"]
GENES = pd.Index([f"g{number}" for number in range(600)])
CONTENT = np.array([3.0, 1.0, 1.0, 0.5])
USUAL = np.array([0.4, 0.1, 0.3, 0.2])
CLOSED = {"renormalise": True}


def per_cell():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 1, len(GENES)) + rng.normal(0, 0.2, (len(TYPES), len(GENES)))
    for number in range(len(TYPES)):
        logs[number, 40 * number : 40 * (number + 1)] += 4
    return 1e5 * CONTENT[:, None] * np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)


def reference(types=4, platform="umi"):
    counts = sparse.csr_array(per_cell()[:types])
    return Reference(counts, GENES, np.array(TYPES[:types]), gene_kind="probe", platform=platform)


def cohort(seed, samples=30, *, mean=USUAL, gain=0.6):
    """A study with its own gain for each gene."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(30 * np.array(mean) + 1e-3, samples)
    logs = rng.normal(0, gain, len(GENES)) + rng.normal(0, 0.2, (samples, len(GENES)))
    ids = pd.Index([f"s{seed}-{number}" for number in range(samples)])
    bulk = Bulk(shares @ per_cell() * np.exp(logs), ids, GENES, "linear", "probe")
    return Cohort(bulk, Truth(pd.DataFrame(shares, ids, TYPES)), study=f"study{seed}")


def rmse(model, test):
    error = model.predict(test.input).values[TYPES] - test.truth.values
    return np.sqrt((error**2).mean(axis=None))


@pytest.fixture(scope="module")
def bare():
    return build("anchored").fit(Training([], [reference()], context=CLOSED))


@pytest.fixture(scope="module")
def taught():
    """Its reference has lost the mRNA per cell, which only the cohorts can teach."""
    cohorts = [cohort(seed) for seed in range(6)]
    return build("anchored").fit(Training(cohorts, [reference(platform="rna-seq")], context=CLOSED))


def test_it_keeps_the_promises_of_every_method():
    deconarena.assert_conforms("anchored")


def test_a_reference_alone_gives_shares_of_cells_despite_gains(bare):
    assert rmse(bare, cohort(10)) < 0.03


def test_differences_between_samples_survive_any_gains(bare):
    test = cohort(10, gain=1.2)
    assert bare.predict(test.input).values.corrwith(test.truth.values).min() > 0.97


def test_each_samples_depth_makes_no_difference(taught):
    bulk = cohort(10).input
    deeper = replace(bulk, values=bulk.values * np.geomspace(0.01, 100, 30)[:, None])
    assert np.allclose(taught.predict(deeper).values, taught.predict(bulk).values, atol=1e-6)


def test_shares_of_mrna_are_given_on_request():
    test = cohort(10, gain=0.1)
    model = build("anchored[mrna=true]").fit(Training([], [reference()], context=CLOSED))
    mrna = test.truth.values * CONTENT
    assert np.allclose(
        model.predict(test.input).values, mrna.div(mrna.sum(axis=1), axis=0), atol=0.04
    )


def test_cohorts_teach_the_mrna_per_cell(taught):
    content = taught.instance.tables()["types"]["mrna_per_cell"]
    assert np.allclose(content / content["beta"], CONTENT, rtol=0.2)
    assert rmse(taught, cohort(10)) < 0.03


def test_settings_are_chosen_on_left_out_studies_unless_given(taught):
    trials = taught.instance.tables()["settings"]
    assert np.allclose(trials.groupby("setting")["votes"].sum(), 1)
    training = Training([cohort(seed, 8) for seed in range(3)], [reference()], context=CLOSED)
    given = build("anchored[markers=7]").fit(training).instance
    assert given.settings.markers == 7
    assert set(given.tables()["settings"].index) == {"correlation"}


def test_intervals_cover_unseen_studies_as_they_claim(taught):
    inside = []
    for test in map(cohort, range(20, 40)):
        low, high = taught.predict(test.input).quantiles.values()
        inside.append((low <= test.truth.values) & (test.truth.values <= high))
    assert 0.7 <= np.mean(inside) <= 0.9


@pytest.mark.parametrize("samples", [1, 30])
def test_the_usual_composition_gives_way_to_evidence(taught, samples):
    assert rmse(taught, cohort(10, samples, mean=[0.1, 0.7, 0.1, 0.1])) < 0.05
    pure = cohort(11, samples, mean=[0, 1, 0, 0])
    assert taught.predict(pure.input).values["beta"].min() > 0.9


def test_a_sample_from_a_training_cohorts_pipeline_has_its_gains_known():
    whole = cohort(10, 40, gain=1.0)
    training = Training([whole.take(np.arange(30))], [reference()], context=CLOSED)
    model = build("anchored").fit(training)
    assert max(rmse(model, whole.take(np.array([row]))) for row in range(30, 40)) < 0.03


def test_cells_that_the_reference_lacks_are_reported_as_other():
    model = build("anchored").fit(Training([], [reference(3)]))
    lacking = model.predict(cohort(10, mean=[0.1, 0.05, 0.05, 0.8], gain=0.2).input).values
    complete = model.predict(cohort(10, mean=[0.4, 0.3, 0.3, 0], gain=0.2).input).values
    assert lacking["Other"].mean() > 0.3 > 0.03 > complete["Other"].mean()


@pytest.mark.parametrize("training", [Training(context={"study": "x"}), Training([cohort(0)])])
def test_the_built_in_model_never_stands_in_for_training(training):
    with pytest.raises(UnmetNeedError, match="needs a reference"):
        build("anchored").fit(training)


def test_unusable_training_is_refused():
    with pytest.raises(InputError, match="two or more cell types"):
        build("anchored").fit(Training([], [reference(1)]))
    with pytest.raises(InputError, match="above 0"):
        build("anchored[markers=0]").fit(Training([], [reference()]))


def test_the_solver_finds_the_optimum_that_a_general_optimiser_does():
    rng = np.random.default_rng(1)
    profiles, floor = rng.lognormal(2, 1.5, (3, 40)), np.ones(40)
    variance, factors = rng.uniform(0.02, 0.2, 40), rng.normal(0, 0.2, (2, 40))
    logs = np.log([0.2, 0.5, 0.3] @ profiles + floor) + rng.normal(0, 0.2, 40)
    precision, spread = np.linalg.inv(np.diag(variance) + factors.T @ factors), np.full(3, 0.1)

    def loss(x):
        residual = logs - np.log(np.exp(x) @ profiles + floor)
        return residual @ precision @ residual + ((x - x.mean()) ** 2 / spread).sum()

    start = np.zeros((1, 3))
    found = solve(
        logs[None], profiles, floor, variance, factors, start=start, centre=start[0], spread=spread
    )
    assert np.allclose(found.log_amounts[0], minimize(loss, start[0]).x, atol=0.01)


@given(st.lists(st.floats(1e-9, 1), min_size=2, max_size=8), st.floats(0, 10))
def test_an_interval_holds_its_estimate_and_only_fractions(amounts, variance):
    same = np.eye(len(amounts))
    shares = shares_of(np.array([amounts]), variance * same[None], same, same.sum(axis=0))
    edges = [0 * shares.values, shares.quantile(0.1, 1), shares.values, shares.quantile(0.9, 1)]
    assert np.diff([*edges, 1 + edges[0]], axis=0).min() >= -1e-12


def test_the_order_of_the_references_does_not_matter():
    more = pd.Index([*GENES, "rRNA"])
    counts = sparse.csr_array(np.column_stack([per_cell() ** 0.9, [1e6, 1e4, 1e5, 1e3]]))
    sorts = Reference(counts, more, np.array(TYPES), gene_kind="probe", platform="rna-seq")
    bulk = cohort(0).input
    bulk = replace(bulk, values=np.column_stack([bulk.values, np.full(30, 9.0)]), genes=more)
    first, second = (
        build("anchored").fit(Training([], references, context=CLOSED)).predict(bulk).values
        for references in ([reference(), sorts], [sorts, reference()])
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-6)
