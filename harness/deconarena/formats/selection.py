"""Which column of a table holds the ids and which the values, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from deconarena.errors import InputError, some, unknown_name
from deconarena.formats.numbers import MISSING_NUMBER, is_number

_ID_NAME = re.compile(
    r"((hgnc|hugo|mgi|ensembl|entrez|ncbi)(gene)?|gene|probe(set)?|transcript|feature|sample|"
    r"subject|patient|donor|well|cell|barcode|row)?s?(id(entifier|ref)?|name|symbol)?s?"
)
#: A column is text if fewer of its first cells are numbers: symbols can be, after Excel.
_STRAY_NUMBERS = 0.1
#: A column of ids has at least this share of distinct values: genes may be repeated.
_DISTINCT = 0.9
#: The second is what pandas makes of the first, and then writes.
_UNNAMED = ("", "Unnamed: 0")


@dataclass(frozen=True)
class Request:
    """What the caller wants of a table; `read_table` describes the fields."""

    numeric: bool = True
    ids: bool | tuple[str, ...] = True
    columns: Sequence[str] | None = None
    repeats: bool = False
    skip: Collection[str] = ()
    #: The name of the values in a file of two columns and no header, as htseq-count writes.
    bare_name: str | None = None


@dataclass(frozen=True)
class Selection:
    """The positions of the id column and of the value columns, with the names they get."""

    id_column: int | None
    id_name: str | None
    columns: list[int]
    names: list[str]
    notes: list[str]


def folded(name: str) -> str:
    """`name` without case, spaces or punctuation, but with the signs that tell CD4+ from CD4-."""
    return re.sub(r"[^\w+-]|_|(?<=[^\W_])-(?=[^\W_])", "", name.casefold())


def is_id_name(name: str) -> bool:
    """Whether a column of that name holds ids, as `gene_id` or `Sample` do."""
    return bool((key := folded(name)).strip("s") and _ID_NAME.fullmatch(key))


def tidy(text: str) -> str:
    """`text` without surrounding space, with accents composed and no-break spaces plain."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return text.strip()


def is_text(cells: Iterable[str], *, ids: bool = False) -> bool:
    """Whether `cells` are words, as opposed to numbers with some faulty ones among them.

    Among `ids`, such as `007`, numbers are no surprise.
    """
    filled = [cell for cell in cells if cell not in MISSING_NUMBER]
    words = sum(cell[0].isalpha() and cell.lower() not in ("inf", "infinity") for cell in filled)
    few_numbers = ids or sum(map(is_number, filled)) < _STRAY_NUMBERS * len(filled)
    return words * 2 > len(filled) and few_numbers


def select(
    place: str,
    names: list[str],
    first_cells: Callable[[int], list[str]],
    suspects: Iterable[int],
    request: Request,
) -> Selection:
    """Choose among the columns `names`.

    `first_cells` gives the top of a column, and only the columns in `suspects` may be text.
    """
    text = [c for c in suspects if is_text(first_cells(c), ids=is_id_name(names[c]))]
    # R and pandas write row numbers in an unnamed first column.
    numbered = len(names) > 1 and _is_row_numbers(names[0], first_cells(0))
    id_column = _id_column(place, names, first_cells, text, numbered, request)
    numbered |= bool(id_column) and names[0] in _UNNAMED and all(map(str.isdigit, first_cells(0)))
    others = [column for column in range(int(numbered), len(names)) if column != id_column]
    id_name = None if id_column is None else names[id_column] or None
    if request.columns is not None:
        columns = [_find(place, [name], names, others) for name in request.columns]
        return Selection(id_column, id_name, columns, list(request.columns), [])
    skipped = set(text) if request.numeric else set()
    if skip := {folded(name) for name in request.skip}:
        skipped |= {column for column in others if folded(names[column]) in skip}
    columns = [column for column in others if column not in skipped]
    notes = []
    if left_out := [
        names[column] or f"column {column + 1}" for column in others if column in skipped
    ]:
        notes.append(f"annotation left out ({some(left_out, 8)})")
    if request.numeric and not columns:
        raise InputError(f"{place}: no column holds numbers. Its columns are {some(names)}.")
    return Selection(id_column, id_name, columns, [names[column] for column in columns], notes)


def check_names(
    place: str, frame: pd.DataFrame, request: Request, row_place: Callable[[int], str]
) -> pd.DataFrame:
    """`frame` without its unnamed empty columns. Refuses blank and repeated names."""
    if (unnamed := frame.columns == "").any():
        unnamed[unnamed] = frame.loc[:, unnamed].isna().all().to_numpy()
        frame = frame.loc[:, ~unnamed] if unnamed.any() else frame
    if request.repeats:
        return frame
    if "" in frame.columns[int(request.ids is False) :]:
        raise InputError(f"{place}: a column has values but no name. Name it or remove it.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"{place}: column names are repeated ({some(repeated)}). Rename them.")
    if request.ids is not False and (blank := frame.index == "").any():
        raise InputError(f"{row_place(blank.argmax())}: the row has no id. Name it or remove it.")
    if frame.index.has_duplicates:
        row = frame.index.duplicated().argmax()
        raise InputError(f'{row_place(row)}: the id "{frame.index[row]}" is repeated. Rename it.')
    return frame


def _is_row_numbers(name: str, cells: list[str]) -> bool:
    counted = [[str(row + start) for row in range(len(cells))] for start in (0, 1)]
    return name in _UNNAMED and cells in counted


def _id_column(
    place: str,
    names: list[str],
    first_cells: Callable[[int], list[str]],
    text: list[int],
    numbered: bool,
    request: Request,
) -> int | None:
    if request.ids is False:
        return None
    if isinstance(request.ids, tuple):
        named = {folded(name) for name in request.ids} & {folded(name) for name in names}
        return _find(place, request.ids, names, range(len(names))) if named or names[0] else 0
    if len(names) == 1 or is_id_name(names[0]):
        return 0
    cells = first_cells(0)
    if names[0] in _UNNAMED and is_id_name(names[1]) and all(map(str.isdigit, cells)):
        return 1  # Row numbers, perhaps of a filtered table.

    def distinct(column: int) -> bool:
        top = first_cells(column)
        return len(set(top)) >= _DISTINCT * len(top)

    if numbered:
        return int(request.numeric and 1 in text and distinct(1))
    if not names[0]:
        return 0
    # The ids are not first if the first column holds values and a later one is plainly ids.
    if not request.numeric:
        later = (c for c, name in enumerate(names) if is_id_name(name) and distinct(c))
        return 0 if distinct(0) else next(later, 0)
    if all(is_number(cell) or cell in MISSING_NUMBER for cell in cells):
        whole = all(map(str.isdigit, cells))
        likely = [c for c in text if is_id_name(names[c]) or not names[c]]
        if (later_ids := next(filter(distinct, likely + ([] if whole else text)), 0)) or whole:
            return later_ids
        raise InputError(
            f'{place}: the first column, "{names[0]}", holds numbers ({some(cells, 3)}) and '
            'not ids. Add a column of ids, or name this one "id" if it is that.'
        )
    return 0


def _find(place: str, wanted: Sequence[str], names: list[str], among: Sequence[int]) -> int:
    """The column with the first of the `wanted` names: exactly, or else in any spelling."""
    for name in wanted:
        for spelling in (str, str.casefold, folded):
            key = spelling(name)
            found = [column for column in among if spelling(names[column]) == key]
            if len(found) > 1:
                raise InputError(f'{place}: {len(found)} columns are named "{name}". Keep one.')
            if found:
                return found[0]
    raise InputError(f"{place}: {unknown_name('column', wanted[0], filter(None, names))}")
