"""Rows of numbers as tab-separated text, several times faster than Python formats them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

_GROUP = 10_000  # Four digits, which are looked up as one 32-bit word.
_BLOCK = 2**15  # Values formatted at a time, so that the work stays in the processor's cache.


def formatted_rows(values: NDArray[np.float64], decimals: int | None) -> Iterator[str]:
    """Each row with a tab before every number. With `decimals` None, no digit is lost."""
    template = ("\t%r" if decimals is None else f"\t%.{decimals}f") * values.shape[1]
    step = max(_BLOCK // max(values.shape[1], 1), 1)
    tables = _digit_tables()
    for start in range(0, len(values), step):
        block = np.ascontiguousarray(values[start : start + step])
        if decimals in (0, 4) and not (np.abs(block) >= _GROUP**2 - 1).any():
            yield from _looked_up(block, bool(decimals), tables)
        else:
            yield from ((template % tuple(row)).replace("nan", "NaN") for row in block.tolist())


def _word(text: bytes) -> np.uint32:
    word: np.uint32 = np.frombuffer(text.ljust(4, b"\0"), np.uint32)[0]
    return word


def _digit_tables() -> NDArray[np.uint32]:
    """0 to 9999 as words: with leading zeros, and with NUL bytes in their place."""
    numbers, places = np.arange(_GROUP)[:, None], np.array([1000, 100, 10, 1])
    padded = (numbers // places % 10 + ord("0")).astype(np.uint8)
    return np.stack([padded, padded * (np.maximum(numbers, 1) >= places)]).view(np.uint32)[..., 0]


def _looked_up(block: NDArray[np.float64], fraction: bool, tables: NDArray[np.uint32]) -> list[str]:
    padded, bare = tables
    missing = np.isnan(block)
    scaled = np.rint(np.abs(np.where(missing, 0, block)) * _GROUP**fraction).astype(np.int64)
    whole = scaled // _GROUP**fraction
    upper = whole // _GROUP
    lower = whole - upper * _GROUP
    words = np.empty((*block.shape, 5 if fraction else 3), np.uint32)
    words[..., 0] = np.where(block < 0, _word(b"\t-"), _word(b"\t"))
    words[..., 1] = bare[upper] * (upper > 0)
    words[..., 2] = np.where(upper > 0, padded[lower], bare[lower])
    if fraction:
        words[..., 3], words[..., 4] = _word(b"."), padded[scaled - whole * _GROUP]
    words[missing] = [_word(b"\tNaN")] + [0] * (words.shape[-1] - 1)
    return [row.tobytes().translate(None, b"\0").decode() for row in words]
