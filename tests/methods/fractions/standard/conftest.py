from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from deconarena import Bulk, Reference, Training, build


def as_bulk(table, unit="tpm", **declared):
    return Bulk(table.to_numpy(np.float64).T, table.columns, table.index, unit, **declared)


@pytest.fixture(scope="session")
def bulk_of():
    """Turns a genes x samples frame into a Bulk."""
    return as_bulk


@pytest.fixture(scope="session")
def golden(shared):
    """Reads a file of the original tools' inputs or outputs, by its path without the ending."""

    @cache
    def read(name):
        path = shared / "golden" / f"{name}.tsv"
        return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False)

    return read


@pytest.fixture(scope="session")
def golden_cells(golden):
    def read(name):
        counts, cells = golden(f"inputs/{name}_sc"), golden(f"inputs/{name}_cells")
        labels, donors = (cells[column].to_numpy(str) for column in ("cell_type", "subject"))
        return Reference(csr_array(counts.to_numpy(float).T), counts.index, labels, donors)

    return read


@pytest.fixture(scope="session")
def fitted():
    def fit(name, *references, targets=(), **context):
        return build(name).fit(Training(references=references, targets=targets, context=context))

    return fit


@pytest.fixture(scope="session")
def brain():
    """Made-up mouse cells of unequal size from three donors, mixtures of them, and the truth."""
    random = np.random.default_rng(0)
    types, genes = ["astrocyte", "microglia (P2ry12+)", "neuron"], 600
    rates = np.tile(random.gamma(2, 1, genes), (3, 1))
    for number, row in enumerate(rates):
        row[60 * number : 60 * number + 60] *= 12
    rates *= np.array([[1], [0.5], [2]])
    kind, donor = np.repeat([0, 1, 2], 60), np.tile([0, 1, 2], 60)
    counts = random.poisson(rates[kind] * random.lognormal(0, 0.1, (3, genes))[donor])
    ids = pd.Index([f"ENSMUSG{number:011d}" for number in range(genes)])
    labels, donors = np.array(types)[kind], donor.astype(str)
    reference = Reference(csr_array(counts), ids, labels, donors, gene_kind="ensembl")
    truth = pd.DataFrame(random.dirichlet([3] * 3, 8), [f"s{n}" for n in range(8)], types)
    values = random.poisson(truth.to_numpy() @ rates * 300).astype(float)
    mrna = truth * rates.sum(axis=1)
    bulk = Bulk(values, truth.index, ids, "counts", "ensembl", "umi")
    return reference, bulk, {"cells": truth, "mrna": mrna.div(mrna.sum(axis=1), axis=0)}
