"""Delimited text, plain or gzipped, as a stream of rows."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from deconarena.errors import InputError
from deconarena.formats import limits
from deconarena.formats.grid import FIELD, Grid, Row, take_head
from deconarena.formats.numbers import is_number

_GZIP = b"\x1f\x8b"
#: A separator shows in the start of a line as well as in all of it.
_SNIFFED = 1000
_CHUNK = 1 << 24


@contextmanager
def open_delimited(path: Path, magic: bytes, *, numeric: bool) -> Iterator[Grid]:
    """The rows of a UTF-8 file whose first bytes are `magic`."""
    zipped = magic.startswith(_GZIP)
    try:
        with (
            path.open("rb") as raw,
            io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if zipped else raw, "utf-8-sig") as file,
        ):
            lines = _numbered(path, iter(lambda: file.readline(limits.MAX_LINE + 1), ""))
            head = take_head(lines)
            notes = []
            if any(text.startswith(("!Series_", "!series_matrix_")) for _, text in head):
                lines, notes = _series_matrix(path, chain(head, lines)), ["GEO series matrix"]
                head = take_head(lines)
            spaced = numeric or not {".csv", ".tsv"} & {end.lower() for end in path.suffixes}
            separator = _separator([text for _, text in head], spaced)
            cells = sum(text.count(separator) + 1 for _, text in head)
            if cells * path.stat().st_size > limits.MAX_CELLS * raw.tell():
                _check_length(path, zipped, head[-1][1].count(separator) + 1)
            rows = _rows(path, chain(head, lines), separator)
            yield Grid(str(path), "line", rows, notes, separator)
    except UnicodeDecodeError as error:
        raise InputError(
            f'{path}: not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8") or as .xlsx.'
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: damaged or cut short ({error}). Fetch it again.") from error


def _check_length(path: Path, zipped: bool, width: int) -> None:
    """Count the lines of a file that looks too large, which is far quicker than parsing them."""
    rows = size = 0
    with gzip.open(path) if zipped else path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            rows, size = rows + chunk.count(b"\n"), size + len(chunk)
            limits.check_shape(path, rows, width)
            limits.check_bytes(path, size)


def _numbered(path: Path, lines: Iterator[str]) -> Iterator[Row]:
    size = 0
    for number, line in enumerate(lines, 1):
        if len(line) > limits.MAX_LINE:
            raise InputError(
                f"{path}, line {number}: over the limit of {limits.MAX_LINE:,} characters."
            )
        size += len(line)
        if size > limits.MAX_BYTES:
            limits.check_bytes(path, size, limits.MAX_BYTES)
        if not line.isspace():
            yield number, line.rstrip("\n")


def _series_matrix(path: Path, lines: Iterator[Row]) -> Iterator[Row]:
    """The table of a GEO series matrix, which lies between two marker lines."""
    for _, text in lines:
        if text.startswith("!series_matrix_table_begin"):
            break
    for count, line in enumerate(lines):
        if line[1].startswith("!series_matrix_table_end"):
            if count > 1:
                return
            raise InputError(
                f"{path}: this GEO series matrix holds no values, as is usual for sequencing. "
                "Use the series' supplementary file of counts."
            )
        yield line
    raise InputError(f"{path}: the GEO series matrix is cut short. Fetch it again.")


def _separator(lines: list[str], spaced: bool) -> str:
    """The separator that gives the most numbers and then the most even rows. Tabs come first."""
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?', lines[0])):
        return stated[1]
    lines = [line for line in lines if not line.startswith("#")] or lines
    lines = [re.sub(r'"([^"]*)"', _masked, line[:_SNIFFED]) for line in lines]
    present = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    present["|"] = sum(line.count("|") == lines[0].count("|") > 0 for line in lines)
    present[" "] = sum(" " in line.strip() for line in lines) if spaced else 0
    if present["\t"] and present["\t"] * 2 >= max(present[";"], present[","]):
        return "\t"

    def merit(mark: str) -> tuple[int, int]:
        numbers = sum(is_number(cell.strip()) for line in lines[-20:] for cell in line.split(mark))
        return numbers, max(Counter(line.count(mark) for line in lines if mark in line).values())

    for marks in (";,", "| "):
        if likely := [mark for mark in marks if present[mark] * 3 > len(lines)]:
            return max(likely, key=merit)
    return max(",;", key=present.__getitem__) if present[","] + present[";"] else "\t"


def _masked(quoted: re.Match[str]) -> str:
    return "0" if is_number(quoted[1]) else "x"


def _rows(path: Path, lines: Iterator[Row], separator: str) -> Iterator[Row]:
    for number, line in lines:
        if separator == " ":
            line = line.strip()
        if '"' not in line:
            yield (
                number,
                FIELD.join(line.split()) if separator == " " else line.replace(separator, FIELD),
            )
            continue
        # Often only the id is quoted, and the rest of a long line needs no parsing.
        end = line.find(separator, line.rfind('"'))
        unclosed = line.count('"') % 2 == 1
        if end < 0 or unclosed or separator == " ":
            end = len(line)
        pieces = chain([line[:end]], ("\n" + text for _, text in lines))
        reader = csv.reader(pieces, delimiter=separator, skipinitialspace=True, strict=unclosed)
        try:
            yield number, FIELD.join(next(reader)) + line[end:].replace(separator, FIELD)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {number}: a quotation mark is not closed properly ({error})."
            ) from error
