from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconarena import Bulk
from deconarena.expression import genes as gene_tables
from deconarena.expression.duplicates import same_samples

GENES = pd.Index([f"G{number}" for number in range(3000)])
LENGTHS = np.random.default_rng(0).lognormal(7.5, 0.7, len(GENES))


@pytest.fixture(autouse=True)
def known_lengths(monkeypatch):
    monkeypatch.setattr(gene_tables, "gene_lengths", lambda: pd.Series(LENGTHS, GENES))


def bulk(values, prefix, unit="counts"):
    ids = [f"{prefix}{number}" for number in range(len(values))]
    return Bulk(np.asarray(values, float), pd.Index(ids), GENES[: values.shape[1]], unit)


def expected_counts(rng, samples, genes=3000, depth=100, spread=2.0):
    return depth * rng.lognormal(0, spread, genes) * rng.lognormal(0, 0.3, (samples, genes))


def per_million(values):
    return values / values.sum(axis=1, keepdims=True) * 1e6


DISGUISES = {
    "renamed": (lambda x: x, "counts"),
    "rescaled": (per_million, "cpm"),
    "single precision": (lambda x: per_million(x).astype(np.float32), "cpm"),
    "rounded": (lambda x: np.round(x * 0.37), "counts"),
    "logged": (lambda x: np.log2(x + 1), "log2"),
    "logged and rounded": (lambda x: np.round(np.log2(per_million(x) + 1), 2), "log2"),
    "another pseudocount": (lambda x: np.log2(x + 0.001), "log2"),
    "tpm": (lambda x: per_million(x / LENGTHS[: x.shape[1]]), "tpm"),
}


@pytest.mark.parametrize("genes", [30, 300, 3000])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_one_copy_is_found_in_any_disguise(disguise, genes):
    rng = np.random.default_rng(1)
    counts = rng.poisson(expected_counts(rng, 40, genes)).astype(float)
    change, unit = DISGUISES[disguise]
    a, b = bulk(counts[:30], "a"), bulk(change(counts[[*range(30, 40), 7]]), "b", unit)
    b = b.take_genes(rng.permutation(genes)[: genes * 2 // 3])
    assert same_samples(a, b) == [("a7", "b10")]
    assert same_samples(b, a) == [("b10", "a7")]


@pytest.mark.parametrize("change", [np.log10, np.sqrt, lambda x: np.round(np.log2(x), 1)])
def test_any_increasing_function_of_many_genes_is_a_copy(change):
    values = 1 + expected_counts(np.random.default_rng(2), 12)
    found = same_samples(bulk(values[:8], "a", "tpm"), bulk(change(values[7:]), "b", "log2"))
    assert found == [("a7", "b0")]


def test_a_few_genes_added_together_do_not_hide_a_copy():
    values = expected_counts(np.random.default_rng(3), 6)
    changed = values[3:].copy()
    changed[:, :30] += changed[:, 30:60]
    assert same_samples(bulk(values[:4], "a", "tpm"), bulk(changed, "b", "tpm")) == [("a3", "b0")]


def test_a_conversion_with_other_lengths_keeps_the_undetected_genes():
    rng = np.random.default_rng(4)
    counts = rng.poisson(expected_counts(rng, 12, depth=10))
    effective = rng.lognormal(7, 0.5, (5, 3000))
    found = same_samples(bulk(counts[:8], "a"), bulk(counts[7:] / effective, "b", "tpm"))
    assert found == [("a7", "b0")]


def test_two_copies_reveal_any_factor_for_each_gene():
    rng = np.random.default_rng(5)
    values = expected_counts(rng, 30)
    corrected = values[18:] * rng.lognormal(0, 0.5, 3000)
    found = same_samples(bulk(values[:20], "a", "tpm"), bulk(corrected, "b", "tpm"))
    assert found == [("a18", "b0"), ("a19", "b1")]


def test_every_copy_of_a_sample_is_named():
    values = expected_counts(np.random.default_rng(6), 3)
    found = same_samples(bulk(values[[0] * 5 + [1]], "a", "tpm"), bulk(values[[2, 0]], "b", "tpm"))
    assert found == [(f"a{number}", "b1") for number in range(5)]


@given(
    seed=st.integers(0, 10_000),
    genes=st.sampled_from([12, 40, 400, 3000]),
    depth=st.sampled_from([1, 100, 10_000]),
    disguise=st.sampled_from(list(DISGUISES)),
)
def test_resequenced_libraries_are_not_copies(seed, genes, depth, disguise):
    rng = np.random.default_rng(seed)
    expected = expected_counts(rng, 10, genes, depth) + 1
    change, unit = DISGUISES[disguise]
    again = change(rng.poisson(expected).astype(float))
    assert same_samples(bulk(rng.poisson(expected), "a"), bulk(again, "b", unit)) == []


@pytest.mark.parametrize(("types", "genes"), [(3, 60), (3, 1000), (6, 200)])
@pytest.mark.parametrize("bias", [0, 0.5])
def test_noise_free_mixtures_of_the_same_cells_are_not_copies(types, genes, bias):
    rng = np.random.default_rng(7)
    values = rng.dirichlet(np.full(types, 3), 1200) @ rng.lognormal(3, 1.5, (types, genes))
    other = values[1000:] * rng.lognormal(0, bias, genes)
    assert same_samples(bulk(values[:1000], "a", "tpm"), bulk(other, "b", "tpm")) == []


def test_empty_samples_and_unrelated_genes_prove_nothing():
    values = expected_counts(np.random.default_rng(8), 3, 100)
    values[0] = 0
    a = bulk(values, "a", "tpm")
    assert same_samples(a.take(np.array([0, 1])), a.take(np.array([0, 2]))) == []
    assert same_samples(a, replace(a, genes="other" + a.genes)) == []
