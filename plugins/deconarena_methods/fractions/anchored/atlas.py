"""One profile for each cell type, agreed among references that measure genes with unlike gains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from deconarena import Floats

#: Expression, in parts per million, below which two references are not said to differ.
_FAINT = 3.0
#: Before any comparison, a profile is taken to be off by this share of its own value...
_OWN_ERROR = 0.4
#: ...and by this share of the gene's highest value, as impure sorts and ambient RNA leave it.
_SPILL = 0.05
#: The variance of a well-behaved gene's log expression between samples of equal composition.
_QUIET = 0.02
#: A marker's top type has this many times the expression of the median type.
_MARKER_FOLD = 3
_ROUNDS = 5
#: More markers than are ever used, since an input may lack half of them.
_MARKERS = 2200
_STEADY_GENES = 300
#: Weights fall with this power of a reference's misfit: faster than for independent errors, since
#: a reference that is sorted or labelled differently is wrong in many genes at once.
_DISTRUST = 3
#: The share of the references' disagreement that is expected to show as noise in bulk data.
DISAGREEMENT = 0.3


@dataclass(frozen=True)
class Profiles:
    """One reference: populations x genes, NaN for a gene that it lacks.

    Attributes:
        types: each population's place among the model's cell types.
        cells: the number of cells summed in each row; None where rows are not UMI counts.
    """

    values: Floats
    types: NDArray[np.intp]
    cells: Floats | None
    study: str


@dataclass(frozen=True, eq=False)
class Atlas:
    """What the references say of a panel of genes: the markers, best first, then steady genes.

    Attributes:
        genes: the panel's places in the references' gene list.
        markers: how many of them are markers.
        profiles: types x panel, in parts per million of a type's mRNA.
        variance: the uncertainty of `profiles`.
        content: mRNA per cell relative to the other types; NaN where no reference counts it.
    """

    genes: NDArray[np.intp]
    markers: int
    profiles: Floats
    variance: Floats
    content: Floats


def build_atlas(references: Sequence[Profiles], types: int, wanted: NDArray[np.bool_]) -> Atlas:
    """Fit value = profile of the type x gain of the gene in the reference x depth of the row.

    The panel is chosen among the `wanted` genes.
    """
    raw = np.vstack([reference.values for reference in references])
    kind = np.concatenate([reference.types for reference in references])
    source = np.repeat(np.arange(len(references)), [len(r.types) for r in references])
    of_type, of_source = np.eye(types)[kind], np.eye(len(references))[source]
    seen, depth = np.isfinite(raw), np.nansum(raw, axis=1, keepdims=True)
    values = np.nan_to_num(raw) * (1e6 / depth)
    # A reference has one vote for a type, however many subsets it divides that into.
    vote = 1 / (of_source.T @ of_type)[source, kind]
    # The depth of a row with few genes is unknown until the others have given a first profile.
    weight = vote * seen.mean(axis=1) ** 4
    peers = (kind[:, None] == kind) & (source[:, None] != source)
    aligned = values
    for _ in range(_ROUNDS):
        weights = seen * weight[:, None]
        profiles = _mean(of_type.T, weights, np.sqrt(aligned)) ** 2
        expected, top = seen * profiles[kind], profiles.max(axis=0) + 3 * _FAINT
        scale = np.sqrt(expected / top).sum(axis=1) / np.sqrt(aligned / top).sum(axis=1)
        values = values * scale[:, None] ** 2
        gains = (of_source.T @ values + 3 * _FAINT) / (of_source.T @ expected + 3 * _FAINT)
        aligned = values / gains[source]
        marks = top > _MARKER_FOLD * (np.median(profiles, axis=0) + 3 * _FAINT)
        roots = np.sqrt(aligned[:, marks] / top[marks])
        weight = vote * _agreement(roots, weights[:, marks], peers, of_source)[source]

    weights, votes = seen * weight[:, None], of_type.T @ (seen * vote[:, None])
    # Sorted-cell tables leave out genes, mostly those that their types do not express.
    profiles = np.where(votes > 0, profiles, np.where(votes > 0, profiles, top).min(axis=0))
    observed = _mean(of_type.T, weights, (aligned - profiles[kind]) ** 2)
    assumed = (_OWN_ERROR * profiles + _SPILL * profiles.max(axis=0) + _FAINT) ** 2
    counted = np.array([r.cells is not None for r in references])[source]
    molecules = of_type.T @ (seen * depth * counted[:, None])
    shot = np.divide(1e6 * profiles, molecules, out=np.zeros_like(profiles), where=molecules > 0)
    variance = observed + assumed / np.maximum(votes, 0.1) + shot

    # A gene that few of the references have cannot be checked.
    usable = np.flatnonzero(wanted & (votes.max(axis=0) >= votes.max() / 4))
    usable = usable[profiles[:, usable].max(axis=0) > 0]
    steady = usable[_steady(profiles[:, usable])]
    usable = np.setdiff1d(usable, steady)
    ranked = usable[_ranked(profiles[:, usable], variance[:, usable])[:_MARKERS]]
    genes = np.concatenate([ranked, steady])
    content = _content(references, types)
    return Atlas(genes, len(ranked), profiles[:, genes], variance[:, genes], content)


def _mean(members: Floats | NDArray[np.bool_], weights: Floats, values: Floats) -> Floats:
    """For each row of `members`, the weighted mean of those rows of `values`; 0 if it has none."""
    mean: Floats = (members @ (weights * values)) / np.maximum(members @ weights, 1e-30)
    return mean


def _agreement(roots: Floats, weights: Floats, peers: NDArray[np.bool_], source: Floats) -> Floats:
    """A weight for each reference, from how well the other references predict its markers."""
    compared = (weights > 0) & (peers @ weights > 0)
    squares = source.T @ (compared * (roots - _mean(peers, weights, roots)) ** 2).sum(axis=1)
    counts = source.T @ compared.sum(axis=1)
    typical = squares.sum() / max(counts.sum(), 1) + 1e-6
    misfit = (squares + typical) / (counts + 1)
    weight: Floats = (misfit.min() / misfit) ** _DISTRUST
    return weight


def _ranked(profiles: Floats, variance: Floats) -> NDArray[np.intp]:
    """Genes in order of worth, the types taking turns to pick their best remaining marker."""
    mixed = profiles.mean(axis=0) + _FAINT
    noise = _QUIET + DISAGREEMENT * variance.mean(axis=0) / len(profiles) / mixed**2
    # How far the gene's log moves in an even mixture when the type is added, over its noise.
    score = (profiles - profiles.mean(axis=0)) / mixed / np.sqrt(noise)
    places = np.argsort(np.argsort(-score, axis=1, kind="stable"), axis=1)
    return np.argsort(places.min(axis=0), kind="stable")


def _steady(profiles: Floats) -> NDArray[np.intp]:
    """Well-expressed genes that all types share, which give the scale of a whole sample."""
    evenness = profiles.min(axis=0) / (profiles.max(axis=0) + 10 * _FAINT)
    return np.argsort(-evenness, kind="stable")[: min(_STEADY_GENES, len(evenness) // 5 + 1)]


def _content(references: Sequence[Profiles], types: int) -> Floats:
    """The median over the references of a type's UMIs per cell, relative to the other types'."""
    relative: list[list[float]] = [[] for _ in range(types)]
    for reference in references:
        if reference.cells is not None:
            totals = np.bincount(reference.types, np.nansum(reference.values, axis=1), types)
            cells = np.bincount(reference.types, reference.cells, types)
            present = np.flatnonzero(cells)
            sizes = totals[present] / cells[present]
            for place, size in zip(present, sizes / np.median(sizes), strict=True):
                relative[place].append(size)
    return np.array([np.median(sizes) if sizes else np.nan for sizes in relative])
