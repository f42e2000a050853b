"""The contest's well files, `barcode_id<TAB>FI` a line, scanned and printed by compiled code."""

import numpy as np
from numpy.typing import NDArray

from deconarena.formats.compiled import kernel

HEADER = b"barcode_id\tFI"
_TAB, _NEWLINE, _RETURN, _ZERO = b"\t\n\r0"
_MAX_DIGITS = 9  # So that a number fits 32 bits.


def parse_bead_text(data: bytes) -> tuple[NDArray[np.uint32], NDArray[np.uint32]] | None:
    """Barcodes and intensities, or None unless `data` is exactly in the contest's form."""
    if not data.startswith((HEADER + b"\n", HEADER + b"\r\n")) or not data.endswith(b"\n"):
        return None
    text = np.frombuffer(data, np.uint8, offset=data.index(b"\n") + 1)
    barcodes, intensities = np.empty((2, len(text) // 4), np.uint32)  # A line takes 4 bytes.
    count = _scan(text, barcodes, intensities)
    return None if count < 0 else (barcodes[:count], intensities[:count])


def format_bead_text(barcodes: NDArray[np.integer], intensities: NDArray[np.integer]) -> bytes:
    """The contents of a well file that holds these beads."""
    numbers = np.column_stack([barcodes, intensities]).astype(np.uint32).ravel()
    return HEADER + b"\n" + _print(numbers).tobytes()


@kernel()
def _scan(
    text: NDArray[np.uint8], barcodes: NDArray[np.uint32], intensities: NDArray[np.uint32]
) -> int:
    """The number of beads read, or -1. The newline that ends `text` stops every inner loop.

    Positions are unsigned because numba then skips its test for a negative index.
    """
    at, one, count = np.uint64(0), np.uint64(1), 0
    while at < len(text):
        start, barcode = at, 0
        while np.uint8(text[at] - _ZERO) < 10:
            barcode = barcode * 10 + text[at] - _ZERO
            at += one
        if text[at] != _TAB or at - start - one >= _MAX_DIGITS:
            return -1
        at += one
        start, intensity = at, 0
        while np.uint8(text[at] - _ZERO) < 10:
            intensity = intensity * 10 + text[at] - _ZERO
            at += one
        if at - start - one >= _MAX_DIGITS:
            return -1
        if text[at] == _RETURN:
            at += one
        if text[at] != _NEWLINE:
            return -1
        at += one
        barcodes[count], intensities[count] = barcode, intensity
        count += 1
    return count


@kernel()
def _print(numbers: NDArray[np.uint32]) -> NDArray[np.uint8]:
    at = 11 * len(numbers)  # Ten digits and a separator at most, filled from the end.
    text = np.empty(at, np.uint8)
    for position in range(len(numbers) - 1, -1, -1):
        at -= 1
        text[at] = _NEWLINE if position % 2 else _TAB
        rest = int(numbers[position])
        while True:
            at -= 1
            text[at] = _ZERO + rest % 10
            rest //= 10
            if not rest:
                break
    return text[at:]
