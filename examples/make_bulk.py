"""Write bulk.tsv, simulated read counts of twelve PBMC samples, and truth.tsv, their fractions.

    python examples/make_bulk.py

They are mixed from the built-in blood model's own profiles, so they show what the commands do and
say nothing of how accurate that model is.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from deconarena.formats.tables import write_table
from deconarena_methods.fractions.anchored import blood

SAMPLES = 12
PBMC = {"B": 0.1, "CD4 T": 0.33, "CD8 T": 0.2, "DC": 0.02, "Monocyte": 0.23, "NK": 0.12}
#: A Dirichlet with this total varies about as much as healthy people do.
CONCENTRATION = 30
#: Standard deviations, in logs, of a gene's gain in the whole table and its noise in one sample.
GAIN, NOISE = 0.5, 0.2
#: Reads for each part per million: a library of 20 million.
DEPTH = 20


def simulate(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Counts (genes x samples) and fractions (samples x types)."""
    rng, model = np.random.default_rng(seed), blood.load()
    parameters, genes = model["parameters"], model["panel"].genes
    samples = pd.Index([f"sim{number + 1:02}" for number in range(SAMPLES)], name="sample")
    shares = rng.dirichlet(CONCENTRATION * np.array(list(PBMC.values())), SAMPLES)
    truth = pd.DataFrame(shares, samples, list(PBMC))

    mrna = truth.reindex(columns=model["types"], fill_value=0).to_numpy() * parameters.content
    expected = mrna / mrna.sum(axis=1, keepdims=True) @ parameters.profiles
    expected *= np.exp(rng.normal(parameters.gain, GAIN) + rng.normal(0, NOISE, expected.shape))
    counts = pd.DataFrame(rng.poisson(DEPTH * expected).T, genes.rename("gene"), list(samples))
    return counts.sort_index(), truth.round(4)


if __name__ == "__main__":
    for name, table in zip(("bulk.tsv", "truth.tsv"), simulate(), strict=True):
        write_table(table, Path(__file__).with_name(name))
