"""One well's beads from an LXB or text file, and the well files of a plate's folder."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError, some
from deconarena.formats.lxb import parse_lxb

MAX_BARCODE = 500  # The colours that the scanner tells apart.
_INTENSITY_BITS = 23  # With 9 for the barcode, a bead is one 32-bit key, which numpy sorts fast.
BRIGHTEST = 2**_INTENSITY_BITS - 1  # Spikes above this are clipped; real peaks stay under 2**14.
MAX_WELL_BYTES = 64 * 2**20  # A real well takes 0.3 to 2 MB.
_ENDINGS = (".lxb", ".txt", ".tsv", ".csv")
_WELL = re.compile(r"(?:(.*)[_:. -])?([A-P])0*([1-9]|1[0-9]|2[0-4])", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Beads:
    """A well's classified beads, sorted by barcode and then by intensity."""

    intensities: NDArray[np.int32]
    starts: NDArray[np.int64]

    def of(self, barcode: int) -> NDArray[np.int32]:
        """The sorted intensities of one barcode."""
        return self.intensities[self.starts[barcode] : self.starts[barcode + 1]]


def well_name(text: str) -> str | None:
    """The well that `text` ends in, spelt as `A03`; None if there is none."""
    match = _WELL.fullmatch(text.strip())
    return match and f"{match[2].upper()}{int(match[3]):02}"


def well_files(source: str | Path) -> dict[str, Path]:
    """The file of each well in a plate's folder, in plate order; `source` may be a single file.

    A well's file is named `PLATE_A03.lxb` or `PLATE_A03.txt`. An LXB outranks its text export.
    """
    source = Path(source)
    if source.is_file():
        return {well_name(source.stem) or source.stem: source}
    if not source.is_dir():
        raise InputError(f"{source}: no such folder. Give a folder with one file for each well.")
    if not (found := _named_wells(source)):
        raise InputError(
            f"{source}: no well files. Expected names such as PLATE_A03.lxb or PLATE_A03.txt."
        )
    return wells_of(found)


def wells_of(paths: Sequence[Path]) -> dict[str, Path]:
    """The files of one plate by their wells, in plate order."""
    source, found = paths[0].parent, {}
    for path in sorted(paths, key=lambda path: (not _is_lxb(path), path)):
        if (well := well_name(path.stem)) is None:
            raise InputError(f"{path}: its name must end in its well, as PLATE_A03.txt does.")
        found[path] = well
    plates = sorted({match[1] or "" for path in found if (match := _WELL.fullmatch(path.stem))})
    if len({plate.lower() for plate in plates}) > 1:
        raise InputError(
            f"{source}: holds wells of several plates ({some(plates)}). "
            "Give each plate a folder of its own."
        )
    files: dict[str, Path] = {}
    for path, well in found.items():
        first = files.setdefault(well, path)
        if first != path and _is_lxb(first) == _is_lxb(path):
            raise InputError(f"{source}: {first.name} and {path.name} are both well {well}.")
    return dict(sorted(files.items()))


def holds_wells(folder: Path) -> bool:
    """Whether `folder` has a file that is named as a well."""
    return folder.is_dir() and bool(_named_wells(folder))


def read_beads(path: str | Path) -> Beads:
    """The beads of an LXB file, or of a table with `barcode_id` and `FI` (or `RID` and `RP1`)."""
    path = Path(path)
    try:
        if (size := path.stat().st_size) > MAX_WELL_BYTES:
            raise InputError(
                f"{path}: {size >> 20:,} MB is over the limit of {MAX_WELL_BYTES >> 20} MB for "
                "one well. Give one file for each well."
            )
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    barcodes, intensities = parse_lxb(data, path) if _is_lxb(path) else _parse_text(data, path)
    if len(barcodes) and barcodes.max() > MAX_BARCODE:
        bead = int(np.argmax(barcodes > MAX_BARCODE))
        raise InputError(
            f"{path}, bead {bead + 1:,}: expected a barcode from 0 to {MAX_BARCODE}, found "
            f"{barcodes[bead]}. Check the order of the columns."
        )
    keys = barcodes << _INTENSITY_BITS | np.minimum(intensities, BRIGHTEST)
    keys.sort()
    starts = np.searchsorted(keys, np.arange(MAX_BARCODE + 2, dtype=np.uint32) << _INTENSITY_BITS)
    unclassified = starts[1]
    keys &= BRIGHTEST
    return Beads(keys[unclassified:].view(np.int32), np.maximum(starts - unclassified, 0))


def _is_lxb(path: Path) -> bool:
    return path.suffix.lower() == ".lxb"


def _named_wells(folder: Path) -> list[Path]:
    try:
        paths = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}).") from None
    return [
        path
        for path in paths
        if path.suffix.lower() in _ENDINGS and path.name[0] != "." and well_name(path.stem)
    ]


def _parse_text(data: bytes, path: Path) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    from deconarena.formats.bead_text import HEADER, parse_bead_text

    if (beads := parse_bead_text(data)) is not None:
        return beads
    if data.strip() in (b"", HEADER):
        return np.empty(0, np.uint32), np.empty(0, np.uint32)

    from deconarena.formats.tables import read_table

    wanted = ["RID", "RP1"] if b"rp1" in data[:1000].lower() else ["barcode_id", "FI"]
    table = read_table(path, ids=False, columns=wanted).to_numpy()
    table = table[~np.isnan(table).all(axis=1)]
    whole = data.endswith((b"\n", b"\r", b"\0"))
    if np.isnan(table[-1:]).any() and not whole:
        raise InputError(f"{path}: truncated: its last line has no intensity. Copy it again.")
    wrong = ~((table >= 0) & (table < 2**32) & (table == np.round(table)))
    if wrong.any():
        bead, column = np.argwhere(wrong)[0]
        found = "nothing" if np.isnan(table[bead, column]) else f"{table[bead, column]:g}"
        raise InputError(
            f'{path}, bead {bead + 1:,}, column "{wanted[column]}": expected a whole number of '
            f"at least 0, found {found}. Give the scanner's raw values."
        )
    if not whole:
        _log.warning("%s: its last line has no line end, so the file may be truncated.", path)
    return table[:, 0].astype(np.uint32), table[:, 1].astype(np.uint32)
