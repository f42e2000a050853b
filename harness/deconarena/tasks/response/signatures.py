"""Gene signatures: the built-in ones, and users' lists and GMT files.

`signatures.gmt` holds ImmuneCells.Sig and the 12 lists that Xiong, Wang and You (2020) compared it
with, spelled as they published them, except that aliases in HGNC's table are given as their
symbols: PDL1 as CD274, and CT1.2 and MAGEA2A as MAGEA2.
"""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from deconarena.errors import InputError, some, unknown_name

#: Cohorts whose outcomes chose a signature's genes: Xiong 2020 and Hugo 2016 both used GSE78220.
_DISCOVERED_IN = {"ImmuneCells.Sig": ("GSE78220",), "IPRES.Sig": ("GSE78220",)}
#: A user's list that shares this much of the shorter list, and this many genes, is that signature.
_SAME_SHARE, _SAME_GENES = 0.8, 8
#: A list this many times longer, such as all genes, holds a signature without having chosen it.
_DILUTED = 5
_HEADER = re.compile(r"(genes?|(gene|hgnc|hugo)?[ _.]?(symbols?|names?|ids?)|x)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
#: All of MSigDB as one GMT file is about 30 MB.
_MOST_BYTES = 200_000_000

SignatureSource = str | Path | Sequence[str]


@dataclass(frozen=True)
class Signature:
    """A named list of genes, and the studies whose outcomes chose them."""

    name: str
    genes: tuple[str, ...]
    studies: tuple[str, ...] = ()


@cache
def built_in() -> dict[str, Signature]:
    """The 13 published signatures by name."""
    sets = _gmt(Path(__file__).with_suffix(".gmt"))
    return {n: Signature(n, _unique(genes), _DISCOVERED_IN.get(n, ())) for n, genes in sets.items()}


def read_signature(source: SignatureSource) -> Signature:
    """A built-in signature's name, a list of genes, a file of genes, or `FILE.gmt::SET`."""
    if not isinstance(source, str | Path):
        return _own("the signature", map(str, source))
    for name, signature in built_in().items():
        if str(source).lower().removesuffix(".sig") == name.lower().removesuffix(".sig"):
            return signature
    file, _, part = str(source).partition("::")
    path = Path(file).expanduser()
    if not path.is_file():
        if path.name != file or path.suffix.lower() not in ("", ".sig"):
            raise InputError(f"{path}: no such file of genes")
        raise unknown_name("signature or file", file, built_in())
    if path.suffix.lower() == ".gmt":
        sets = _gmt(path)
        if not part and len(sets) != 1:
            raise InputError(
                f"{path}: holds {len(sets)} gene sets ({some(sets)}). "
                f"Name one, as in '{path}::{next(iter(sets), 'NAME')}'"
            )
        if part and part not in sets:
            raise InputError(f"{path}: {unknown_name('gene set', part, sets)}")
        return _own(part or next(iter(sets)), sets[part or next(iter(sets))])
    return _own(str(path), _listed(_rows(path, part or None), path))


def _own(name: str, genes: Iterable[str]) -> Signature:
    """A user's list, which keeps the provenance of a published signature that it copies."""
    unique = _unique(genes)
    if not unique:
        raise InputError(f"{name}: holds no genes")
    upper = {gene.upper() for gene in unique}
    studies: list[str] = []
    for known in built_in().values():
        shared = len(upper.intersection(gene.upper() for gene in known.genes))
        needed = max(_SAME_GENES, _SAME_SHARE * min(len(upper), len(known.genes)))
        if shared >= needed and len(upper) <= _DILUTED * len(known.genes):
            studies += known.studies
    return Signature(name, unique, _unique(studies))


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))


def _lines(path: Path) -> list[str]:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: over {_MOST_BYTES // 10**6} MB, too large for a list of genes")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: cannot be read as text ({error}). Save it as UTF-8") from error
    return [line for line in lines if line.strip(" \t,;") and not line.lstrip().startswith("#")]


def _gmt(path: Path) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for line in _lines(path):
        name, *rest = (cell.strip('" ') for cell in line.split("\t"))
        if len(rest) < 2:
            raise InputError(
                f'{path}, at "{line[:40]}": expected a name, a description and genes, '
                "separated by tabs"
            )
        if sets.setdefault(name, rest[1:]) != rest[1:]:
            raise InputError(f'{path}: two gene sets are named "{name}". Rename one')
    return sets


def _rows(path: Path, part: str | None) -> list[list[str]]:
    if path.suffix.lower() == ".rds":
        from deconarena.formats.r_data import read_r

        content = read_r(path)[path.stem]
        if getattr(content, "ndim", 0) == 1:
            return [[str(gene)] for gene in content if gene is not None]
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".rds"):
        from deconarena.formats.tables import read_table

        table = read_table(path, numeric=False, ids=False, part=part).fillna("").astype(str)
        return [list(table.columns), *table.to_numpy().tolist()]
    lines = _lines(path)
    # The separator is on every line, so it wins over a decimal comma, or ties and comes first.
    uses = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    spaced = len(lines) == 1 and not any(uses.values())
    separator = " " if spaced else max(uses, key=uses.__getitem__)
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [[cell.strip("' ") for cell in row] for row in rows]
    except csv.Error as error:
        raise InputError(f"{path}: not a list of genes ({error})") from error


def _listed(rows: list[list[str]], path: Path) -> list[str]:
    """The column under a header such as `gene`; without one, every cell that is a name."""
    for start, row in enumerate(rows, 1):
        if columns := [position for position, cell in enumerate(row) if _HEADER.fullmatch(cell)]:
            body = rows[start:]
            # R leaves the column of row names out of its header.
            column = columns[0] + all(len(cells) == len(row) + 1 for cells in body)
            return [cells[column] for cells in body if column < len(cells)]
    cells = [cell for row in rows for cell in row if cell]
    names = [cell for cell in cells if not _NUMBER.fullmatch(cell)]
    if 2 * len(names) < len(cells) and len(rows) > 1 and len(cells) > len(rows):
        raise InputError(f'{path}: a table with no column named "gene". Name the column of genes')
    return names if 2 * len(names) >= len(cells) else cells
