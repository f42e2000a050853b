"""Pseudo-bulk: draw cells to match given fractions, and sum their counts."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from deconarena.errors import InputError, unknown_name
from deconarena.expression.reference import Reference

CELLS = 500  # to a sample, as in the NNICE paper
#: The most values in one simulation (8 GB of float32), and the most cells drawn for it (2 GB).
MAX_VALUES = 2_000_000_000
MAX_DRAWS = 500_000_000
#: Below this many additions, a matrix product is done before the kernel has loaded.
_KERNEL_FROM = 1_000_000_000
#: Values held at a time by the matrix product.
_BLOCK = 20_000_000


def check_size(samples: int, cells: int, genes: int) -> None:
    """Stop now if a simulation of this size is empty or past the limits."""
    if samples < 1 or cells < 1:
        raise InputError(f"expected 1 or more samples and cells, found {samples} and {cells}")
    if samples * genes > MAX_VALUES or samples * cells > MAX_DRAWS:
        raise InputError(
            f"{samples:,} samples of {cells:,} cells and {genes:,} genes are past the limits of "
            f"{MAX_VALUES:,} values and {MAX_DRAWS:,} drawn cells. Ask for fewer."
        )


def dirichlet(
    types: list[str],
    samples: int,
    rng: np.random.Generator,
    *,
    concentration: float = 1.0,
    partial: float = 0.0,
) -> pd.DataFrame:
    """Samples x types of Dirichlet fractions. A `partial` share of samples lack some types."""
    if not 0 < concentration < np.inf:
        raise InputError(f"concentration: expected a number above 0, found {concentration}")
    shares = rng.dirichlet(np.full(len(types), concentration), samples) + 1e-300
    if partial and len(types) > 1:
        kept = np.where(rng.random(samples) < partial, rng.integers(1, len(types), samples), np.inf)
        shares *= rng.random(shares.shape).argsort(axis=1) < kept[:, None]
    return pd.DataFrame(shares / shares.sum(axis=1, keepdims=True), columns=types)


def mix(
    reference: Reference,
    fractions: pd.DataFrame,
    rng: np.random.Generator,
    *,
    cells: int = CELLS,
    pools: NDArray[Any] | None = None,
) -> tuple[NDArray[np.float32], pd.DataFrame, NDArray[Any]]:
    """Summed counts (samples x genes), the fractions really drawn, and each sample's pool.

    Cells are drawn with replacement. `pools` names each cell's pool, by default its donor. Samples
    take the pools in turn, and borrow from the others only a type that their own lacks.
    """
    check_size(len(fractions), cells, len(reference.genes))
    if pools is None:
        pools = np.zeros(len(reference.labels)) if reference.donors is None else reference.donors
    pool_of_cell, names = pd.factorize(pools, sort=True)
    pool_of_sample = np.arange(len(fractions)) % len(names)
    numbers = _whole_cells(fractions.to_numpy(np.float64), cells)
    ends = numbers.cumsum(axis=1)
    draws = np.empty((len(fractions), cells), np.int32)
    slots = np.arange(cells)
    for column, name in enumerate(fractions.columns):
        if not numbers[:, column].any():
            continue
        members = np.flatnonzero(reference.labels == name)
        if not len(members):
            raise unknown_name("cell type", name, reference.cell_types)
        members = members[np.argsort(pool_of_cell[members], kind="stable")]
        sizes = np.bincount(pool_of_cell[members], minlength=len(names))
        first = np.where(sizes > 0, sizes.cumsum() - sizes, 0)[pool_of_sample]
        size = np.where(sizes > 0, sizes, len(members))[pool_of_sample]
        wanted, end = numbers[:, column], ends[:, column, None]
        picks = rng.random(wanted.sum()) * size.repeat(wanted)
        places = (slots >= end - wanted[:, None]) & (slots < end)
        draws[places] = members[first.repeat(wanted) + picks.astype(np.intp)]
    drawn = pd.DataFrame(numbers / cells, fractions.index, fractions.columns)
    return sum_cells(reference.counts, draws), drawn, np.asarray(names)[pool_of_sample]


def _whole_cells(shares: NDArray[np.float64], cells: int) -> NDArray[np.int64]:
    """Numbers of cells that add up to `cells`, by largest remainder."""
    totals = shares.sum(axis=1, keepdims=True)
    if not (np.isfinite(shares).all() and (shares >= 0).all() and (totals > 0).all()):
        raise InputError("expected fractions of 0 or more, with some above 0 in each sample")
    exact = shares / totals * cells
    numbers = exact.astype(np.int64)
    rank = (numbers - exact).argsort(axis=1).argsort(axis=1)
    return np.asarray(numbers + (rank < cells - numbers.sum(axis=1, keepdims=True)))


def sum_cells(counts: sparse.csr_array, draws: NDArray[np.int32]) -> NDArray[np.float32]:
    """For each row of `draws`, the sum of those rows of `counts` (cells x genes)."""
    if draws.min() < 0 or draws.max() >= counts.shape[0]:
        raise IndexError("a drawn cell is not in the counts")
    out = np.zeros((len(draws), counts.shape[1]), np.float32)
    by_gene = sparse.csc_array(counts)
    if draws.size * counts.shape[1] >= _KERNEL_FROM:
        by_gene = _add_small_counts(by_gene, draws, out)
    genes = np.flatnonzero(np.diff(by_gene.indptr))
    width = max(1, _BLOCK // counts.shape[0])
    step = max(1, _BLOCK // max(counts.shape[0], draws.shape[1], min(width, len(genes))))
    for first in range(0, len(genes), width):
        columns = genes[first : first + width]
        block = by_gene[:, columns].astype(np.float32).toarray(order="C")
        for start in range(0, len(draws), step):
            some = draws[start : start + step]
            layout = (some.ravel(), np.arange(len(some) + 1) * some.shape[1])
            times = sparse.csr_array(
                (np.ones(some.size, np.float32), *layout), (len(some), len(block))
            )
            # A dense product does about ten times as much in a second as a sparse one.
            dense = len(block) < 10 * some.shape[1]
            out[start : start + step, columns] += (times.toarray() if dense else times) @ block
    return out


def _add_small_counts(
    by_gene: sparse.csc_array, draws: NDArray[np.int32], out: NDArray[np.float32]
) -> sparse.csc_array:
    """Sum into `out` the whole part of each count up to the kernel's cap; give what is left."""
    from deconarena.tasks.fractions.summation import CAP, RUN, TILE, add_cells

    cells, genes = by_gene.shape
    # The tile's last row is a cell without counts, which fills up each sample's last run.
    padded = np.pad(draws, ((0, 0), (0, -draws.shape[1] % RUN)), constant_values=cells)
    padded = np.ascontiguousarray(padded, np.int32)
    by_gene.sum_duplicates()
    rest = []
    for first in range(0, genes, TILE):
        part = by_gene[:, first : first + TILE]
        small = np.clip(part.data, 0, CAP).astype(np.uint8)
        tile = np.zeros((cells + 1, TILE), np.uint8)
        tile[part.indices, np.arange(part.shape[1]).repeat(np.diff(part.indptr))] = small
        add_cells(tile, padded, out, first)
        part.data = part.data - small
        part.eliminate_zeros()
        rest.append(part.copy())  # The copy lets go of the room that the zeros took.
    return sparse.hstack(rest, format="csc")
