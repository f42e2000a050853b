"""Finding one sample under two names, by its content.

Correlation cannot tell a copy from a technical replicate: both reach 0.999. What a copy lacks is
noise of its own, and three tests look for that lack.

- Rescaling, logarithms and rounding never swap two genes' order. Fresh noise swaps many.
- Dividing by gene lengths keeps the undetected genes. A replicate loses a third of those seen once.
- Any other factor for each gene cancels between two copied samples.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.expression.bulk import Bulk

Pair = tuple[int, int]

_FEWEST_GENES = 10
_MOST_GENES = 2000
#: Genes, or pairs of them, on which every sample is compared with every other.
_SCREENED = 256
#: The share of neighbouring genes that a copy may swap: mapping ids adds a few genes together.
_SWAPS_ALLOWED = 0.1
#: Among this many genes, noise of 0.01% swaps some pair, so an unchanged order alone is proof.
_GENES_FOR_ORDER_ALONE = 500
#: The relative error of a value that was printed with four significant digits.
_PRINTING_ERROR = 1e-4
#: Replicates agree to about 5% by themselves, so only digits beyond that, summed over genes, count.
_REPLICATE_ERROR, _DIGITS_OF_PROOF = 0.05, 6
#: A Poisson replicate detects all of this many genes seen once with probability 0.63^20 = 1e-4.
_SINGLETONS = 20
#: A root mean square difference of natural logs that rounding stays below and biology above.
_DISTINCT = 0.02
#: Two pairs' gene factors are equal if they differ by this share of what separates two samples.
_EQUAL_FACTORS = 0.005
#: Candidates come nearest first, so after this many failures the rest would fail too.
_MISSES = 3


def same_samples(a: Bulk, b: Bulk) -> list[tuple[str, str]]:
    """The pairs of ids, one from `a` and one from `b`, that are one measurement.

    A copy is found after rescaling, logging, rounding, a change of unit or gene ids, and with its
    genes reordered or cut down to ten. Noise-free mixtures that agree to four digits count as one.
    """
    if not len(a.samples) or not len(b.samples):
        return []
    first, second = _comparable(a, b)
    if len(first.genes) < _FEWEST_GENES:
        return []
    pairs = {*_same_order(first, second), *_same_up_to_gene_factors(first, second)}
    pairs.update(_converted(first, second))
    pairs.update((i, j) for j, i in _converted(second, first))
    return [(str(a.samples[i]), str(b.samples[j])) for i, j in sorted(pairs)]


def _comparable(a: Bulk, b: Bulk) -> tuple[Bulk, Bulk]:
    """Both on the same expressed genes, evenly spread from the lowest level to the highest."""
    if a.gene_kind != b.gene_kind and "probe" not in (a.gene_kind, b.gene_kind):
        from deconarena.expression.genes import map_genes

        if len(a.samples) < len(b.samples):
            a = map_genes(a, b.gene_kind)
        else:
            b = map_genes(b, a.gene_kind)
    _, in_a, in_b = np.intersect1d(
        a.genes.to_numpy(str), b.genes.to_numpy(str), return_indices=True
    )
    level, other = (bulk.values[:: len(bulk.samples) // 200 + 1].mean(axis=0) for bulk in (a, b))
    order = np.argsort(level[in_a], kind="stable")
    order = order[np.abs(level[in_a] * other[in_b])[order] > 0]
    order = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_GENES)).astype(np.intp)]
    return a.take_genes(in_a[order]), b.take_genes(in_b[order])


def _same_order(a: Bulk, b: Bulk) -> Iterator[Pair]:
    # Genes next to each other in level are the ones whose order differs between samples.
    lower = np.arange(len(a.genes) - 1)[-2 * _SCREENED :: 2]
    signs_a, signs_b = (
        np.sign(bulk.values[:, lower + 1].astype(np.float64) - bulk.values[:, lower]).astype("f4")
        for bulk in (a, b)
    )
    ordered = np.abs(signs_b) @ np.abs(signs_a).T
    swapped = (ordered - signs_b @ signs_a.T) / 2
    close = (swapped <= _SWAPS_ALLOWED * ordered) & (ordered > 0)
    if not close.any():
        return
    shapes_a, shapes_b = _shapes(a), _shapes(b)
    lengths = (shapes_a**2).sum(axis=1)
    suspects = np.flatnonzero(close.any(axis=1))
    for block in np.array_split(suspects, len(suspects) // _SCREENED + 1):
        for j, distances in zip(block, lengths - 2 * shapes_b[block] @ shapes_a.T, strict=True):
            rows = np.flatnonzero(close[j])
            misses = 0
            for i in rows[np.lexsort((distances[rows], swapped[j, rows]))]:
                if _is_copy(_row(a, i), _row(b, j)):
                    yield int(i), int(j)
                elif (misses := misses + 1) == _MISSES:
                    break


def _row(bulk: Bulk, position: int) -> Bulk:
    values = bulk.values[position : position + 1].astype(np.float64)
    return replace(bulk, values=values, samples=bulk.samples[:1], factors=None)


def _is_copy(a: Bulk, b: Bulk) -> bool:
    x, y = a.values[0], b.values[0]
    order = np.lexsort((y, x))
    steps = np.diff(y[order])[np.diff(x[order]) > 0]
    swaps, moves = (steps < 0).sum(), (steps != 0).sum()
    if moves < 2 or swaps > _SWAPS_ALLOWED * moves:
        return False
    detected = (x > x.min()) & (y > y.min())
    if not swaps and detected.sum() >= _GENES_FOR_ORDER_ALONE:
        return True
    if moves < _FEWEST_GENES - 2:
        return False
    x, y = (np.exp2(s.values[0]) if s.unit == "log2" else s.values[0] for s in (a, b))
    genes = detected & (x > 0) & (y > 0)
    exact = np.full(genes.sum(), _PRINTING_ERROR)
    errors = exact, exact + _rounding(a, genes) + _rounding(b, genes)
    return any(_on_one_line(x[genes], y[genes], error) for error in errors)


def _on_one_line(x: NDArray[Any], y: NDArray[Any], error: NDArray[Any]) -> bool:
    """Whether only a factor, a pseudocount and these relative errors lie between the values."""
    if np.maximum(np.log10(_REPLICATE_ERROR / error), 0).sum() < _DIGITS_OF_PROOF:
        return False
    design = np.column_stack([x, np.ones(len(x))]) / (y * error)[:, None]
    kept = np.ones(len(x), bool)
    for _ in range(3):  # Each pass leaves out more of the genes that mapping has changed.
        line = np.linalg.lstsq(design[kept], 1 / error[kept])[0]
        residuals = np.abs(design @ line - 1 / error)
        kept = residuals <= np.quantile(residuals, 1 - _SWAPS_ALLOWED)
    return bool(np.quantile(residuals, 1 - _SWAPS_ALLOWED) <= 1)


def _rounding(sample: Bulk, genes: NDArray[np.bool_]) -> NDArray[Any]:
    """The largest relative error of each value, from the decimals that the sample has."""
    values = sample.values[0, genes]
    steps = (10.0**-decimals for decimals in range(5))
    step = next((s for s in steps if np.allclose(values / s, np.rint(values / s), 1e-7, 1e-6)), 0)
    if sample.unit == "log2":
        return np.full(len(values), step / 2 * np.log(2))
    return np.asarray(step / 2 / values)


def _shapes(bulk: Bulk) -> NDArray[np.float64]:
    """The logs of the highest genes, with each sample's scale taken out."""
    top = bulk.take_genes(np.arange(len(bulk.genes))[-_SCREENED:])
    linear = replace(top, values=top.values.astype(np.float64)).to("linear").values
    floor = 1e-9 * np.abs(linear).max(axis=1, keepdims=True) + np.finfo(float).tiny
    logs = np.log(np.maximum(linear, floor))
    return np.asarray((logs - logs.mean(axis=1, keepdims=True)) / np.sqrt(logs.shape[1]))


def _same_up_to_gene_factors(a: Bulk, b: Bulk) -> Iterator[Pair]:
    if min(len(a.samples), len(b.samples)) < 2:
        return
    shapes_a, shapes_b = _shapes(a), _shapes(b)
    own_a, own_b = ((s - s.mean(axis=0)).astype(np.float32) for s in (shapes_a, shapes_b))
    distances = (own_a**2).sum(axis=1) - 2 * own_b @ own_a.T
    nearest = distances.argmin(axis=1)
    distances[np.arange(len(nearest)), nearest] = np.inf
    margin = np.linalg.norm(own_a[nearest] - own_a[distances.argmin(axis=1)], axis=1)
    factors = shapes_b - shapes_a[nearest]
    # Among densely packed mixtures some differences agree by chance.
    rows = np.flatnonzero((margin > _DISTINCT) & (np.linalg.norm(factors, axis=1) > _DISTINCT))
    factors, lengths = factors[rows], (factors[rows] ** 2).sum(axis=1)
    for block in np.array_split(np.arange(len(rows)), len(rows) // _SCREENED + 1):
        allowed = _EQUAL_FACTORS * np.minimum.outer(margin[rows[block]], margin[rows])
        equal = lengths[block, None] + lengths - 2 * factors[block] @ factors.T < allowed**2
        equal &= nearest[rows[block], None] != nearest[rows]
        yield from ((int(nearest[j]), int(j)) for j in rows[block[equal.any(axis=1)]])


def _converted(counts: Bulk, other: Bulk) -> Iterator[Pair]:
    """Copies in `other` of fragment counts that were divided by gene length, or the reverse."""
    if (counts.unit, counts.platform) != ("counts", "rna-seq") or other.unit == "counts":
        return
    by_pattern = defaultdict(list)
    for j, pattern in enumerate(np.packbits(other.values > 0, axis=1)):
        by_pattern[pattern.tobytes()].append(j)
    rare = np.minimum((counts.values == 1).sum(axis=1), (counts.values == 0).sum(axis=1))
    for i in np.flatnonzero(rare >= _SINGLETONS):
        yield from ((int(i), j) for j in by_pattern[np.packbits(counts.values[i] > 0).tobytes()])
    if counts.gene_kind == "symbol" and other.platform == "rna-seq":
        from deconarena.expression.genes import gene_lengths

        try:
            lengths = gene_lengths().reindex(counts.genes).to_numpy(np.float64)
        except InputError:  # Without the table, no conversion with it can have been made here.
            return
        if len(known := np.flatnonzero(np.isfinite(lengths))) >= _FEWEST_GENES:
            counts = counts.take_genes(known)
            rates = replace(counts, values=counts.values / lengths[known], unit="linear")
            yield from _same_order(*_comparable(rates, other))
