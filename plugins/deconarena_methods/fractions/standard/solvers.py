"""Least squares for many samples at once, shared by the standard methods.

A design is genes x types; targets and weights are samples x genes. With few types a fit needs only
its normal equations, and one matrix product gives those of every sample.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Added to a Gram matrix of unit diagonal so that identical columns can be solved: a few hundred
# times the rounding error, far below anything that a result shows.
RIDGE = 1e-14
# A coefficient or gradient of a unit-scaled problem this close to zero is rounding error.
ROUNDING = 1e-13
# Exchanging every wrong variable at once nearly always ends within this many rounds.
BLOCK_ROUNDS = 8
SINGLE_ROUNDS = 40
# Values in one block of samples: its working arrays then stay in the processor's cache.
BLOCK_VALUES = 2**16


class Design:
    """A genes x types matrix, with the products of its columns that weighted fits share."""

    def __init__(self, matrix: Floats) -> None:
        self.matrix = np.ascontiguousarray(matrix, dtype=np.float64)
        types = self.matrix.shape[1]
        first, second = np.triu_indices(types)
        self.products = self.matrix[:, first] * self.matrix[:, second]
        self._place = np.empty((types, types), dtype=np.intp)
        self._place[first, second] = self._place[second, first] = np.arange(len(first))

    def unpack(self, sums: Floats) -> Floats:
        """Gram matrices (... x types x types) from sums of rows of `products`."""
        return np.take(sums, self._place, axis=-1)

    def gram(self, weights: Floats) -> Floats:
        """X'WX for each row of `weights`: samples x types x types."""
        return self.unpack(weights @ self.products)

    def equations(self, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """X'WX and X'Wy for each sample."""
        return self.gram(weights), (weights * targets) @ self.matrix

    def fitted(self, coefficients: Floats) -> Floats:
        """The samples x genes values that `coefficients` predict."""
        return coefficients @ self.matrix.T


def in_parallel(solve: Callable[[slice], Floats], samples: int, size: int) -> Floats:
    """Join what `solve` gives for each run of `size` samples.

    The cores that the linear-algebra library may use go to whole runs instead: its own threads cost
    more than they gain on such small products, and stall each other on a busy machine.
    """
    runs = [slice(start, start + size) for start in range(0, samples, size)]
    blas = ThreadpoolController().select(user_api="blas")
    cores = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=1), ThreadPoolExecutor(cores) as pool:
        return np.concatenate(list(pool.map(solve, runs)))


def in_blocks(solve: Callable[[Floats], Floats], targets: Floats, width: int = 1) -> Floats:
    """Apply `solve` to a few samples at a time. `width` is the problems it makes of each."""
    size = max(1, BLOCK_VALUES // (targets.shape[1] * width))
    return in_parallel(lambda rows: solve(np.ascontiguousarray(targets[rows])), len(targets), size)


def shares(amounts: Floats) -> Floats:
    """Each row over its sum. A row of zeros stays so."""
    total = amounts.sum(axis=-1, keepdims=True)
    result: Floats = amounts / np.where(total == 0, 1, total)
    return result


def _unit_diagonal(gram: Floats) -> tuple[Floats, Floats]:
    norm = np.sqrt(np.einsum("...ii->...i", gram))
    norm = np.where(norm > 0, norm, 1)
    scaled = gram / (norm[..., :, None] * norm[..., None, :])
    np.einsum("...ii->...i", scaled)[...] = 1 + RIDGE
    return scaled, norm


def _solve_on(gram: Floats, moment: Floats, free: Mask | None) -> Floats:
    if free is not None:
        gram = np.where(free[..., :, None] & free[..., None, :], gram, np.eye(free.shape[-1]))
        moment = moment * free
    return np.asarray(np.linalg.solve(gram, moment[..., None])[..., 0], dtype=np.float64)


def unconstrained(gram: Floats, moment: Floats, free: Mask | None = None) -> Floats:
    """Solve the normal equations, holding at zero the coefficients that are not `free`."""
    scaled, norm = _unit_diagonal(gram)
    return _solve_on(scaled, moment / norm, free) / norm


def nonnegative(gram: Floats, moment: Floats, start: Floats | None = None) -> Floats:
    """Minimise x'Gx/2 - m'x over x >= 0 by block principal pivoting (Judice and Pires 1994).

    `gram` is one matrix or one for each sample. `start` is a nearby solution, such as the last.
    """
    scaled, norm = _unit_diagonal(gram)
    scaled = np.broadcast_to(scaled, (*moment.shape, moment.shape[1]))
    moment = moment / norm
    size = np.abs(moment).max(axis=1, keepdims=True)
    moment = moment / np.where(size > 0, size, 1)
    solution = np.zeros_like(moment)
    free = np.ones(moment.shape, dtype=bool) if start is None else start > 0
    todo = np.arange(len(moment))
    for turn in range(BLOCK_ROUNDS + SINGLE_ROUNDS):
        solution[todo] = x = _solve_on(scaled, moment, free)
        gradient = np.einsum("nij,nj->ni", scaled, x) - moment
        wrong = np.where(free, x, gradient) < -ROUNDING
        if turn >= BLOCK_ROUNDS:
            # Murty's rule, one exchange at a time, cannot cycle.
            wrong &= wrong.cumsum(axis=1) == 1
        left = wrong.any(axis=1)
        todo, scaled, moment, free = todo[left], scaled[left], moment[left], (free ^ wrong)[left]
        if not len(todo):
            break
    for row, one_gram, one_moment in zip(todo, scaled, moment, strict=True):
        solution[row] = _lawson_hanson(one_gram, one_moment)
    result: Floats = np.maximum(solution, 0) * size / norm
    return result


def _lawson_hanson(gram: Floats, moment: Floats) -> Floats:
    """One nearly singular problem, on which pivoting is at the mercy of rounding."""
    from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(gram)
    root = np.sqrt(np.maximum(values, RIDGE))
    solution: Floats = nnls((vectors * root).T, moment @ vectors / root, maxiter=100 * len(root))[0]
    return solution


def at_most_one(gram: Floats, moment: Floats) -> Floats:
    """Minimise x'Gx/2 - m'x over x >= 0 with sum(x) <= 1, for one Gram matrix."""
    solution = nonnegative(gram, moment)
    over = solution.sum(axis=1) > 1
    if over.any():
        # Here the sum is exactly one, where the objective is x'Hx/2 plus a constant. The point of
        # the simplex with the least x'Hx is the minimiser of u'Hu/2 - sum(u) over u >= 0, rescaled.
        m = moment[over]
        offset = (m * unconstrained(gram, m)).sum(axis=1) + gram.diagonal().mean()
        shifted = gram - m[:, :, None] - m[:, None, :] + offset[:, None, None]
        solution[over] = shares(nonnegative(shifted, np.ones_like(m), solution[over]))
    return solution


def nnls(design: Floats, targets: Floats) -> Floats:
    """Non-negative least squares of every sample on one design: samples x types."""
    return nonnegative(design.T @ design, targets @ design)
