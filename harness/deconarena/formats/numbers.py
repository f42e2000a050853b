"""Numbers as people write them: missing marks, decimal commas, thousands and per cent."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"})
MISSING_NUMBER = MISSING_TEXT | {"na", "NAN", "null", "NULL", "None", "-", "."}

_GROUPING = " \u00a0\u202f'\u2019"
_MINUS = "\u2212"
_NUMBER_LIKE = re.compile(rf"[-+{_MINUS}]?[.,]?\d[\d.,{_GROUPING}]*([eE][-+]?\d+)?\s?%?")
#: 1,234 or 1.234: a thousand and more, or one and a bit.
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
#: This many cells show a table's habits, and fewer than `_FEW` may look alike by chance.
_GLANCE, _FEW = 1000, 10
_OTHER_MARK = {".": ",", ",": "."}


def _syntax(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_GROUPING}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?[ {_GROUPING[1:3]}]?%?$"


def is_number(cell: str) -> bool:
    """Whether `cell` is written like a number, in any convention."""
    return bool(_NUMBER_LIKE.fullmatch(cell))


def plain_numbers(cells: Any) -> NDArray[np.float64] | None:
    """An Arrow array of strings as numbers, if all are written as a program writes them."""
    try:
        return _cast(cells)
    except pa.ArrowInvalid:
        return None


class CellError(Exception):
    """The cell at `position` is no number; the message says why."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


class NumberParser:
    """Parses the blocks of one table, which must keep to one decimal mark.

    `continental` says that 1.234 may well mean a thousand and more, as between semicolons.
    """

    def __init__(self, *, continental: bool = False) -> None:
        self.continental = continental
        self.mark: str | None = None
        self.percent = False

    def notes(self) -> list[str]:
        """What was understood, where it is not the plain convention."""
        return ["decimal commas"] * (self.mark == ",") + ["5% read as 0.05"] * self.percent

    def parse(self, cells: Any, plain: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """An Arrow array of strings as finite numbers or NaN. Raises CellError.

        `plain` is `plain_numbers(cells)`, if a thread has already worked that out.
        """
        values = self._accepted(cells, plain)
        if values is None:
            cells = pc.utf8_trim_whitespace(cells)
            cells = pc.if_else(pc.is_in(cells, pa.array(sorted(MISSING_NUMBER))), None, cells)
            values = self._accepted(cells, plain_numbers(cells))
        if values is None:
            values = self._spelled(pc.replace_substring(cells, _MINUS, "-"))
        if (infinite := np.isinf(values)).any():
            raise _expected("a finite number", cells, int(infinite.argmax()))
        return values

    def _accepted(
        self, cells: Any, plain: NDArray[np.float64] | None
    ) -> NDArray[np.float64] | None:
        if self.mark == "," or plain is None:
            return None
        if not self.mark and b"." in cells.buffers()[2].to_pybytes():
            self.mark = _evident_mark(cells[:_GLANCE]) or self._find_mark(cells)
        return plain

    def _spelled(self, cells: Any) -> NDArray[np.float64]:
        self.mark = self.mark or self._find_mark(cells)
        mark = self.mark or "."
        if (wrong := pc.index(pc.match_substring_regex(cells, _syntax(mark)), False).as_py()) >= 0:
            if re.fullmatch(_syntax(_OTHER_MARK[mark]), cells[wrong].as_py(), re.ASCII):
                raise _expected(f'the decimal mark "{mark}" as in other cells', cells, wrong)
            raise _expected("a number", cells, wrong)
        percent = pc.fill_null(pc.ends_with(cells, "%"), False).to_numpy(zero_copy_only=False)
        self.percent |= bool(percent.any())
        cells = pc.replace_substring_regex(cells, f"[{_OTHER_MARK[mark]}{_GROUPING}%+]", "")
        values = _cast(pc.replace_substring(cells, ",", "."))
        return np.where(percent, values / 100, values)

    def _find_mark(self, cells: Any) -> str | None:
        if mark := _evident_mark(cells):
            return mark
        doubtful = pc.match_substring_regex(cells, _AMBIGUOUS)
        if (position := pc.index(doubtful, True).as_py()) < 0:
            return None
        cell: str = cells[position].as_py()
        mark, count = cell[-4], pc.sum(doubtful).as_py()
        whole = pc.sum(pc.utf8_is_digit(cells)).as_py()
        # Counts with thousands marks have small numbers among them; three fixed decimals do not.
        if not whole and count >= _GLANCE:
            return mark
        if mark == "." and not self.continental and (not whole or count < _FEW):
            return mark
        raise CellError(
            position,
            f'"{cell}" may have a decimal mark or a thousands mark, and no other cell tells which. '
            "Save the numbers without thousands marks, or with four decimals",
        )


def _evident_mark(cells: Any) -> str | None:
    """The decimal mark, by the cells that only one mark can explain."""
    point, comma = (pc.match_substring_regex(cells, _syntax(mark)) for mark in ".,")
    points, commas = (
        pc.sum(pc.and_not(one, other)).as_py() or 0
        for one, other in ((point, comma), (comma, point))
    )
    return None if not (points or commas) else "." if points >= commas else ","


def _cast(cells: Any) -> NDArray[np.float64]:
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))


def _expected(what: str, cells: Any, position: int) -> CellError:
    return CellError(position, f'expected {what}, found "{cells[position].as_py()[:60]}"')
