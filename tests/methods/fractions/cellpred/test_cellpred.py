from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize

from deconarena import Bulk, Cohort, InputError, Model, Training, Truth, build
from deconarena_datasets.simulated.demo import synthetic_reference
from deconarena_methods.fractions.cellpred.design import inner_folds, make_design
from deconarena_methods.fractions.cellpred.regression import nearest_valid

PLAIN = "scale=linear,normalise=none,weighted=false,bounded=false"
NAMES = ["tumour", "stroma", "gland"]
GENES = 300


def cohort(samples=40, *, seed=0, noise=0.05, shares=None, batch=None, named=3):
    """Mixtures of three profiles that are the same for every seed."""
    fixed, rng = np.random.default_rng(99), np.random.default_rng(seed)
    profiles = 2 ** (fixed.normal(8, 1, GENES) + fixed.normal(0, 0.7, (3, GENES)))
    shares = rng.dirichlet([2, 2, 2], samples) if shares is None else np.array(shares)
    values = shares @ profiles * (1 + rng.normal(0, noise, (len(shares), GENES)))
    ids = pd.Index([f"s{seed}-{number}" for number in range(len(shares))])
    factors = None if batch is None else pd.DataFrame({"batch": batch}, ids)
    if batch is not None:
        values += (np.array(batch) == "b")[:, None] * profiles[0] / 2
    genes = [f"p{number}" for number in range(GENES)]
    bulk = Bulk(values, ids, genes, "linear", "probe", "array", factors)
    return Cohort(bulk, Truth(pd.DataFrame(shares, ids, NAMES).iloc[:, :named]))


def fitted(train, settings=""):
    return build(f"cellpred[{settings}]" if settings else "cellpred").fit(Training([train]))


def error(model, test):
    return (model.predict(test.input).values - test.truth.values).abs().to_numpy().mean()


@pytest.fixture(scope="module")
def model():
    return fitted(cohort())


@pytest.mark.parametrize("named", [2, 3])
def test_coefficients_and_estimates_are_those_of_least_squares(named):
    train, test = (cohort(seed=seed, batch=["a", "b"] * 20, named=named) for seed in (0, 1))
    model = fitted(train, f"probes=30,{PLAIN}")
    table = model.instance.tables()["coefficients"]
    assert list(table) == ["intercept", "tumour", "stroma", "batch=b"]
    in_b = np.tile([0.0, 1.0], 20)
    terms = np.column_stack([np.ones(40), 100 * train.truth.values[NAMES[:2]], in_b])
    b = np.linalg.lstsq(terms, train.input.frame()[table.index])[0]
    np.testing.assert_allclose(table.T, b, rtol=1e-8, atol=1e-8)
    left = test.input.frame()[table.index] - b[0] - np.outer(in_b, b[3])
    expected = np.linalg.lstsq(b[1:3].T, left.T)[0].T
    np.testing.assert_allclose(100 * model.predict(test.input).values[NAMES[:2]], expected)


def test_probes_are_ranked_by_correlation_or_by_f():
    train = cohort(noise=0.2)
    values, shares = train.input.frame(), train.truth.values

    def chosen(settings):
        model = fitted(train, f"probes=6,{PLAIN},{settings}")
        return list(model.instance.tables()["coefficients"].index)

    r = pd.DataFrame({name: values.corrwith(shares[name]).abs() for name in NAMES})
    assert chosen("balance=false") == list(r.max(axis=1).nlargest(6).index)
    assert chosen("balance=true")[:3] == list(r.idxmax())
    residual = np.linalg.lstsq(shares, values)[1]
    f = (values.var() * 39 - residual) / 2 / (residual / 37)
    assert chosen("balance=false,rank=f") == list(f.nlargest(6).index)
    assert list(r.loc[chosen("rank=f")[:3]].idxmax(axis=1)) == NAMES


@pytest.mark.parametrize("named", [2, 3])
def test_noise_free_mixtures_are_recovered(named):
    model = fitted(cohort(noise=0, named=named))
    assert error(model, cohort(seed=1, noise=0, named=named)) < 1e-6


def test_rows_that_only_nearly_add_to_100_give_exact_totals():
    train = cohort()
    rounded = Cohort(train.input, Truth(train.truth.values.round(2)))
    assert np.ptp(rounded.truth.values.sum(axis=1)) > 0.015
    model, test = fitted(rounded, f"probes=50,{PLAIN}"), cohort(seed=1)
    np.testing.assert_allclose(model.predict(test.input).values.sum(axis=1), 1)
    assert error(model, test) < 1.1 * error(fitted(train, f"probes=50,{PLAIN}"), test)


def test_estimates_and_intervals_stay_between_0_and_100(model):
    prediction = model.predict(cohort(shares=np.eye(3).repeat(5, axis=0), seed=1).input)
    stacked = np.array(list(prediction.quantiles.values()))
    assert 0 <= stacked.min() <= stacked.max() <= 1
    assert (np.diff(stacked, axis=0) >= 0).all()
    np.testing.assert_allclose(prediction.values.sum(axis=1), 1)


def test_80_percent_intervals_cover_about_80_percent():
    covered = []
    for seed in range(3):
        test = cohort(200, seed=10 + seed)
        bounds, truth = (
            fitted(cohort(70, seed=seed)).predict(test.input).quantiles,
            test.truth.values,
        )
        covered.append(((bounds[0.1] <= truth) & (truth <= bounds[0.9])).to_numpy().mean())
    assert 0.75 <= np.mean(covered) <= 0.88


@pytest.mark.parametrize("normalise", ["auto", "quantile", "total"])
def test_an_answer_depends_on_neither_company_nor_brightness(normalise):
    model, test = fitted(cohort(), f"normalise={normalise}"), cohort(seed=1)
    together = model.predict(test.input).values
    alone = model.predict(test.input.take(np.array([7]))).values
    np.testing.assert_allclose(alone, together.iloc[[7]], atol=1e-12)
    brighter = model.predict(replace(test.input, values=3 * test.input.values)).values
    np.testing.assert_allclose(brighter, together, atol=0.03 if normalise == "auto" else 1e-12)


def test_a_saved_model_gives_the_same_numbers(model, tmp_path):
    model.save(tmp_path / "model")
    test = cohort(seed=1).input
    again = Model.load(tmp_path / "model").predict(test)
    pd.testing.assert_frame_equal(again.quantiles[0.9], model.predict(test).quantiles[0.9])


def test_an_unlike_sample_is_flagged_and_its_interval_widens(model):
    usual, odd = (model.predict(cohort(seed=1, noise=n).input) for n in (0.05, 0.2))
    assert (usual.flags == "").all(axis=None)
    assert (odd.flags != "").all(axis=None)
    widths = [(p.quantiles[0.9] - p.quantiles[0.1]).mean(axis=None) for p in (usual, odd)]
    assert widths[1] > 2 * widths[0]


def test_samples_from_another_platform_fall_back_towards_the_training_mean():
    train, test = cohort(noise=0.3), cohort(seed=1, noise=0.3)
    bias = np.random.default_rng(0).lognormal(0, 2, GENES)
    other = replace(test, input=replace(test.input, values=test.input.values * bias))
    guessing = (test.truth.values - train.truth.values.mean()).abs().mean(axis=None)
    assert error(fitted(train, "scale=linear,normalise=total"), other) < 1.2 * guessing


def test_unrelated_labels_earn_no_low_inner_error():
    unrelated = Truth(cohort(seed=5).truth.values.set_axis(cohort().input.samples))
    model = fitted(Cohort(cohort().input, unrelated))
    assert model.instance.tables()["probes"]["error"].min() > 0.9 * model.instance.choice.guessing


def test_a_factor_takes_out_a_batch_effect_that_looks_like_tumour():
    train, test = (cohort(seed=seed, batch=["a", "b"] * 20) for seed in (0, 1))
    extended, basic = (fitted(train, f"probes=50,{PLAIN},factors={f}") for f in ("true", "false"))
    assert error(extended, test) < error(basic, test) / 3
    with pytest.raises(InputError, match='trained with the factor "batch"'):
        extended.predict(cohort().input)


def test_probes_may_be_reordered_or_a_few_missing(model):
    test = cohort(seed=1)
    assert error(model, replace(test, input=test.input.take_genes(np.arange(280)[::-1]))) < 0.015
    with pytest.raises(InputError, match="different probe ids"):
        model.predict(test.input.take_genes(np.arange(100)))


def test_several_studies_are_held_out_whole():
    studies = [replace(cohort(15, seed=seed), study=str(seed)) for seed in range(3)]
    model = build("cellpred").fit(Training(studies))
    assert model.instance.choice.held_out_by == "study"
    assert error(model, cohort(seed=9)) < 0.02


def test_a_reference_alone_is_enough_to_train_on():
    reference = synthetic_reference(seed=0)
    types = reference.cell_types
    pure = np.array([reference.counts[reference.labels == name].mean(axis=0) for name in types])
    shares = np.random.default_rng(0).dirichlet(np.ones(len(types)) * 3, 30)
    ids = [f"s{number}" for number in range(30)]
    bulk = Bulk(shares @ pure, ids, reference.genes, "counts", reference.gene_kind, "umi")
    found = build("cellpred").fit(Training([], [reference])).predict(bulk).values
    assert min(stats.pearsonr(found[types], shares).statistic) > 0.9


@pytest.mark.parametrize(
    ("train", "settings", "message"),
    [
        (cohort(4), "", "too few training samples: 4"),
        (cohort(shares=[[0.2, 0.3, 0.5]] * 8), "", "the same composition"),
        (cohort(shares=[[0.2, 0.3, 0.5], [0.5, 0.4, 0.1]] * 4), "", "2 compositions cannot"),
        (cohort(shares=[[1 - 2 * s, s, s] for s in np.arange(8) / 20]), "", "follow one another"),
        (cohort(shares=[[0.6, 0.6, 0.1]] * 8), "", "130%"),
        (cohort(), "probes=1", "too few probes"),
        (cohort(), "probes=many", "probes must be"),
        (cohort(), "scale=lin", 'Did you mean "linear"'),
    ],
)
def test_what_cannot_be_fitted_says_why(train, settings, message):
    with pytest.raises(InputError, match=message):
        fitted(train, settings)


@given(st.integers(6, 30), st.integers(1, 3), st.integers(0, 99))
def test_inner_folds_never_part_replicates_or_donors(compositions, replicates, seed):
    rng = np.random.default_rng(seed)
    which = rng.permutation(np.arange(compositions).repeat(replicates))
    shares = pd.DataFrame(rng.dirichlet([2, 2], compositions)[which])
    donors = pd.factorize(np.where(which < 2, -1, np.arange(len(which))))[0]
    folds, unit = inner_folds(make_design(shares, shares[[]], 0 * which), donors)
    assert unit == "composition"
    assert (np.sum(folds, axis=0) == 1).all()
    for out in folds:
        assert not set(which[out]) & set(which[~out])
        assert not set(donors[out]) & set(donors[~out])


@given(st.integers(0, 99))
def test_bounding_gives_the_nearest_valid_composition(seed):
    rng = np.random.default_rng(seed)
    raw, give = rng.normal(0.25, 0.5, 4), rng.uniform(0.1, 1, 4)
    slow = minimize(
        lambda p: ((p - raw) ** 2 / give).sum(),
        np.full(4, 0.25),
        bounds=[(0, None)] * 4,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(nearest_valid(raw[None], give)[0], slow.x, atol=1e-5)
