"""Spreadsheets: .xlsx, .xls, .xlsb and .ods are read, and .xlsx is written."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.errors import InputError, unknown_name
from deconarena.formats import limits
from deconarena.formats.frames import as_text
from deconarena.formats.grid import FIELD, Grid, Row

#: The size of a sheet, from Excel's specifications.
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d+)"')


def open_sheet(path: Path, part: str | int | None) -> Grid:
    """The sheet of that name or position, or else the first visible one that can hold a table."""
    import python_calamine as calamine

    try:
        if zipfile.is_zipfile(path):
            _check_size(path)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            if part is None:
                shown = calamine.SheetVisibleEnum.Visible
                names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            else:
                names = [_sheet_name(path, book.sheet_names, part)]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = None
            for candidate in filter(lambda sheet: sheet.height, sheets):
                sheet = sheet or candidate
                if min(candidate.height, candidate.width) > 1:
                    sheet = candidate
                    break
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: not a workbook, or a damaged or password-protected one ({error}). "
            "Save it again as .xlsx or .csv."
        ) from error
    if sheet is None:
        raise InputError(f"{path}: the sheet is empty.")
    notes = [f'sheet "{sheet.name}" of {len(names)}'] if len(names) > 1 else []
    return Grid(f'{path}, sheet "{sheet.name}"', "row", _rows(sheet), notes)


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns of `frame`. Text stays text: no formulas, links or numbers."""
    import xlsxwriter

    with xlsxwriter.Workbook(str(path), {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 1)
        for column, name in enumerate(frame.columns):
            sheet.write_string(0, column, as_text(name))
        for row, cells in enumerate(frame.itertuples(index=False, name=None), 1):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool | np.bool_):
                    sheet.write_boolean(row, column, bool(cell))
                elif isinstance(cell, int | float | np.number) and np.isfinite(cell):
                    sheet.write_number(row, column, cell)
                elif text := as_text(cell):
                    sheet.write_string(row, column, text)


def _sheet_name(path: Path, names: list[str], part: str | int) -> str:
    if isinstance(part, int) and 0 <= part < len(names):
        return names[part]
    for name in names:
        if name.casefold() == str(part).casefold():
            return name
    raise InputError(f"{path}: {unknown_name('sheet', str(part), names)}")


def _check_size(path: Path) -> None:
    """Refuse, from the archive's directory and each sheet's stated range, what would not fit."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(path, unpacked, limits.MAX_UNPACKED_BYTES)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as member:
                    stated = _DIMENSION.search(member.read(4096))
                if stated:
                    letters = enumerate(reversed(stated[1]))
                    columns = sum((letter - ord("A") + 1) * 26**power for power, letter in letters)
                    corner = (stated[1] + stated[2]).decode()
                    place = f"{path}, a sheet that reaches to cell {corner}"
                    limits.check_shape(place, int(stated[2]), columns, limits.MAX_SHEET_CELLS)


def _rows(sheet: Any) -> Iterator[Row]:
    rows = sheet.to_python(preserve_errors=True)
    for number, cells in enumerate(rows, sheet.start[0] + 1):
        yield number, FIELD.join(as_text(getattr(cell, "value", cell)) for cell in cells)
