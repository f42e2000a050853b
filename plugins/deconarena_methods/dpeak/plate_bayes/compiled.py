"""How the kernels of `plate-bayes` are compiled, and the types that they pass."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from deconarena.formats import compiled

Singles = NDArray[np.float32]
Numbers = tuple[Any, ...]
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Approximate reciprocals are left out: they are
# slower than division here.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "nnan"},
    "error_model": "numpy",
}


def kernel(function: Function) -> Function:
    """Compile `function`, and keep the result on disk."""
    return compiled.kernel(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile `function` into each kernel that calls it."""
    return cast(Function, njit(inline="always", **_OPTIONS)(function))
