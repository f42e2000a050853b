"""Numba kernels that start quickly once they are cached."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.environment import Environment
from numba.core.runtime.nrt import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _MachineCode(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        """Leave out the Python globals of the functions called: unpickling them imports scipy."""
        *parts, last = super().reduce(cres)  # type: ignore[no-untyped-call]
        unused = isinstance(last, tuple) and all(isinstance(item, Environment) for item in last)
        return *parts, () if unused else last


class _ReadyCache(FunctionCache):
    """Loads machine code without first importing the compiler's library, which takes 0.4 s."""

    _impl_class = _MachineCode

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit(cache=True, nogil=True, **options)` for code on numbers and arrays alone.

    Text, sets, dicts and `print` need more of numba than is loaded here: use `njit` for those.
    """

    def compiled(function: _Function) -> _Function:
        dispatcher: Any = numba.njit(cache=True, nogil=True, **options)(function)
        if hasattr(FunctionCache, "_load_overload"):  # Not public; without it, numba's own is used.
            dispatcher._cache = _ReadyCache(function)  # type: ignore[no-untyped-call]
        ready: _Function = dispatcher
        return ready

    return compiled
