"""The `rdata` package's parser, with a limit on unpacking and a fast path for strings."""

import bz2
import gzip
import io
import lzma
import re
import struct
import warnings
from pathlib import Path
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, parse_data
from rdata.parser._xdr import ParserXDR

from deconarena.formats import limits

# The layout is that of "R Internals", section 1.8, Serialization Formats.
_XDR_START = re.compile(rb"(RDX[23]\n)?X\n")
_STRING_HEAD = struct.Struct(">ii")  # Flags, and a length that is -1 for NA.
_CHARSXP = 9
_LATIN1 = 1 << 14
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_CHUNK = 1 << 24


def parse_r(path: Path) -> Any:
    """The root `RObject` of a file. Character vectors may hold `str` and None, not `RObject`s."""
    with path.open("rb") as file:
        opener = _OPENERS.get(file.read(2), open)
    with opener(path, "rb") as file, io.BytesIO() as buffer:
        while chunk := file.read(_CHUNK):
            buffer.write(chunk)
            limits.check_bytes(path, buffer.tell(), limits.MAX_UNPACKED_BYTES)
        data = buffer.getvalue()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of endings that do not fit, and tags that it skips.
        if start := _XDR_START.match(data):
            return _Parser(data, start.end()).parse_all().object
        return parse_data(data).object


class _Parser(ParserXDR):
    """Reads a character vector in one loop: gene names are most of the time that a file takes."""

    def __init__(self, data: bytes, start: int) -> None:
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
        )
        self.data = data
        self.file = io.BytesIO(data)
        self.file.seek(start)

    def _parse_vector_value(self, *tables: Any, **named: Any) -> list[Any]:
        data, position = self.data, self.file.tell() + 4
        if data[position + 3 : position + 4] != bytes([_CHARSXP]):
            return super()._parse_vector_value(*tables, **named)
        strings: list[str | None] = []
        for _ in range(self.parse_int()):
            flags, length = _STRING_HEAD.unpack_from(data, position)
            start = position + _STRING_HEAD.size
            position = start + max(length, 0)
            text = data[start:position].decode("latin-1" if flags & _LATIN1 else "utf-8", "replace")
            strings.append(None if length < 0 else text)
        if position > len(data):
            raise EOFError("cut short")
        self.file.seek(position)
        return strings
