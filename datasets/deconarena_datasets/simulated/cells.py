"""Pseudo-bulk of real cells: the purified populations of Zheng et al. 2017."""

from dataclasses import replace

import numpy as np

from deconarena import Split
from deconarena.expression.quality import PAPER, filter_cells
from deconarena.tasks.fractions.partition import deal
from deconarena.tasks.fractions.scenarios import Design, simulated_split
from deconarena.tasks.fractions.simulate import pooled
from deconarena_datasets.cohorts.cells import sc_pbmc3k, sc_zheng_facs

#: The NNICE paper's types. Among these cells the myeloid ones are monocytes, and the others CD34+.
PAPER_TYPES = ("B", "CD4 T", "CD8 T", "Myeloid", "NK", "Other")
#: The types that mean the same in the Zheng cells and in pbmc3k.
SHARED_TYPES = ("B", "CD4 T", "CD8 T", "Monocyte", "NK")
QUARTERS = 4


def zheng(*, train: int = 250, test: int = 250, cells: int = 500, seed: int = 0) -> list[Split]:
    """The paper's experiment in four splits, each of which tests on a quarter of the cells.

    The test samples of one split share the quirks of its few cells, which moves an interval's
    coverage by several points. Testing every cell once evens that out.
    """
    reference = pooled(filter_cells(sc_zheng_facs(), PAPER), PAPER_TYPES)
    reference = replace(reference, name="zheng", study="sc_zheng_facs")
    quarter_of_cell = deal(reference, QUARTERS, np.random.default_rng(seed))
    splits = []
    for quarter in range(QUARTERS):
        tested = quarter_of_cell == quarter
        seen, unseen = (reference.take(np.flatnonzero(side)) for side in (~tested, tested))
        design = Design(train, test, cells, seed=seed * QUARTERS + quarter)
        splits.append(simulated_split(seen, design, unseen, name=f"quarter{quarter + 1}"))
    return splits


def stress(
    *,
    scenario: str,
    strength: float | None = None,
    cell_type: str | None = None,
    train: int = 200,
    test: int = 300,
    seed: int = 0,
) -> list[Split]:
    """The Zheng cells of five types under a scenario; `other-study` tests on pbmc3k instead."""
    own = pooled(filter_cells(sc_zheng_facs(), PAPER), SHARED_TYPES)
    other = None
    if scenario == "other-study":
        other = replace(pooled(filter_cells(sc_pbmc3k(), PAPER), SHARED_TYPES), study="sc_pbmc3k")
        scenario = "plain"
    design = Design(
        train, test, scenario=scenario, strength=strength, cell_type=cell_type, seed=seed
    )
    return [simulated_split(replace(own, name="zheng", study="sc_zheng_facs"), design, other)]
