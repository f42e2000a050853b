"""Pure functions of predictions and truth: scores, ranks, audits, ensembles, gate and report.

`deconarena.board(run)` is also the Python form of the `board` command, so this package is callable.
"""

import sys
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        from deconarena.board.reading import board

        return board(*arguments, **options)


sys.modules[__name__].__class__ = _Callable
