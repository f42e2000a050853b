"""One matrix of labelled samples, from whatever a suite or a user gives to train on."""

import logging
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Bulk, Cohort, Floats, InputError, Mixtures, Train, Truth, UnmetNeedError
from deconarena.errors import some
from deconarena.tasks.fractions.pseudobulk import dirichlet, mix

log = logging.getLogger(__name__)

# Fewer shared genes than this means that the ids are of different kinds.
LEAST_SHARED = 0.05
# Mixtures made from a reference: about the size of CellPred's own training sets.
SIMULATED = 200


@dataclass(frozen=True, eq=False)
class Labelled:
    values: Floats  # Samples x genes, linear.
    genes: pd.Index
    shares: pd.DataFrame
    factors: pd.DataFrame
    donors: NDArray[np.intp]
    studies: NDArray[np.intp]
    array: bool


def linear(bulk: Bulk) -> Bulk:
    """Counts become TPM, so that training and new samples agree however each was given."""
    return bulk.to("tpm") if bulk.unit == "counts" else bulk


def gather(train: Train, seed: int) -> Labelled:
    """The cohorts that measure most of the cell types, or mixtures of the reference's cells."""
    cohorts = [cohort for cohort in train.mixtures if _comparable(cohort.bulk.genes, train)]
    types = max((_measured(cohort) for cohort in cohorts), key=len, default=[])
    if len(types) < len(train.cell_types) and train.training.references:
        in_reference = [name for name in train.cell_types if name in train.reference.cell_types]
        if len(in_reference) > len(types):
            cohorts, types = [_simulated(train, seed)], in_reference
    if not types:
        raise UnmetNeedError(
            "cellpred needs samples of known composition that share genes with those to be "
            "predicted: give --mixtures and --truth, or --reference."
        )
    cohorts = [cohort for cohort in cohorts if set(types) <= set(_measured(cohort))]
    cohorts = [cohort for cohort in cohorts if cohort.tissue == train.tissue] or cohorts
    return _stacked(cohorts, types, train.genes)


def _comparable(genes: pd.Index, train: Train) -> bool:
    if train.genes is None:
        return True
    return bool(genes.isin(train.genes).sum() >= LEAST_SHARED * min(len(genes), len(train.genes)))


def _measured(cohort: Mixtures) -> list[str]:
    return list(cohort.fractions.dropna(axis=1, how="all").columns)


def _simulated(train: Train, seed: int) -> Mixtures:
    reference, rng = train.reference, np.random.default_rng(seed)
    counts, drawn, _ = mix(reference, dirichlet(reference.cell_types, SIMULATED, rng), rng)
    ids = pd.Index([f"mixture {number}" for number in range(SIMULATED)])
    drawn = drawn.set_axis(ids)
    bulk = Bulk(counts, ids, reference.genes, "counts", reference.gene_kind, reference.platform)
    shares = train.fractions_of(Cohort(bulk, Truth(drawn)))
    if train.renormalised and shares.isna().to_numpy().any():
        shares = drawn.reindex(columns=train.cell_types)  # Some types are not in the reference.
    return Mixtures(bulk, shares, drawn, ids.to_numpy(), "reference", "reference", train.tissue)


def _stacked(cohorts: list[Mixtures], types: list[str], wanted: pd.Index | None) -> Labelled:
    bulks, shares, donors, studies = [], [], [], []
    for cohort in cohorts:
        complete = cohort.fractions[types].notna().all(axis=1).to_numpy()
        if not complete.all():
            log.warning("left out, for a missing share: %s", some(cohort.bulk.samples[~complete]))
        kept = cohort.bulk if complete.all() else cohort.bulk.take(np.flatnonzero(complete))
        bulks.append(linear(kept))
        shares.append(cohort.fractions.loc[complete, types])
        donors += [f"{cohort.study}/{donor}" for donor in cohort.donors[complete]]
        studies += [cohort.study] * int(complete.sum())
    lists = [bulk.genes for bulk in bulks] + ([] if wanted is None else [wanted])
    genes = reduce(lambda a, b: a.intersection(b, sort=False), lists)
    if not len(genes) or not donors:
        lacking = "no sample with every share" if len(genes) else "no gene in common"
        raise InputError(f"the training data has {lacking}: {some(c.name for c in cohorts)}.")
    blocks = [
        bulk.values if bulk.genes.equals(genes) else bulk.values[:, bulk.genes.get_indexer(genes)]
        for bulk in bulks
    ]
    values = np.ascontiguousarray(blocks[0] if len(blocks) == 1 else np.vstack(blocks), float)
    # Levels belong to one study, so several cohorts have no factor in common.
    factors = bulks[0].factors if len(bulks) == 1 else None
    return Labelled(
        values,
        genes,
        pd.concat(shares),
        pd.DataFrame(index=range(len(values))) if factors is None else factors,
        pd.factorize(np.array(donors))[0],
        pd.factorize(np.array(studies))[0],
        all(bulk.platform == "array" for bulk in bulks),
    )
