"""Simulated datasets: training and test mixtures of different cells, under a scenario.

A scenario changes the test samples in one way that real data differs from a reference.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.data import Cohort, Split, Training, Truth
from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.expression.reference import Reference
from deconarena.tasks.fractions.partition import deal, hold_out
from deconarena.tasks.fractions.pseudobulk import CELLS, check_size, dirichlet, mix

#: Each scenario's default strength, and the range that a strength must lie in.
SCENARIOS: dict[str, tuple[float, float, float] | None] = {
    "plain": None,
    "unknown-type": (0.5, 0, 0.99),  # the largest share of a type that training never sees
    "rare-type": (0.02, 0, 1),  # the largest share of one type
    "mrna": (4, 1, 1e3),  # the widest ratio by which the types' mRNA per cell is changed
    "depth": (20_000, 1, 1e12),  # counts in a sample
    "platform": (1, 0, 10),  # the standard deviation of each gene's log2 bias
    "pure": None,
}
#: Without donors, training samples come from this many separate pools of cells, which stand in
#: for donors when a method holds some samples out.
POOLS = 3


@dataclass(frozen=True)
class Design:
    """How a simulated dataset is made.

    Attributes:
        train, test: numbers of samples. With no training samples, methods get only the cells.
        cells: cells in each sample.
        test_share: the share of donors, or else of each type's cells, kept for the test samples.
        strength: the scenario's one number; see `SCENARIOS`.
        cell_type: the type that is unknown or rare; by default the one with the fewest cells.
    """

    train: int = 10_000
    test: int = 1_000
    cells: int = CELLS
    concentration: float = 1.0
    test_share: float = 0.25
    scenario: str = "plain"
    strength: float | None = None
    cell_type: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.scenario not in SCENARIOS:
            raise unknown_name("scenario", self.scenario, SCENARIOS)
        for name in ("train", "test", "cells", "seed"):
            value, least = getattr(self, name), int(name in ("test", "cells"))
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(f"{name}: expected a whole number from {least}, found {value}")
        if self.cell_type is not None and not self.scenario.endswith("-type"):
            raise InputError("a cell type is chosen only in scenarios unknown-type and rare-type")
        if self.strength is not None:
            limits = SCENARIOS[self.scenario]
            if limits is None:
                raise InputError(f'scenario "{self.scenario}" takes no strength')
            if not limits[1] <= self.strength <= limits[2]:
                raise InputError(
                    f'strength of scenario "{self.scenario}": expected {limits[1]:g} to '
                    f"{limits[2]:g}, found {self.strength:g}"
                )

    @property
    def amount(self) -> float:
        """The strength, or the scenario's default."""
        return (SCENARIOS[self.scenario] or (0,))[0] if self.strength is None else self.strength


def simulated_split(
    reference: Reference, design: Design, other: Reference | None = None, *, name: str = "test"
) -> Split:
    """The training cells, labelled mixtures of them, and test mixtures of other cells.

    With `other`, a reference from another study, all of `reference` trains and `other` is tested,
    on the types and genes that they share. `name` is that of the split and of its test samples.
    """
    check_size(design.train + design.test, design.cells, len(reference.genes))
    # Separate streams keep the test samples the same whatever the number of training samples.
    dividing, training, testing = np.random.default_rng(design.seed).spawn(3)
    if other is None:
        seen, unseen = hold_out(reference, design.test_share, dividing)
    else:
        seen, unseen = _in_common(reference, other)
    special = design.cell_type or str(pd.Series(unseen.labels).value_counts().idxmin())
    if special not in unseen.cell_types:
        raise unknown_name("cell type of the test cells", special, unseen.cell_types)
    if design.scenario == "unknown-type":
        if len(seen.cell_types) < 3:
            raise InputError('scenario "unknown-type" needs three or more cell types')
        seen = seen.take(np.flatnonzero(seen.labels != special))
    types = seen.cell_types
    context = {"renormalise": design.scenario != "unknown-type"}

    def cohort(name: str, cells: Reference, made: Any, grouped: bool) -> Cohort:
        values, drawn, pools = made
        samples = pd.Index([f"{name}-{number + 1}" for number in range(len(values))], name="sample")
        unit = "counts" if cells.platform != "array" else "linear"
        bulk = Bulk(values, samples, cells.genes, unit, cells.gene_kind, cells.platform)
        truth = drawn.reindex(columns=types, fill_value=0.0).set_axis(samples)
        groups = pools.astype(str) if grouped and len(set(pools)) > 1 else None
        return Cohort(bulk, Truth(truth, groups, context=context), name, cells.study)

    cohorts = []
    if design.train:
        fractions = dirichlet(types, design.train, training, concentration=design.concentration)
        pools = seen.donors
        if pools is None or len(set(pools)) < 2:
            pools = np.strings.add("pool", (deal(seen, POOLS, training) + 1).astype(str))
        made = mix(seen, fractions, training, cells=design.cells, pools=pools)
        cohorts.append(cohort("train", seen, made, True))
    made = _test_samples(unseen, design, special, testing)
    test = cohort(name, unseen, made, unseen.donors is not None)
    return Split(name, Training(cohorts, [seen]), test)


def _in_common(first: Reference, second: Reference) -> tuple[Reference, Reference]:
    types = sorted(set(first.cell_types) & set(second.cell_types))
    genes = first.genes.intersection(second.genes, sort=False)
    if len(types) < 2:
        raise InputError(
            f"the two references must share two cell types, but one has {some(first.cell_types)} "
            f"and the other {some(second.cell_types)}. Give them the same labels."
        )
    if len(genes) < min(len(first.genes), len(second.genes)) / 10:
        raise InputError(
            f"the two references share {len(genes)} genes: one has {some(first.genes, 3)} and "
            f"the other {some(second.genes, 3)}. Give them the same kind of gene id."
        )
    seen, unseen = (
        cells.take(np.flatnonzero(np.isin(cells.labels, types))).take_genes(
            cells.genes.get_indexer(genes)
        )
        for cells in (first, second)
    )
    if seen.donors is not None and unseen.donors is not None:
        if both := sorted(set(seen.donors) & set(unseen.donors)):
            raise InputError(
                f"both references have donors {some(both)}. Remove them from one, or rename them "
                "if they are different people."
            )
    elif _fingerprints(unseen).isin(_fingerprints(seen)).mean() > 0.01:
        raise InputError("the two references share cells. Give cells of another study to test on.")
    return seen, unseen


def _fingerprints(cells: Reference) -> pd.Series:
    """A number for each cell that two cells share only if their counts are equal."""
    weights = np.random.default_rng(0).integers(2**32, size=len(cells.genes))
    return pd.Series(cells.counts @ weights.astype(np.float64))


def _test_samples(
    cells: Reference, design: Design, special: str, rng: np.random.Generator
) -> tuple[NDArray[np.float32], pd.DataFrame, NDArray[Any]]:
    types, amount = cells.cell_types, design.amount
    fractions = dirichlet(types, design.test, rng, concentration=design.concentration)
    match design.scenario:
        case "unknown-type" | "rare-type":
            share = rng.uniform(0, amount, design.test)
            fractions[special] = 0.0
            fractions = fractions.mul((1 - share) / fractions.sum(axis=1), axis=0)
            fractions[special] = share
        case "pure":
            fractions[:] = np.eye(len(types))[rng.permutation(design.test) % len(types)]
        case "mrna":
            kept = pd.Series(rng.permutation(np.geomspace(1 / amount, 1, len(types))), types)
            counts = cells.counts.copy()
            chance = kept[cells.labels].to_numpy().repeat(np.diff(counts.indptr))
            counts.data = _thinned(counts.data, chance, rng)
            cells = replace(cells, counts=counts)
    values, drawn, pools = mix(cells, fractions, rng, cells=design.cells)
    match design.scenario:
        case "depth":
            for row in values:
                row[:] = _thinned(row, min(1.0, amount / max(float(row.sum()), 1.0)), rng)
        case "platform":
            values *= np.exp2(rng.normal(0, amount, values.shape[1])).astype(np.float32)
            np.rint(values, out=values)
    return values, drawn, pools


def _thinned(counts: NDArray[Any], chance: Any, rng: np.random.Generator) -> NDArray[np.float32]:
    """Each molecule kept with the given chance."""
    return np.asarray(rng.binomial(np.rint(counts).astype(np.int64), chance), np.float32)
