"""Rows of cells, from text or a sheet, to a labelled table: finds the header, parses the body."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from deconarena.errors import InputError
from deconarena.formats import limits
from deconarena.formats.lookahead import in_order
from deconarena.formats.numbers import (
    MISSING_NUMBER,
    MISSING_TEXT,
    CellError,
    NumberParser,
    is_number,
    plain_numbers,
)
from deconarena.formats.selection import (
    Request,
    Selection,
    check_names,
    folded,
    is_id_name,
    is_text,
    select,
    tidy,
)

#: Joins the cells of a row: ASCII's unit separator, which Python counts as white space.
FIELD = "\x1f"
#: A line or row number, and its cells joined by FIELD.
Row = tuple[int, str]
#: What a spreadsheet would run as a formula. In text files it is written behind an apostrophe.
FORMULA = re.compile(r"'*\s*[=+\-@]")

_HEAD_ROWS = 200
_FEWEST_HEAD_ROWS = 12
#: Characters parsed at a time: large enough to hide Python, small enough for the CPU's cache.
_BLOCK = 1 << 21
_TOTALS = frozenset({"total", "totals", "sum", "grandtotal"})


@dataclass(frozen=True)
class Grid:
    """A stream of rows. `row_word` is "line" or "row", and a sheet has no `separator`."""

    place: str
    row_word: str
    rows: Iterator[Row]
    notes: list[str]
    separator: str | None = None

    def at(self, number: int) -> str:
        """The place of a row, for a message."""
        return f"{self.place}, {self.row_word} {number}"

    def label(self, cell: str) -> str:
        """The text that a cell stands for."""
        cell = tidy(cell)
        guarded = self.separator and cell.startswith("'") and FORMULA.match(cell)
        return cell[1:] if guarded else cell


def take_head(rows: Iterator[Row]) -> list[Row]:
    """Enough rows from the front of `rows` to tell the layout."""
    head, size = [], 0
    for row in rows:
        head.append(row)
        size += len(row[1])
        if len(head) >= _HEAD_ROWS or (size > _BLOCK // 2 and len(head) >= _FEWEST_HEAD_ROWS):
            break
    return head


def parse_grid(grid: Grid, request: Request) -> tuple[pd.DataFrame, list[str]]:
    """The table, and notes on what was understood."""
    rows = (row for row in grid.rows if not _is_filler(row[1]))
    head = take_head(rows)
    if not head:
        raise InputError(f"{grid.place}: it is empty.")
    cells = [[cell.strip() for cell in text.split(FIELD)] for _, text in head]
    if request.bare_name and len(cells[0]) == len(cells[-1]) == 2 and _is_data(cells[0]):
        head.insert(0, (0, ""))
        cells.insert(0, ["gene", request.bare_name])
        grid.notes.append("no header")
    if request.numeric and len(cells) > 2 and _names_a_measure(cells[1], cells[0]):
        grid.notes.append(f'second header "{cells[1][1]}" left out')
        del head[1], cells[1]
    top = _header_row([number for number, _ in head], cells, request)
    if top + 1 == len(head):
        raise InputError(f"{grid.place}: there are no rows below the header.")
    body = cells[top + 1 :]
    names, notes = _column_names(grid, head[top][0], cells[top], body, request)
    if top:
        notes.insert(0, f"header on {grid.row_word} {head[top][0]}")
    suspects = [c for c in range(len(names)) if c >= len(body[-1]) or not is_number(body[-1][c])]
    chosen = select(
        grid.place,
        names,
        lambda c: [row[c] if c < len(row) else "" for row in body],
        suspects,
        request,
    )
    frame, numbers, parser = _body(grid, chain(head[top + 1 :], rows), len(names), chosen, request)
    if request.numeric and _ends_with_totals(frame):
        frame = frame.iloc[:-1]
        notes.append("row of totals left out")
    frame = check_names(grid.place, frame, request, lambda row: grid.at(numbers[row]))
    return frame, grid.notes + notes + parser.notes() + chosen.notes


def _is_filler(text: str) -> bool:
    """Whether a row is empty, or a comment or code fence that is alone on its row."""
    if text.startswith(("# ", "##", "```")):
        return FIELD not in text.rstrip()
    return not text or text.isspace()


def _extent(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((count for count in range(len(row), 0, -1) if row[count - 1]), 0)


def _has_no_numbers(row: list[str]) -> bool:
    """Whether a row has words, and no numbers, beyond its first cell."""
    return not any(map(is_number, row[1:])) and not MISSING_NUMBER.issuperset(row[1:])


def _names_a_measure(row: list[str], above: list[str]) -> bool:
    """Whether `row` repeats one word under the sample names, as in TCGA's Firehose files."""
    one_word = len(row) > 2 and len(set(row[1:])) == 1 and _has_no_numbers(row)
    return one_word and is_id_name(row[0]) and _extent(above) == len(row)


def _header_row(numbers: list[int], rows: list[list[str]], request: Request) -> int:
    """The position of the first row that is not a title, a comment or an export's details."""
    wanted = {folded(name) for name in request.columns or ()}
    ids = {folded(name) for name in request.ids} if isinstance(request.ids, tuple) else set()
    filled = [len(row) - row.count("") for row in rows]
    usual = median_high(filled[len(rows) // 2 :])
    if wanted or ids:
        for position, row in enumerate(rows):
            present = {folded(cell) for cell in row}
            if wanted <= present and (wanted or ids & present) and filled[position] >= usual - 1:
                return position
    for position, row in enumerate(rows[:-1]):
        below = rows[position + 1]
        if filled[position] < usual - 1:
            continue
        narrower = filled[position] < filled[position + 1]
        apart = numbers[position + 1] > numbers[position] + 1
        remark = row[0].startswith(("#", "sep=")) or row[0].endswith(":")
        if not is_id_name(row[0]) and is_id_name(below[0]) and _has_no_numbers(below):
            title = True  # Names of groups of columns.
        elif request.numeric:
            words_below = _has_no_numbers(below) and position + 2 < len(rows)
            title = words_below and (narrower or remark or apart)
        else:
            sentence = filled[position] == 1 and " " in row[0]
            title = (narrower and (apart or sentence or remark)) or row[0].endswith(":")
        if not title:
            return position
    return 0


def _column_names(
    grid: Grid, number: int, header: list[str], body: list[list[str]], request: Request
) -> tuple[list[str], list[str]]:
    """A name for each column, and notes."""
    names = [grid.label(cell) for cell in header[: _extent(header)]]
    longer = [_extent(row) == len(names) + 1 for row in body]
    usual_width = Counter(map(len, body)).most_common(1)[0][0]
    if names[0] and (sum(longer) * 2 > len(body) or (any(longer) and len(header) < usual_width)):
        last = [row[len(names)] for row in body if len(row) > len(names)]
        if request.numeric and len(header) > len(names) and is_text(last):
            return [*names, ""], []
        # R leaves out the name of the id column. If that is named, another name is lacking.
        second = [row[1] for row in body if len(row) > 1]
        if not (request.numeric and is_id_name(names[0]) and all(map(is_number, second))):
            return ["", *names], ["header without a name for the ids, as R writes it"]
    if request.numeric and _is_data(names):
        raise InputError(
            f'{grid.at(number)}: expected a header, found "{names[0]}" and numbers. Add a row of '
            'column names, or name the first column "id" if these numbers are the names.'
        )
    return names, []


def _is_data(row: list[str]) -> bool:
    """Whether a first row is data, like `CD3D,12,7`, and not a header, like `gene,1,2`."""
    like_an_id = not is_id_name(row[0]) and (row[0].isupper() or re.search(r"\d", row[0]))
    return bool(like_an_id and len(row) > 1 and all(map(is_number, row[1:])))


def _blocks(rows: Iterator[Row]) -> Iterator[list[Row]]:
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += len(row[1])
        if size > _BLOCK:
            yield block
            block, size = [], 0
    if block:
        yield block


def _split(grid: Grid, block: list[Row], width: int, pad: bool) -> tuple[Any, Any]:
    """All cells of a block as one Arrow array, and where each row starts in it."""
    split = pc.split_pattern(pa.array([text for _, text in block], pa.string()), FIELD)
    offsets = split.offsets.to_numpy()
    uneven = np.flatnonzero(np.diff(offsets) != width)
    for row in uneven:
        number, text = block[row]
        count = int(offsets[row + 1] - offsets[row])
        if count < width and pad:
            block[row] = number, text + FIELD * (width - count)
        elif count < width or (count := text.rstrip().count(FIELD) + 1) > width:
            raise InputError(
                f"{grid.at(number)}: expected {width:,} fields as in the header, found {count:,} "
                f'("{text[:40].replace(FIELD, grid.separator or " ")}"). Correct or remove it.'
            )
    if pad and (np.diff(offsets) < width).any():
        return _split(grid, block, width, pad=False)
    return split.values, offsets[:-1]


def _body(
    grid: Grid, rows: Iterator[Row], width: int, chosen: Selection, request: Request
) -> tuple[pd.DataFrame, list[int], NumberParser]:
    """The chosen columns, the number of each row, and the parser that read the numbers.

    A block's cells are parsed as one flat array, so a wide table costs no more than a tall one.
    """
    parser = NumberParser(continental=grid.separator == ";")
    columns = np.array(chosen.columns, dtype=np.int32)
    numbers: list[int] = []
    ids: list[str] = []
    texts: list[str | float] = []
    values = bytearray()  # It grows in place, so the table is never in memory twice.

    def cut(block: list[Row]) -> tuple[list[Row], list[str], Any, Any]:
        cells, starts = _split(grid, block, width, pad=not request.numeric)
        own = [] if chosen.id_column is None else cells.take(starts + chosen.id_column).to_pylist()
        cells = cells.take((starts[:, None] + columns).ravel())
        return block, own, cells, plain_numbers(cells) if request.numeric else None

    for block, own, cells, plain in in_order(cut, _blocks(rows)):
        numbers += [number for number, _ in block]
        limits.check_shape(grid.at(numbers[-1]), len(numbers), width)
        ids += map(grid.label, own)
        if not request.numeric:
            labels = map(grid.label, cells.to_pylist())
            texts += [np.nan if label in MISSING_TEXT else label for label in labels]
            continue
        try:
            values += parser.parse(cells, plain).data
        except CellError as error:
            row, column = divmod(error.position, len(columns))
            raise InputError(
                f'{grid.at(block[row][0])}, column "{chosen.names[column]}": {error}.'
            ) from None
    flat = np.frombuffer(values) if request.numeric else np.array(texts, dtype=object)
    frame = pd.DataFrame(
        flat.reshape(len(numbers), len(columns)),
        index=None if chosen.id_column is None else pd.Index(ids, name=chosen.id_name),
        columns=chosen.names,
        dtype=flat.dtype,
        copy=False,
    )
    return frame, numbers, parser


def _ends_with_totals(frame: pd.DataFrame) -> bool:
    if len(frame) < 3 or folded(str(frame.index[-1])) not in _TOTALS:
        return False
    values = frame.to_numpy()
    sums = np.nansum(values[:-1], axis=0)
    return bool((np.isclose(values[-1], sums, rtol=1e-2) | np.isnan(values[-1])).all())
