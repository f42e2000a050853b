"""The contest's well files, `barcode_id<TAB>FI` a line, scanned and printed by compiled code."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from deconarena.formats.compiled import kernel

HEADER = b"barcode_id\tFI"
_TAB, _NEWLINE, _ZERO = b"\t\n0"
_EACH_BYTE = uint64(0x0101010101010101)


def parse_bead_text(data: bytes) -> tuple[NDArray[np.uint32], NDArray[np.uint32]] | None:
    """Barcodes and intensities, or None unless `data` is exactly in the contest's form.

    That has numbers of up to six digits, so each fits one 64-bit word with its two separators.
    """
    if data.startswith(HEADER + b"\r\n"):
        data = data.replace(b"\r\n", b"\n")
    if not data.startswith(HEADER + b"\n") or not data.endswith(b"\n"):
        return None
    text = np.frombuffer(data, np.uint8, offset=len(HEADER) + 1)
    # Overlapping words: each ends in one byte of `text`, and the first reach into the header.
    words: NDArray[uint64] = np.ndarray(len(text), "<u8", data, len(HEADER) + 1 - 7, [1])
    fields = np.empty(len(text), uint64)
    lines, odd = divmod(_gather(text, words, fields), 2)
    barcodes, intensities = np.empty((2, lines), np.uint32)
    return None if odd or _convert(fields, barcodes, intensities) else (barcodes, intensities)


def format_bead_text(barcodes: NDArray[np.integer], intensities: NDArray[np.integer]) -> bytes:
    """The contents of a well file that holds these beads."""
    numbers = np.column_stack([barcodes, intensities]).astype(np.uint32).ravel()
    return HEADER + b"\n" + _print(numbers).tobytes()


@kernel()
def _gather(text: NDArray[np.uint8], words: NDArray[uint64], fields: NDArray[uint64]) -> int:
    """Keep the words that end in a separator, and give their number.

    Numbers differ in length, so a branch on each byte would be mispredicted once a line.
    Positions are unsigned because numba then skips its test for a negative index.
    """
    count = uint64(0)
    for at in range(uint64(len(text))):
        fields[count] = words[at]
        count += uint64(text[at] < _ZERO)
    return int(count)


@kernel()
def _convert(
    fields: NDArray[uint64], barcodes: NDArray[np.uint32], intensities: NDArray[np.uint32]
) -> int:
    """Fill in each line's numbers, and give the number of malformed fields."""
    malformed = 0
    for line in range(len(barcodes)):
        barcodes[line], first = _number(fields[2 * line], _NEWLINE, _TAB)
        intensities[line], second = _number(fields[2 * line + 1], _TAB, _NEWLINE)
        malformed += 2 - first - second
    return malformed


@kernel(inline="always")
def _number(field: uint64, before: int, after: int) -> tuple[uint64, bool]:
    """The number that ends a field, and whether it stands between those two separators."""
    byte, text = uint64(8), field << uint64(8)
    digits = text ^ _EACH_BYTE * uint64(_ZERO)
    # `rest` covers the last byte that is no digit, and all the bytes before it.
    rest = (digits & _EACH_BYTE * uint64(0x7F)) + _EACH_BYTE * uint64(0x80 - 10) | digits
    rest = rest >> uint64(7) & _EACH_BYTE
    for distance in (8, 16, 32):
        rest |= rest >> uint64(distance)
    rest *= uint64(0xFF)
    opened = (text ^ _EACH_BYTE * uint64(before)) & (rest ^ rest >> byte) == 0
    closed = field >> uint64(56) == after
    # Each product joins neighbours: digits into pairs, pairs into fours, fours into the number.
    pairs = (digits & ~rest) * uint64(10 << 8 | 1) >> byte & uint64(0x00FF00FF00FF00FF)
    fours = pairs * uint64(100 << 16 | 1) >> uint64(16) & uint64(0x0000FFFF0000FFFF)
    number = fours * uint64(10_000 << 32 | 1) >> uint64(32)
    return number, opened & closed & (~rest != 0)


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
