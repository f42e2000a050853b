"""A plate's folder of well files, to and from a `Plate`."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError
from deconarena.formats.atomic import replacing
from deconarena.formats.beads import MAX_BARCODE, Beads, read_beads, well_files
from deconarena.formats.plate_maps import read_barcode_map
from deconarena.tasks.dpeak.plate import Plate, offsets_of

CALIBRATORS = range(1, 11)  # The barcodes of the invariant gene sets, dimmest first.
MAX_PLATE_BYTES = 8 * 2**30  # A real plate takes 130 MB as text and 700 MB as LXB.
_MEDIAN_RANGE = (2**4, 2**14)  # The pipeline takes a lone gene's median between these.
_DAMAGED_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Scan:
    """Everything read from a plate's folder.

    Attributes:
        plate: The barcodes that two genes share.
        lone_genes: Median intensity of each gene that has a barcode to itself, wells x genes.
        lone_counts: The number of beads behind each of those.
        calibrators: Median intensity of barcodes 1 to 10, wells x 10. NaN in the contest's files.
        files: The file of each well.
    """

    plate: Plate
    lone_genes: pd.DataFrame
    lone_counts: pd.DataFrame
    calibrators: pd.DataFrame
    files: Mapping[str, Path]


def read_plate(folder: str | Path, barcode_map: str | Path | pd.DataFrame) -> Scan:
    """Read a folder with an LXB or text file for each well. Damaged files are named together."""
    return scan_wells(well_files(folder), read_barcode_map(barcode_map))


def scan_wells(files: Mapping[str, Path], genes: pd.DataFrame) -> Scan:
    """Read each well's file, given the table that `read_barcode_map` returns."""
    folder = next(iter(files.values())).parent
    if sum(path.stat().st_size for path in files.values() if path.exists()) > MAX_PLATE_BYTES:
        raise InputError(f"{folder}: over the limit of {MAX_PLATE_BYTES >> 30} GB for one plate.")
    pairs = genes.dropna()
    lone = genes.drop(pairs.index).stack().droplevel(1).dropna()
    barcodes = pairs.index.to_numpy(np.int64)
    paired = np.isin(np.arange(MAX_BARCODE + 1), barcodes)
    runs = np.flatnonzero(np.diff(paired, prepend=False, append=False)).reshape(-1, 2)

    def read(path: Path) -> Beads | InputError:
        try:
            return read_beads(path)
        except InputError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        results = list(pool.map(read, files.values()))
    if damaged := [str(result) for result in results if isinstance(result, InputError)]:
        raise InputError(
            "\n".join(damaged[:_DAMAGED_SHOWN])
            + f"\n{len(damaged)} of {len(files)} well files cannot be read. To go on without "
            f"those wells, move their files out of {folder}."
        )
    wells = [result for result in results if isinstance(result, Beads)]
    names = pd.Index(list(files))
    counts = np.diff([well.starts for well in wells], axis=1)
    if not counts[:, barcodes].any():
        raise InputError(f"{folder}: no well has a bead of any barcode that two genes share.")
    parts = [well.intensities[start:end] for well in wells for start, end in well.starts[runs]]
    plate = Plate(
        names,
        barcodes,
        pd.Index(pairs["high"].to_numpy()),
        pd.Index(pairs["low"].to_numpy()),
        np.concatenate(parts),
        offsets_of(counts[:, barcodes]),
    )
    spare = [barcode for barcode in CALIBRATORS if barcode not in genes.index]
    calibrators = pd.DataFrame(_medians(wells, spare), index=names, columns=spare)
    return Scan(
        plate,
        pd.DataFrame(_medians(wells, list(lone.index)), index=names, columns=lone.to_numpy()),
        pd.DataFrame(counts[:, list(lone.index)], index=names, columns=lone.to_numpy()),
        calibrators.reindex(columns=CALIBRATORS),
        files,
    )


def barcode_map_of(plate: Plate) -> pd.DataFrame:
    """The plate's barcode map in the contest's columns."""
    return pd.DataFrame(
        {
            "barcode_id": np.tile(plate.barcodes, 2),
            "gene_id": plate.genes,
            "high_prop": np.repeat([1, 0], len(plate.barcodes)),
        }
    )


def write_plate(plate: Plate, folder: str | Path, name: str = "PLATE") -> None:
    """Write the contest's `NAME_WELL.txt` files, the beads shuffled as a scanner meets them."""
    from deconarena.formats.bead_text import format_bead_text

    Path(folder).mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    starts = plate.offsets[:: len(plate.barcodes)]
    for well, counts, start in zip(plate.samples, plate.counts, starts, strict=False):
        order = random.permutation(counts.sum())
        barcodes = np.repeat(plate.barcodes, counts)[order]
        with replacing(Path(folder) / f"{name}_{well}.txt") as temporary:
            temporary.write_bytes(format_bead_text(barcodes, plate.intensities[start + order]))


def _medians(wells: list[Beads], barcodes: list[int]) -> NDArray[np.float64]:
    medians = np.full((len(wells), len(barcodes)), np.nan)
    dimmest, brightest = _MEDIAN_RANGE
    for row, well in enumerate(wells):
        for column, barcode in enumerate(barcodes):
            beads = well.intensities[well.starts[barcode] : well.starts[barcode + 1]]
            if len(beads):
                start, end = beads.searchsorted((dimmest, brightest + 1))
                beads = beads[start:end] if end > start else beads
                medians[row, column] = (beads[len(beads) // 2] + beads[(len(beads) - 1) // 2]) / 2
    return medians
