"""LXB: the FCS 3.0 list-mode files that a Luminex scanner writes, one for each well."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError

_HEADER_BYTES = 58
_BYTE_ORDERS = {"1,2,3,4": "<", "4,3,2,1": ">"}
_MAX_CHANNELS = 100  # The scanner writes 11.


def parse_lxb(data: bytes, path: Path) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The barcode (`RID`, 0 if unclassified) and intensity (`RP1`) of every event in `data`.

    Nothing is gated: every classified bead has `DBL` = 1, so that channel marks no doublets.
    """
    keywords = _keywords(data, path)

    def number(key: str) -> int:
        return _whole(keywords.get(key, ""), key, path)

    events, channels = number("$TOT"), number("$PAR")
    if channels > _MAX_CHANNELS:
        raise InputError(f"{path}: not a Luminex LXB file: it claims {channels:,} channels.")
    names = [keywords.get(f"$P{n}N", "").upper() for n in range(1, channels + 1)]
    order = _BYTE_ORDERS.get(keywords.get("$BYTEORD", ""))
    if (
        order is None
        or not {"RID", "RP1"} <= set(names)
        or (keywords.get("$DATATYPE"), keywords.get("$MODE")) != ("I", "L")
        or any(number(f"$P{n}B") != 32 for n in range(1, channels + 1))
    ):
        raise InputError(
            f"{path}: not a Luminex LXB file. Expected a list of 32-bit integers with the "
            "channels RID and RP1; export the well from the scanner again."
        )
    if not events:
        return np.empty(0, np.uint32), np.empty(0, np.uint32)
    start = _whole(data[26:34].decode("latin-1"), "the data offset", path) or number("$BEGINDATA")
    held = max(len(data) - start, 0) // (4 * channels)
    if held < events:
        raise InputError(
            f"{path}: truncated: it holds {held:,} of its {events:,} events. Copy it again."
        )
    table = np.frombuffer(data, f"{order}u4", events * channels, start).reshape(events, channels)
    barcodes, intensities = table[:, names.index("RID")], table[:, names.index("RP1")]
    return barcodes.astype(np.uint32), intensities.astype(np.uint32)


def _keywords(data: bytes, path: Path) -> dict[str, str]:
    if not b"FCS".startswith(data[:3]):
        raise InputError(f'{path}: not an LXB file: it does not start with "FCS".')
    truncated = InputError(f"{path}: truncated: it ends inside its header. Copy it again.")
    if len(data) < _HEADER_BYTES:
        raise truncated
    start, end = (_whole(data[i : i + 8].decode("latin-1"), "an offset", path) for i in (10, 18))
    if end >= len(data):
        raise truncated
    if start >= end:
        raise InputError(f"{path}: damaged: its header holds no keywords. Copy it again.")
    text = data[start : end + 1].decode("latin-1")
    # The first character is the delimiter, which a value writes twice to contain it.
    words = text[1:].replace(text[0] * 2, "\uffff").split(text[0])
    return {k.strip().upper(): v.strip() for k, v in zip(words[::2], words[1::2], strict=False)}


def _whole(text: str, name: str, path: Path) -> int:
    text = text.strip()
    if not text.isdecimal() or len(text) > 30:
        raise InputError(
            f"{path}: damaged: expected a number for {name}, found {text[:30]!r}. Copy it again."
        )
    return int(text)
