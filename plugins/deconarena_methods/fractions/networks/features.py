"""The networks' inputs: which genes, and on what scale."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Bulk, InputError, storable
from deconarena.expression.genes import require_genes
from deconarena.formats.tables import read_table
from deconarena_datasets.catalogue import file
from deconarena_methods.fractions.networks import IMMPORT, INNATEDB

Array = NDArray[Any]

#: `log` is log1p of a sample scaled to a mean of one; `min-max` is log1p of the sample as it is,
#: then stretched to [0, 1], as in NNICE and Scaden.
SCALINGS = ("log", "min-max")
#: Added to each gene's variance, in units of the mean variance, before inputs are divided by their
#: spread. Without it the counting noise of a rarely seen gene would weigh as much as a marker.
FLOOR = 10.0
#: The share of a model's genes without which it does not predict.
LEAST_SHARED = 0.5


def listed_genes(name: str | Path) -> pd.Index | None:
    """The genes of a list: `immune`, a file with a gene on each line, or None for `all`."""
    if name == "all":
        return None
    if name == "immune":
        immport = pd.read_csv(file(IMMPORT).fetch(), sep="\t")["Symbol"]
        innate = pd.read_csv(file(INNATEDB).fetch(), usecols=["name"])
        return pd.Index(pd.concat([immport, innate["name"]]).dropna().unique())
    if not Path(name).is_file():
        raise InputError(f'genes: expected all, immune or a file of genes, found "{name}"')
    genes = read_table(name, numeric=False, repeats=True).index
    # A list need not have a header. If the first line is one, it matches no gene.
    return genes.insert(0, str(genes.name)).unique()


def scaled(values: Array, scaling: str, total: float) -> Array:
    """Samples x genes on the scale that `scaling` names, in place.

    `total` is what `log` scales each sample to: the number of genes, if none is missing.
    """
    np.maximum(values, 0, out=values)
    if scaling == "log":
        totals = values.sum(axis=1, keepdims=True)
        values *= total / np.where(totals > 0, totals, 1)
        return np.log1p(values, out=values)
    np.log1p(values, out=values)
    values -= values.min(axis=1, keepdims=True)
    top = values.max(axis=1, keepdims=True)
    return np.divide(values, np.where(top > 0, top, 1), out=values)


@storable
@dataclass(frozen=True, eq=False)
class NetworkInputs:
    """Turns expression into a network's inputs: `(scaled(values) - centre) / spread`."""

    genes: pd.Index
    scaling: str
    centre: Array
    spread: Array

    @classmethod
    def fitted(
        cls, values: Array, genes: pd.Index, scaling: str, weights: Array, standardise: bool
    ) -> "NetworkInputs":
        """Those for the training `values`, which are turned into inputs in place."""
        scaled(values, scaling, len(genes))
        weights = weights.astype(values.dtype)
        centre, spread = weights @ values, np.ones(len(genes), values.dtype)
        values -= centre
        if standardise:
            variance = np.einsum("s,sg,sg->g", weights, values, values)
            spread = np.sqrt(variance + FLOOR * variance.mean() + 1e-12)
            values /= spread
        return cls(genes, scaling, centre, spread)

    def positions(self, bulk: Bulk) -> NDArray[np.intp]:
        """Where `bulk` has each gene, or -1. Stops if it has too few."""
        least = int(np.ceil(LEAST_SHARED * len(self.genes)))
        return require_genes(self.genes, bulk.genes, minimum=least, wanted_by="the model")

    def of(self, values: Array, positions: NDArray[np.intp]) -> Array:
        """The inputs for samples x all genes. A gene that they lack is at its training mean."""
        found = positions >= 0
        usual = np.expm1(self.centre.astype(np.float64))
        total = len(self.genes) * usual[found].sum() / usual.sum()
        own = scaled(values[:, positions[found]].astype(np.float64), self.scaling, total)
        inputs = np.zeros((len(values), len(self.genes)))
        inputs[:, found] = (own - self.centre[found]) / self.spread[found]
        return inputs
