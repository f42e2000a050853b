"""Two small datasets made from nothing but random numbers, for trying the harness offline."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from deconarena import Reference, Split
from deconarena.tasks.fractions.scenarios import Design, simulated_split

#: The made-up types and their counts per cell. Only the names are borrowed from blood.
CONTENT = {"B": 900, "CD4 T": 800, "CD8 T": 800, "Monocyte": 1400, "NK": 900}
GENES = 600
MARKERS = 25  # to a type
DONORS = 16
CELLS_OF_A_TYPE = 15  # in each donor


def synthetic_reference(*, donor_sd: float = 0.1, seed: int = 0) -> Reference:
    """1,200 made-up cells: five types with marker genes, in donors that differ by `donor_sd`."""
    rng = np.random.default_rng(seed)
    log_means = rng.normal(0, 1, GENES) + rng.normal(0, 0.2, (len(CONTENT), GENES))
    for number, name in enumerate(CONTENT):
        # The two kinds of T cell are the hardest to tell apart, as in blood.
        lift = 1.0 if name.endswith(" T") else 2.0
        log_means[number, number * MARKERS : (number + 1) * MARKERS] += lift
    means = np.exp(log_means + rng.normal(0, donor_sd, (DONORS, *log_means.shape)))
    means *= np.array(list(CONTENT.values()))[:, None] / means.sum(axis=2, keepdims=True)
    rates = means.reshape(-1, GENES).repeat(CELLS_OF_A_TYPE, axis=0)
    counts = rng.poisson(rates * rng.lognormal(0, 0.2, (len(rates), 1)))
    donors = np.array([f"donor{number + 1:02}" for number in range(DONORS)])
    return Reference(
        sparse.csr_array(counts.astype(np.float32)),
        pd.Index([f"SIM{number + 1:03}" for number in range(GENES)]),
        np.tile(np.repeat(list(CONTENT), CELLS_OF_A_TYPE), DONORS),
        donors.repeat(len(CONTENT) * CELLS_OF_A_TYPE),
        pd.Index([f"cell{number + 1}" for number in range(len(counts))]),
        name="synthetic",
        study=f"synthetic-{seed}",
    )


_DESIGN = Design(train=200, test=96, cells=200, test_share=0.375)


def even(*, seed: int = 1) -> list[Split]:
    """Test samples that differ from the training ones only in their donors."""
    return [simulated_split(synthetic_reference(seed=seed), replace(_DESIGN, seed=seed))]


def noisy(*, seed: int = 2) -> list[Split]:
    """Donors that differ more, and test samples with a bias in every gene."""
    design = replace(_DESIGN, concentration=2.0, scenario="platform", strength=0.7, seed=seed)
    return [simulated_split(synthetic_reference(donor_sd=0.35, seed=seed), design)]
