"""The batched solvers against general-purpose ones, one sample at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.svm import NuSVR

from deconarena_methods.fractions.standard import solvers
from deconarena_methods.fractions.standard.abis import huber_regression
from deconarena_methods.fractions.standard.bayesprism import posterior_shares, updated_reference
from deconarena_methods.fractions.standard.markers import hurdle_test
from deconarena_methods.fractions.standard.support_vectors import nu_svr, with_intercept
from deconarena_methods.fractions.standard.weighted_ls import gene_weights

seeds = st.integers(0, 2**16)


def problem(seed, genes, types, samples=6):
    random = np.random.default_rng(seed)
    design = random.lognormal(0, 2, (genes, types))
    amounts = random.uniform(-0.2, 3 / types, (samples, types))
    return design, amounts @ design.T + random.normal(0, 1, (samples, genes))


@given(seeds, st.integers(2, 40), st.integers(1, 12), st.booleans())
def test_nnls_fits_as_well_as_scipy_even_when_singular(seed, genes, types, twins):
    design, targets = problem(seed, genes, types)
    if twins:
        design[:, -1] = design[:, 0]
    found = solvers.nnls(design, targets)
    assert (found >= 0).all()
    for x, y in zip(found, targets, strict=True):
        best = optimize.nnls(design, y)[1]
        assert np.linalg.norm(design @ x - y) <= best + 1e-6 * np.linalg.norm(y)


def test_nnls_is_right_when_pivoting_gives_up(monkeypatch):
    monkeypatch.setattr(solvers, "BLOCK_ROUNDS", 1)
    monkeypatch.setattr(solvers, "SINGLE_ROUNDS", 0)
    design, targets = problem(1, 30, 8)
    expected = [optimize.nnls(design, y)[0] for y in targets]
    np.testing.assert_allclose(solvers.nnls(design, targets), expected, atol=1e-9)


@given(seeds, st.integers(1, 8))
def test_a_bounded_sum_gives_the_optimum(seed, types):
    design, targets = problem(seed, 30, types)
    found = solvers.at_most_one(design.T @ design, targets @ design)
    # A slack column and a heavy row make the same problem an NNLS.
    heavy = np.vstack([np.full(types + 1, 1e8), np.column_stack([design, np.zeros(30)])])
    expected = [optimize.nnls(heavy, np.append(1e8, y))[0][:-1] for y in targets]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("nu", [0.25, 0.5, 0.75])
def test_nu_svr_reaches_libsvms_optimum(nu):
    design, targets = problem(3, 80, 5, samples=3)
    design, targets = stats.zscore(design, axis=None), stats.zscore(targets, axis=1)
    expected = [NuSVR(kernel="linear", nu=nu, tol=1e-7).fit(design, y).coef_[0] for y in targets]
    found = nu_svr(with_intercept(design), targets, np.full(3, nu))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_huber_regression_gives_mass_estimate_for_stack_loss():
    # Brownlee's data. R prints coef(MASS::rlm(stack.loss ~ ., stackloss)) as below.
    air = [80, 80, 75, 62, 62, 62, 62, 62, 58, 58, 58, 58, 58, 58, 50, 50, 50, 50, 50, 56, 70]
    water = [27, 27, 25, 24, 22, 23, 24, 24, 23, 18, 18, 17, 18, 19, 18, 18, 19, 19, 20, 20, 20]
    acid = [89, 88, 90, 87, 87, 87, 93, 93, 87, 80, 89, 88, 82, 93, 89, 86, 72, 79, 80, 82, 91]
    loss = [42, 37, 37, 28, 18, 18, 19, 20, 15, 14, 14, 13, 11, 12, 8, 7, 8, 8, 9, 15, 15]
    design = solvers.Design(np.column_stack([np.ones(21), air, water, acid]))
    found = huber_regression(design, np.array([loss], float))[0]
    np.testing.assert_allclose(found, [-41.0265311, 0.8293739, 0.9261082, -0.1278492], atol=1e-6)


def test_the_updated_reference_maximises_the_posterior():
    random = np.random.default_rng(0)
    phi = random.dirichlet(np.ones(12))
    reads = random.poisson(300 * random.dirichlet(np.ones(12))).astype(float)

    def psi(gamma):
        return phi * np.exp(gamma) / (phi @ np.exp(gamma))

    best = optimize.minimize(lambda g: g @ g / 8 - reads @ np.log(psi(g)), np.zeros(12)).x
    found = updated_reference(phi[:, None], reads[:, None])[:, 0]
    np.testing.assert_allclose(found, psi(best), atol=1e-5)


def test_the_hurdle_test_adds_two_likelihood_ratios():
    inside, outside = np.array([2.0, 3, 2.5, 4]), np.array([1.0, 2, 1.5])
    table = [[4, 2], [3, 7]]
    discrete = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    t = stats.ttest_ind(inside, outside).statistic
    expected = stats.chi2.sf(discrete + 7 * np.log(1 + t**2 / 5), 2)
    sums = [np.array([[np.sum(inside**k)], [np.sum(outside**k)]]) for k in (0, 1, 2)]
    np.testing.assert_allclose(hurdle_test(np.array([[6.0], [10]]), *sums), expected)


def test_gene_weights_are_expression_over_variability_up_to_a_cap():
    profiles = np.array([[4.0, 2], [6, 0], [9, 1]])
    spread = np.array([[2.0, 2], [3, 0], [0, 1]])
    np.testing.assert_allclose(gene_weights(profiles, spread), [3, 2, 300])


@pytest.mark.parametrize("tumour", [False, True])
def test_bayesprisms_tangents_follow_the_exact_chain(tumour):
    random = np.random.default_rng(0)
    profiles = random.lognormal(0, 2, 400) * random.lognormal(0, 0.3, (6, 400))
    profiles[0, :20] *= 1e4
    profiles /= profiles.sum(axis=1, keepdims=True)
    counts = random.poisson(random.dirichlet([0.3] * 6, 10) @ profiles * 1e6).astype(float)
    path = [np.full((10, 6), 1 / 6)]
    for _ in range(1000):
        reads = path[-1] * ((counts / (path[-1] @ profiles)) @ profiles.T) + 1
        path.append(reads / reads.sum(axis=1, keepdims=True))
    shared, own = (profiles[:-1], profiles[[-1] * 10]) if tumour else (profiles, None)
    found = posterior_shares(shared.T, counts, own=own)
    np.testing.assert_allclose(found, np.mean(path[501:], axis=0), atol=2e-3)
