"""References and labelled cohorts, put on one list of genes and one of cell types."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Cohort, InputError, Reference, Train
from deconarena.errors import some
from deconarena.expression.genes import map_genes, match_genes, too_few_genes
from deconarena.expression.lineage import OTHER, Lineage
from deconarena_methods.fractions.anchored import tuning
from deconarena_methods.fractions.anchored.atlas import Profiles
from deconarena_methods.fractions.anchored.intervals import members
from deconarena_methods.fractions.anchored.learning import Labelled
from deconarena_methods.fractions.anchored.panel import AnchoredPanel

log = logging.getLogger(__name__)

#: More samples of one cohort teach nothing further of its gains and noise.
_SAMPLES = 300
_FEWEST_GENES = 20
#: A reference with fewer genes than this share of the widest one's refines types, but adds none.
_NARROW = 0.2


def trained(
    train: Train, fixed: Mapping[str, Any]
) -> tuple[tuning.Fitted, AnchoredPanel, list[str]]:
    """A model, its genes and its cell types."""
    kind = train.training.references[0].gene_kind
    references = [map_genes(reference, kind) for reference in train.training.references]
    cohorts = [c for c in train.training.cohorts if c.truth.context.get("measures") != "mrna"]
    asked = {*train.training.targets, *(name for c in cohorts for name in c.truth.values)}
    pooling, types = _resolution(references, asked, train.lineage)

    # Single cells name the genes if there are any: sorted-cell tables also hold structural RNA,
    # which would change what a part per million is.
    genes = max(_wide(references), key=lambda r: (r.platform == "umi", len(r.genes))).genes
    profiles = [_profiles(reference, genes, pooling, types) for reference in references]
    profiles = [found for found in profiles if (found.values > 0).any()]
    expressed = np.any([(found.values > 0).any(axis=0) for found in profiles], axis=0)
    profiles = [Profiles(p.values[:, expressed], p.types, p.cells, p.study) for p in profiles]
    everything = AnchoredPanel(genes[expressed], kind)

    wanted = np.ones(len(everything.genes), bool)
    context = train.training.context
    if context.get("gene_kind") == kind:
        wanted = match_genes(everything.genes, context["genes"]) >= 0
        if wanted.sum() < _FEWEST_GENES:
            shared = int(wanted.sum())
            raise too_few_genes(genes, context["genes"], shared, _FEWEST_GENES, "the reference")
    elif len(wanted) < _FEWEST_GENES:
        raise InputError(f"anchored needs {_FEWEST_GENES} genes; the reference has {len(wanted)}")
    labelled = [
        c for cohort in cohorts if (c := _labelled(cohort, everything, types, train.lineage))
    ]
    if labelled:
        # A gene is of use only if the cohorts can say how it behaves in bulk.
        common = wanted & (np.mean([np.isfinite(c.values[0]) for c in labelled], axis=0) >= 0.5)
        wanted = common if common.sum() >= max(_FEWEST_GENES, _NARROW * wanted.sum()) else wanted
        labelled = [c for c in labelled if _covers(c, wanted)]
    fitted = tuning.fit(profiles, labelled, len(types), wanted, fixed)
    return fitted, AnchoredPanel(everything.genes[fitted.genes], kind), types


def _wide(references: Sequence[Reference]) -> list[Reference]:
    widest = max(len(reference.genes) for reference in references)
    return [r for r in references if len(r.genes) >= _NARROW * widest]


def _resolution(
    references: Sequence[Reference], asked: Collection[str], lineage: Lineage
) -> tuple[dict[str, str], list[str]]:
    """The model's type for each label, and those types.

    A label joins the broadest label above it, unless that would hide a type that is asked for.
    """
    labels = {label for reference in references for label in reference.cell_types}
    pooling = {}
    for label in labels:
        line = lineage.ancestry(label)
        end = next((place for place, name in enumerate(line) if name in asked), len(line))
        pooling[label] = [name for name in line[: end + 1] if name in labels][-1]
    types = {pooling[label] for reference in _wide(references) for label in reference.cell_types}
    if len(references) > 1:
        types.discard(OTHER)  # The leftovers of different studies are not one type.
    if len(types) < 2:
        raise InputError(f"anchored needs two or more cell types; the reference has {some(types)}")
    return pooling, sorted(types)


def _profiles(
    reference: Reference, genes: pd.Index, pooling: Mapping[str, str], types: list[str]
) -> Profiles:
    sums = reference.sums(reference.labels)
    sums = sums[[pooling[label] in types for label in sums.index]]
    places = match_genes(genes, reference.genes)
    values = np.where(places >= 0, sums.to_numpy()[:, places], np.nan)
    kept = (values > 0).any(axis=1)
    cells = pd.Series(reference.labels).value_counts()[sums.index].to_numpy(float)
    return Profiles(
        values[kept],
        np.array([types.index(pooling[label]) for label in sums.index], np.intp)[kept],
        cells[kept] if reference.platform == "umi" else None,
        reference.study,
    )


def _labelled(
    cohort: Cohort, genes: AnchoredPanel, types: list[str], lineage: Lineage
) -> Labelled | None:
    """The cohort under its finest groups of `types`; None if it measures fewer than two."""
    candidates = list(dict.fromkeys([*types, *cohort.truth.values.columns]))
    truth = lineage.roll_up(cohort.truth.values, candidates)
    truth = truth.loc[:, truth.notna().mean() > 0.5]
    groups = members(list(truth.columns), types, lineage).reshape(-1, len(types))
    taken, kept = np.zeros(len(types), bool), []
    for place in np.argsort(groups.sum(axis=1), kind="stable"):
        if groups[place].any() and not groups[place] @ taken:
            taken |= groups[place] > 0
            kept.append(place)
    values = truth.to_numpy()[:, kept]
    rows = np.flatnonzero(values.sum(axis=1) > 0)
    if len(kept) < 2 or not len(rows):
        log.warning(
            "anchored does not learn from %s: its truth has fewer than two of the types %s",
            *(cohort.name or "the labelled samples", some(types)),
        )
        return None
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLES)).astype(int)]
    return Labelled(
        genes.read(cohort.input.take(rows)),
        values[rows] / values[rows].sum(axis=1, keepdims=True),
        groups[kept],
        cohort.truth.donors[rows],
        cohort.study or cohort.name,
        (cohort.truth.context.get("tissue") or "").casefold(),
    )


def _covers(cohort: Labelled, wanted: NDArray[np.bool_]) -> bool:
    if np.isfinite(cohort.values[0, wanted]).mean() >= _NARROW:
        return True
    log.warning("anchored does not learn from %s: it has too few of the genes", cohort.study)
    return False
