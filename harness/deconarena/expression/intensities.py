"""One file a sample: Affymetrix CEL files, or text with the columns `ID` and `ch1.Intensity`."""

import gzip
import logging
import os
import re
import zlib
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.errors import InputError, some
from deconarena.expression.bulk import Bulk
from deconarena.expression.read import read_bulk
from deconarena.expression.scans import FILE_NAME, Chip, Layout, Scans
from deconarena.expression.units import LOG_CEILING
from deconarena.formats.affymetrix import GZIP_MAGIC
from deconarena.formats.cel import is_cel, read_cel
from deconarena.formats.selection import Request, folded
from deconarena.formats.tables import read_noted

log = logging.getLogger(__name__)

INTENSITY = "ch1.Intensity"
# Each holds a whole file, of up to 512 MiB.
_READERS = 4
# Scanners write a few dozen lines of settings above the header.
_HEAD_BYTES = 1 << 14
_INTENSITY_HEADER = re.compile(rb'(^|[\t,;"\xbf]) *ch1[ ._]?intensity *([\t,;"\r]|$)', re.I | re.M)
_ID_HEADER = re.compile(rb'(\W*|.*[\t,;]"?)id"?[\t,;\r\n]', re.IGNORECASE)
_FILE_NAME_HEADER = re.compile(rb"file[ ._]?name", re.IGNORECASE)


def intensity_files(sources: Sequence[Any], others: Collection[Any] = ()) -> list[Path]:
    """The intensity files that `sources` name or hold; none if they are something else.

    A folder may also hold the chip's CDF file, and `others` such as the table of percentages.
    """
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        return []
    known = {Path(other).resolve() for other in others if isinstance(other, str | os.PathLike)}
    found: list[Path] = []
    foreign: list[Path] = []
    skipped = []
    for source in (Path(source).expanduser() for source in sources):
        if not source.is_dir():
            (found if _kind(source) in ("cel", "text") else foreign).append(source)
            continue
        kinds = {path: _kind(path) for path in _listed(source) if path.resolve() not in known}
        if not (held := [path for path in kinds if kinds[path] in ("cel", "text")]):
            foreign.append(source)
            continue
        # Leaving one of these out would silently lose a sample.
        if lacking := [path for path in kinds if kinds[path] == "ids"]:
            raise InputError(
                f'{lacking[0]}: has a column "ID" but no "{INTENSITY}", unlike {held[0].name}. '
                "Rename the column, or move the file out of the folder."
            )
        found += held
        skipped += [path.name for path in kinds if kinds[path] == "other"]
    if found and foreign:
        raise InputError(f"{foreign[0]}: neither holds nor is an intensity file like {found[0]}.")
    if skipped:
        log.warning('Left out, being neither CEL nor text with "%s": %s', INTENSITY, some(skipped))
    return found


def read_intensities(
    files: Sequence[Path], *, cdf: str | Path | None = None, unit: str | None = None
) -> Bulk | Scans:
    """The samples, named by their files. CEL files stay raw, to be normalised with the training."""
    samples = pd.Index([path.name for path in files], name=FILE_NAME)
    if samples.has_duplicates:
        twice = [path for path in files if path.name == samples[samples.duplicated()][0]]
        raise InputError(f"{twice[0]} and {twice[1]}: two samples have one name. Rename one.")
    kinds = [_kind(path) for path in files]
    if len(set(kinds)) > 1:
        raise InputError(
            f"mixed platforms: {files[kinds.index('cel')]} is a CEL file and "
            f"{files[kinds.index('text')]} is text. Give files of one kind."
        )
    return _scans(files, samples, cdf) if kinds[0] == "cel" else _text(files, samples, unit)


def read_layout(path: str | Path, chip: Chip) -> Layout:
    """The perfect-match cells in a CDF file, which must be that of `chip`."""
    from deconarena.formats.cdf import read_cdf

    cdf = read_cdf(path)
    # A re-annotated layout keeps the chip's name as a prefix, as in HGU133Plus2_Hs_ENTREZG.
    named = any(folded(chip.name) in folded(name) for name in (cdf.chip, Path(path).name))
    if (cdf.columns, cdf.rows) != (chip.columns, chip.rows) or (cdf.chip and not named):
        raise InputError(
            f"mixed platforms: {path} is the layout of {Chip(cdf.chip, cdf.columns, cdf.rows)}, "
            f"and the CEL files are {chip}. Give that chip's CDF file."
        )
    if not named:
        log.warning("%s does not name its chip: make sure that it is %s.", path, chip.name)
    sizes = np.bincount(cdf.probe_set[cdf.perfect_match], minlength=len(cdf.probe_sets))
    return Layout(
        pd.Index(cdf.probe_sets)[sizes > 0], sizes[sizes > 0], cdf.cell[cdf.perfect_match]
    )


def _listed(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if p.name[0] != "." and not p.is_dir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}).") from error


def _kind(path: Path) -> str:
    """`cel`, `text`, `cdf`, `table` (keyed by file name), `ids` (no intensities) or `other`."""
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in (".cel", ".cdf"):
        return ending[1:]
    if not path.is_file():
        return "other"
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head.startswith(GZIP_MAGIC):
            with gzip.open(path) as unzipped:
                head = unzipped.read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error):
        return "other"
    if is_cel(head):
        return "cel"
    # Without its zero bytes UTF-16 is recognised too, and the table reader says what to do.
    head = head.replace(b"\0", b"")
    for kind, header in ("text", _INTENSITY_HEADER), ("table", _FILE_NAME_HEADER):
        if header.search(head):
            return kind
    return "ids" if _ID_HEADER.match(head) else "other"


def _scans(files: Sequence[Path], samples: pd.Index, cdf: str | Path | None) -> Scans:
    # Unzipping and parsing release the interpreter's lock.
    with ThreadPoolExecutor(min(_READERS, os.cpu_count() or 1)) as pool:
        cels = list(pool.map(read_cel, files))
    chips = [Chip(cel.chip, cel.columns, cel.rows) for cel in cels]
    chip = next((chip for chip in chips if chip.name), chips[0])
    for path, own in zip(files, chips, strict=True):
        if own.differs(chip):
            raise InputError(
                f"mixed platforms: {path} is {own}, and {files[chips.index(chip)]} is {chip}. "
                "Give arrays of one kind of chip."
            )
    if cdf is None:
        beside = [path for path in _listed(files[0].parent) if ".cdf" in path.name.lower()[-7:]]
        beside = [path for path in beside if folded(chip.name) in folded(path.name)]
        cdf = beside[0] if len(beside) == 1 else None
    layout = None if cdf is None else read_layout(cdf, chip)
    return Scans([cel.intensities for cel in cels], samples, chip, layout)


def _text(files: Sequence[Path], samples: pd.Index, unit: str | None) -> Bulk:
    first = _spots(files[0])
    values = np.empty((len(files), len(first)))
    for row, path in zip(values, files, strict=True):
        spots = first if path is files[0] else _spots(path)
        if not spots.index.equals(first.index):
            if len(odd := spots.index.symmetric_difference(first.index)):
                raise InputError(
                    f"{path}: different probe ids from {files[0].name}; {len(odd):,} are in only "
                    f"one of them ({some(odd, 3)}). Give whole files from one platform."
                )
            spots = spots.reindex(first.index)
        row[:] = spots.to_numpy()
    if np.nanmax(values) > LOG_CEILING and (negative := values < 0).any():
        log.info("%d intensities are below their background, and read as 0.", negative.sum())
        values[negative] = 0
    frame = pd.DataFrame(values, samples, first.index, copy=False)
    frame.attrs["source"] = str(files[0].parent)
    bulk = read_bulk(frame, unit=unit, genes_in="columns")
    # Whole-number intensities are not counts.
    bulk = bulk if bulk.unit == "log2" else replace(bulk, unit="linear")
    return replace(bulk, samples=samples, platform="array")


def _spots(path: Path) -> pd.Series:
    """Each probe's intensity. A probe that is spotted several times gets their mean."""
    table, _ = read_noted(path, Request(ids=("ID",), columns=[INTENSITY], repeats=True))
    spots = table[INTENSITY][table.index != ""]  # Empty spots have no id.
    if spots.index.has_duplicates:
        spots = spots.groupby(level=0, sort=False).mean()
    if spots.isna().all():
        raise InputError(f'{path}: the column "{INTENSITY}" has no values.')
    return spots
