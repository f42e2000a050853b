"""The rows that a network learns from: pseudo-bulk of each reference, and labelled mixtures."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from deconarena import InputError, Mixtures, Reference, Train, UnmetNeedError
from deconarena.errors import some
from deconarena.expression.genes import match_genes, require_genes
from deconarena.expression.lineage import OTHER
from deconarena.expression.quality import Thresholds, filter_cells
from deconarena.expression.sctransform import FITTED_CELLS, MIN_GENES, rank_genes
from deconarena.tasks.fractions.partition import deal, spread
from deconarena.tasks.fractions.pseudobulk import dirichlet, mix
from deconarena_methods.fractions.networks import settings
from deconarena_methods.fractions.networks.features import (
    SCALINGS,
    Array,
    NetworkInputs,
    listed_genes,
    scaled,
)

log = logging.getLogger(__name__)

SOURCES = ("auto", "reference", "mixtures", "both")
#: The share of a reference's cells that rank its genes, and are then not mixed.
RANKING_SHARE = 0.2
#: A reference with fewer cells than this in its median type is a set of profiles. None of them
#: can be spared for ranking genes or for calibration.
FEWEST_CELLS = 20
#: The fold of rows that are never held out.
NEVER = -1
#: How far from one the fractions of a sample may sum before the rest is given an output.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Recipe:
    """How the examples are made. The fields are the methods' settings of the same names."""

    source: str
    genes: str
    top_genes: int
    samples: int
    cells: int
    scaling: str
    thresholds: Thresholds
    folds: int = 1
    partial: float = 0.0
    standardise: bool = True

    def __post_init__(self) -> None:
        settings.one_of("source", self.source, SOURCES)
        settings.one_of("scaling", self.scaling, SCALINGS)
        settings.whole(2, top_genes=self.top_genes)
        settings.whole(1, samples=self.samples, cells=self.cells)


@dataclass(frozen=True, eq=False)
class Examples:
    """Training rows.

    Attributes:
        x: rows x genes, as `inputs` gives them.
        y: rows x outputs, NaN where not measured. The outputs are `types`, then one more for the
            rest of the sample if they are not the whole of it.
        fold: rows of different folds share no cell or donor.
        source: each row's position in `sources`, the names of the references and cohorts.
        weight: each row's chance of being drawn. Simulated and real rows get half each.
    """

    x: Array
    y: Array
    fold: Array
    source: Array
    weight: Array
    sources: list[str]
    types: list[str]
    inputs: NetworkInputs


def examples_of(train: Train, recipe: Recipe, rng: np.random.Generator) -> Examples:
    """Choose the genes, simulate, and put the labelled mixtures beside the result."""
    references, cohorts = _material(train, recipe)
    known = {name for reference in references for name in reference.cell_types}
    known.update(name for c in cohorts for name in c.fractions.dropna(axis=1, how="all"))
    types = [name for name in train.cell_types if name in known]
    if not types:
        raise UnmetNeedError(f"has no training data for any of {some(train.cell_types)}")
    references, genes = _choose_genes(train, references, cohorts, recipe, rng)

    parts = [
        _simulated(reference, genes, types, recipe, -(-recipe.samples // len(references)), rng)
        for reference in references
    ]
    simulated = sum(len(part[0]) for part in parts)
    fold_of = _donor_folds(cohorts, recipe.folds, rng)
    for cohort, fold in zip(cohorts, fold_of, strict=True):
        values = cohort.bulk.values[:, match_genes(genes, cohort.bulk.genes)].astype(np.float32)
        parts.append((values, cohort.fractions[types].to_numpy(), fold))
    source = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
    x, y, fold = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))

    real = np.arange(len(x)) >= simulated
    weight = 1 / np.where(real, real.sum(), simulated)
    weight /= weight.sum()
    rest = 1 - np.where(np.isnan(y), np.nanmean(y, axis=0), y).sum(axis=1)
    if (
        len(types) == 1
        or (rest[~np.isnan(y).any(axis=1)] > _ROUNDING).any()
        or (rest.mean() > _ROUNDING)
    ):
        y = np.column_stack([y, np.maximum(rest, 0)])
    inputs = NetworkInputs.fitted(x, genes, recipe.scaling, weight, recipe.standardise)
    names = [reference.name or "reference" for reference in references]
    names += [cohort.name or "mixtures" for cohort in cohorts]
    return Examples(x, y.astype(np.float32), fold, source, weight, names, types, inputs)


def _material(train: Train, recipe: Recipe) -> tuple[list[Reference], list[Mixtures]]:
    """The references and cohorts that `recipe.source` asks for, without what cannot be used."""
    references = [] if recipe.source == "mixtures" else train.references
    references = [r for r in references if set(r.cell_types) & set(train.cell_types)]
    references = [r for r in references if not _is_profiles(r)] or references
    cohorts = [] if recipe.source == "reference" else train.mixtures
    if recipe.source == "auto":
        # Pseudo-bulk of a reference's own cells would put held-out cells back into training.
        studies = {reference.study for reference in references}
        cohorts = [c for c in cohorts if c.bulk.platform != "umi" or c.study not in studies]
    cohorts = [_labelled(c) for c in cohorts if c.fractions.notna().any(axis=None)]
    wanted = some(train.cell_types, 8)
    if not references and recipe.source in ("reference", "both"):
        raise UnmetNeedError(f"needs a single-cell reference (--reference CELLS) of {wanted}")
    if not cohorts and (recipe.source in ("mixtures", "both") or not references):
        raise UnmetNeedError(f"needs labelled mixtures, or a reference, of {wanted}")
    return [_prepared(reference, train, recipe) for reference in references], cohorts


def _is_profiles(reference: Reference) -> bool:
    return bool(pd.Series(reference.labels).value_counts().median() < FEWEST_CELLS)


def _labelled(cohort: Mixtures) -> Mixtures:
    rows = np.flatnonzero(cohort.fractions.notna().any(axis=1))
    bulk, fractions = cohort.bulk.take(rows), cohort.fractions.iloc[rows]
    return replace(cohort, bulk=bulk, fractions=fractions, donors=cohort.donors[rows])


def _prepared(reference: Reference, train: Train, recipe: Recipe) -> Reference:
    """The cells that pass the filter. Types not asked for are pooled, or else left out."""
    if others := set(reference.cell_types) - set(train.cell_types):
        if train.renormalised and OTHER not in train.cell_types:
            reference = reference.take(np.flatnonzero(np.isin(reference.labels, train.cell_types)))
        else:
            reference = reference.relabelled(dict.fromkeys(others, OTHER))
    return reference if _is_profiles(reference) else filter_cells(reference, recipe.thresholds)


def _choose_genes(
    train: Train,
    references: list[Reference],
    cohorts: list[Mixtures],
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[list[Reference], pd.Index]:
    """The references without the cells that ranked the genes, and the best genes that all have."""
    lists = [(f"the reference {r.name}", r.genes) for r in references]
    lists += [(f"the mixtures {c.name}", c.bulk.genes) for c in cohorts]
    lists += [("the input", train.genes), (f"the list {recipe.genes}", listed_genes(recipe.genes))]
    genes = lists[0][1]
    for name, other in lists[1:]:
        if other is not None:
            least = min(MIN_GENES, len(genes), max(2, len(other) - 1))
            found = require_genes(
                genes, other, minimum=least, wanted_by="training", available_in=name
            )
            genes = genes[found >= 0]
    shared = len(genes)

    if shared <= recipe.top_genes:
        pass  # With nothing to choose, no cell need be set aside.
    elif references and not _is_profiles(references[0]):
        ranks, remaining = [], []
        for reference in references:
            ranking = spread(reference, rng) < min(
                RANKING_SHARE, FITTED_CELLS / len(reference.labels)
            )
            counts = reference.counts[np.flatnonzero(ranking)]
            ranked = rank_genes(counts, reference.genes, seed=int(rng.integers(2**32))).index
            place = match_genes(genes, ranked)
            ranks.append(pd.Series(np.where(place >= 0, place, np.nan)).rank())
            remaining.append(reference.take(np.flatnonzero(~ranking)))
        table = pd.concat(ranks, axis=1).dropna(how="all")
        best = table.fillna(table.max()).mean(axis=1).nsmallest(recipe.top_genes).index
        references, genes = remaining, genes[np.sort(best)]
    else:
        tables = [(c.bulk.values, c.bulk.genes) for c in cohorts]
        tables += [(r.profiles().to_numpy(), r.genes) for r in references]
        variance = sum(
            scaled(values[:, match_genes(genes, own)].astype(float), "log", shared).var(axis=0)
            for values, own in tables
        )
        genes = genes[np.sort(np.argsort(variance, kind="stable")[-recipe.top_genes :])]
    among = "in all the data" + ("" if recipe.genes == "all" else f" and the list {recipe.genes}")
    log.info("%s inputs remain, of %s genes that are %s.", f"{len(genes):,}", f"{shared:,}", among)
    if len(genes) < 2:
        raise InputError(f"fewer than two expressed genes are {among}")
    return references, genes


def _simulated(
    reference: Reference,
    genes: pd.Index,
    types: list[str],
    recipe: Recipe,
    samples: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Counts, fractions and folds of pseudo-bulk samples, each from the cells of one fold."""
    reference = reference.take_genes(match_genes(genes, reference.genes))
    if recipe.folds == 1 or _is_profiles(reference):
        fold_of_cell = np.full(len(reference.labels), NEVER)
    else:
        fold_of_cell = deal(reference, recipe.folds, rng)
    folds, parts = np.unique(fold_of_cell), []
    size = -(-samples // len(folds))
    for fold in folds:
        cells = reference.take(np.flatnonzero(fold_of_cell == fold))
        fractions = dirichlet(cells.cell_types, size, rng, partial=recipe.partial)
        values, drawn, _ = mix(cells, fractions, rng, cells=recipe.cells)
        parts.append((values, drawn.reindex(columns=types, fill_value=0.0).to_numpy()))
    counts, shares = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return counts, shares, folds.repeat(size)


def _donor_folds(cohorts: list[Mixtures], folds: int, rng: np.random.Generator) -> list[Array]:
    """Each sample's fold. A donor of one study has one fold, in whichever cohorts it appears."""
    dealt: dict[tuple[str, str], int] = {}
    for cohort in cohorts:
        for donor in rng.permutation(np.unique(cohort.donors)):
            dealt.setdefault((cohort.study, donor), len(dealt) % folds)
    if folds == 1 or len(dealt) < 2:
        return [np.full(len(cohort.donors), NEVER) for cohort in cohorts]
    return [np.array([dealt[c.study, donor] for donor in c.donors]) for c in cohorts]
