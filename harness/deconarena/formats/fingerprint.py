"""Telling whether two pieces of data are the same: exactly, or but for rounding.

Processors round `exp` and matrix products differently in the last digit, so one dataset has
different checksums on two machines. Its outline and its sketch stay the same.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Single-precision rounding moves a sketch by about 1e-7; replacing one typical value among a
#: million moves it by about 1e-3.
ROUNDING = 1e-5
_BLOCK = 2**14


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Data as JSON `structure`, the numeric `arrays` set aside from it, and the records in it."""

    structure: object
    arrays: Sequence[NDArray[Any]]
    records: Sequence["Fingerprint"]

    @cached_property
    def outline(self) -> str:
        """A checksum of all but the arrays' values: names, ids, types and shapes."""
        shapes = [f"{array.dtype}{array.shape}" for array in self.arrays]
        text = json.dumps([self.structure, shapes, [record.outline for record in self.records]])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    @cached_property
    def exact(self) -> str:
        """A checksum of everything."""
        total = hashlib.sha256("".join([self.outline, *(r.exact for r in self.records)]).encode())
        for array in self.arrays:
            total.update(array.reshape(-1).view(np.uint8).data)
        return total.hexdigest()[:32]

    @cached_property
    def sketch(self) -> float:
        """A weighted sum of all values, each array scaled to length one."""
        parts = [*map(_projection, self.arrays), *(record.sketch for record in self.records)]
        return float(np.resize(_weights(), len(parts)) @ parts)


def _projection(array: NDArray[Any]) -> float:
    """The array's direction along fixed weights, with its length so that rescaling shows."""
    values, weights = array.reshape(-1), _weights()
    along = squares = 0.0
    for number, start in enumerate(range(0, len(values), _BLOCK)):
        block = values[start : start + _BLOCK].astype(np.float64)
        block[~np.isfinite(block)] = -1
        along += float(weights[number % _BLOCK] * (block @ weights[: len(block)]))
        squares += float(block @ block)
    return float(along / np.sqrt(squares) + np.log(squares) / 2) if squares else 0.0


@cache
def _weights() -> NDArray[np.float64]:
    """Numbers of size 0.5 to 1.5 and either sign, the same under every version of numpy."""
    raw = np.frombuffer(hashlib.shake_128(b"sketch").digest(4 * _BLOCK), "<i4") / 2**31
    return np.asarray(raw + np.copysign(0.5, raw), np.float64)
