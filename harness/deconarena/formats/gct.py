"""GCT 1.2, GCT 1.3 and GCTX: the Broad Institute's annotated matrices."""

import csv
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.formats.atomic import replacing
from deconarena.formats.fixed_point import formatted_rows

MAX_VALUES = 500_000_000  # 4 GB as float64: half a million profiles of the landmark genes.
NO_ANNOTATION = "-666"  # The Connectivity Map's mark for missing metadata.
_NO_VALUE = {"", "na", "nan", "n/a", "#n/a", "null"}
_BEST_COMPRESSION = 1100  # Deflate cannot shrink data by more than 1,032 to 1.
_MATRIX = "0/DATA/0/matrix"
_ESCAPED = "unicode_escape"


@dataclass(frozen=True, eq=False)
class Gct:
    """A matrix as the file lays it out, with text annotations of its rows and of its columns."""

    values: pd.DataFrame
    rows: pd.DataFrame
    columns: pd.DataFrame


def read_gct(path: str | Path) -> pd.DataFrame:
    """The matrix of a `.gct` or `.gctx` file: float64, with ids as exact strings."""
    return read_annotated_gct(path).values


def read_annotated_gct(path: str | Path) -> Gct:
    """The matrix of a `.gct` or `.gctx` file with its annotations; `-666` ones are NaN."""
    path = Path(path)
    try:
        gct = _read_hdf5(path) if path.suffix.lower() == ".gctx" else _read_text(path)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{path}: not a GCT file ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None
    _require_unique(gct.values, path)
    return gct


def write_gct(
    frame: pd.DataFrame,
    path: str | Path,
    *,
    rows: pd.DataFrame | None = None,
    columns: pd.DataFrame | None = None,
    version: Literal["1.2", "1.3"] = "1.3",
    decimals: int | None = None,
) -> None:
    """Write a numeric table atomically, as GCTX if `path` ends in `.gctx` and else as text.

    rows, columns: annotations, matched by id. GCT 1.2 holds one, of the rows, as `Description`.
    decimals: how many a text file keeps; by default, all that it takes to lose nothing.
    """
    path = Path(path)
    try:
        values = frame.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{path}: a GCT holds only numbers. Write this table as .tsv.") from None
    gct = Gct(
        values.set_axis(frame.index.astype(str)).set_axis(frame.columns.astype(str), axis=1),
        _annotations(rows, frame.index),
        _annotations(columns, frame.columns),
    )
    _require_unique(gct.values, path)
    with replacing(path) as temporary:
        if path.suffix.lower() == ".gctx":
            _write_hdf5(gct, temporary)
        else:
            with temporary.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(_lines(gct, version, decimals, path))


def _require_unique(values: pd.DataFrame, path: Path) -> None:
    for side, ids in (("row", values.index), ("column", values.columns)):
        if ids.has_duplicates:
            repeated = some(ids[ids.duplicated()].unique())
            raise InputError(f"{path}: {side} ids must be unique, but these repeat: {repeated}.")


def _require_size(rows: int, columns: int, path: Path) -> None:
    if max(rows, 1) * max(columns, 1) > MAX_VALUES:
        raise InputError(
            f"{path}: {rows:,} x {columns:,} values is over the limit of {MAX_VALUES:,}. "
            "Cut out the part that you need first, for example with cmapPy."
        )


def _described(fields: dict[str, Sequence[str]], ids: Sequence[str]) -> pd.DataFrame:
    table = pd.DataFrame(fields, index=pd.Index(ids, dtype=object), dtype=object)
    return table.mask(table.isin([NO_ANNOTATION, f"{NO_ANNOTATION}.0", ""]))


def _read_text(path: Path) -> Gct:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter="\t")
        lines = (line for line in reader if any(map(str.strip, line)))
        height, width, row_fields, column_fields = _dimensions(lines, path)
        first = 1 + row_fields

        def take(what: str) -> list[str]:
            if (line := next(lines, None)) is None:
                raise InputError(f"{path}: cut short; it ends before {what}. Copy it again.")
            if len(line) < first + width or any(map(str.strip, line[first + width :])):
                raise InputError(
                    f"{path}, line {reader.line_num}: expected {first + width:,} tab-separated "
                    f"fields, as the second line says, but found {len(line):,}. "
                    "Copy the file again if it was cut short, or correct the second line."
                )
            return line[: first + width]

        header = [name.strip() for name in take("the column names")]
        about_columns = [take("the column annotations") for _ in range(column_fields)]
        labels, numbers = [], []
        for row in range(height):
            line = take(f"row {row + 1:,} of {height:,}")
            labels.append([label.strip() for label in line[:first]])
            numbers.append(_numbers(line[first:], header[first:], path, reader.line_num))
        if next(lines, None) is not None:
            raise InputError(
                f"{path}, line {reader.line_num}: more rows than the {height:,} that the second "
                "line gives. Correct that number."
            )
    ids = [label[0] for label in labels]
    rows = _described({header[i]: [label[i] for label in labels] for i in range(1, first)}, ids)
    columns = _described({line[0]: line[first:] for line in about_columns}, header[first:])
    matrix = np.array(numbers, dtype=np.float64).reshape(height, width)
    return Gct(pd.DataFrame(matrix, index=rows.index, columns=columns.index), rows, columns)


def _dimensions(lines: Iterator[list[str]], path: Path) -> tuple[int, int, int, int]:
    version = " ".join(next(lines, [])).strip()
    if version not in ("#1.2", "#1.3"):
        raise InputError(
            f'{path}: expected "#1.2" or "#1.3" on the first line, found "{version[:30]}". '
            "A GCT is tab-separated text that starts with its version."
        )
    sizes = " ".join(next(lines, [])).split()
    wanted = 2 if version == "#1.2" else 4
    if len(sizes) != wanted or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        raise InputError(
            f"{path}: expected {wanted} tab-separated counts on the second line of a GCT "
            f'{version[1:]}, found "{" ".join(sizes)[:40]}".'
        )
    height, width, row_fields, column_fields = (*map(int, sizes), 1, 0)[:4]
    _require_size(height, width, path)
    return height, width, row_fields, column_fields


def _numbers(cells: list[str], names: list[str], path: Path, line: int) -> NDArray[np.float64]:
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        numbers = np.full(len(cells), np.nan)
    for position, cell in enumerate(cells):
        try:
            numbers[position] = math.nan if cell.strip().lower() in _NO_VALUE else float(cell)
        except ValueError:
            raise InputError(
                f'{path}, line {line}, column "{names[position]}": expected a number with a '
                f'decimal point and no separators, found "{cell[:30]}".'
            ) from None
    return numbers


def _read_hdf5(path: Path) -> Gct:
    import h5py

    def load(dataset: Any) -> NDArray[Any]:
        if dataset.external or dataset.is_virtual:
            raise ValueError(f"{dataset.name} points to another file")
        if dataset.nbytes > _BEST_COMPRESSION * path.stat().st_size:
            raise ValueError(f"{dataset.name} claims more data than the file holds")
        return np.asarray(dataset[()])

    def side(group: Any, length: int) -> pd.DataFrame:
        fields: dict[str, Sequence[str]] = {}
        for name, dataset in group.items():
            if dataset.size != length:
                raise ValueError(f"{dataset.name} has {dataset.size} entries, not {length}")
            items = load(dataset).ravel().tolist()
            encoding = _ESCAPED if _ESCAPED in dataset.attrs else "utf-8"
            texts = (
                i.decode(encoding, "replace") if isinstance(i, bytes) else str(i) for i in items
            )
            fields[name] = [text.strip() for text in texts]
        return _described(fields, fields.pop("id"))

    try:
        with h5py.File(path, "r") as file:
            width, height = file[_MATRIX].shape
            _require_size(height, width, path)
            rows, columns = side(file["0/META/ROW"], height), side(file["0/META/COL"], width)
            matrix = load(file[_MATRIX]).astype(np.float64, casting="same_kind", copy=False).T
    except (InputError, FileNotFoundError):
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path}: not a whole GCTX file ({error}). Copy it again.") from None
    return Gct(pd.DataFrame(matrix, index=rows.index, columns=columns.index), rows, columns)


def _annotations(table: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame(index=ids)
    table = table.astype(object).reindex(ids).drop(columns="id", errors="ignore")
    return table.where(table.notna(), NO_ANNOTATION).astype(str).rename(columns=str)


def _lines(gct: Gct, version: str, decimals: int | None, path: Path) -> Iterator[str]:
    def joined(*labels: str) -> str:
        text = "\t".join(labels)
        if text.count("\t") >= len(labels) or "\n" in text or "\r" in text:
            raise InputError(f"{path}: a GCT label cannot hold a tab or line break: {text[:80]!r}.")
        if '"' in text:  # Readers built on CSV parsers take a leading quote to open a field.
            quoted = ('"{}"'.format(s.replace('"', '""')) if s[:1] == '"' else s for s in labels)
            return "\t".join(quoted)
        return text

    height, width = gct.values.shape
    rows = gct.rows
    if version == "1.2":
        if rows.shape[1] > 1 or gct.columns.shape[1]:
            raise InputError(f"{path}: GCT 1.2 holds one row annotation and no others. Use 1.3.")
        rows = rows if rows.shape[1] else rows.assign(Description="na")
        yield f"#1.2\n{height}\t{width}\n{joined('Name', 'Description', *gct.values.columns)}\n"
    else:
        yield f"#1.3\n{height}\t{width}\t{rows.shape[1]}\t{gct.columns.shape[1]}\n"
        yield joined("id", *rows.columns, *gct.values.columns) + "\n"
        for name, field in gct.columns.items():
            yield joined(name, *["na"] * rows.shape[1], *field) + "\n"
    numbers = formatted_rows(gct.values.to_numpy(), decimals)
    for name, about, row in zip(gct.values.index, rows.to_numpy(), numbers, strict=True):
        yield f"{joined(name, *about)}{row}\n"


def _write_hdf5(gct: Gct, path: Path) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        file.attrs["version"] = np.bytes_("GCTX1.0")
        file[_MATRIX] = gct.values.to_numpy().T
        for side, ids, table in (
            ("ROW", gct.values.index, gct.rows),
            ("COL", gct.values.columns, gct.columns),
        ):
            for name, field in [("id", ids), *table.items()]:
                # cmapPy opens no file with text beyond ASCII, so a dose in µM is written escaped.
                encoding = "ascii" if all(text.isascii() for text in field) else _ESCAPED
                texts = np.array([text.encode(encoding) for text in field], dtype=np.bytes_)
                dataset = file.create_dataset(f"0/META/{side}/{name.replace('/', '_')}", data=texts)
                if encoding == _ESCAPED:
                    dataset.attrs[_ESCAPED] = 1
