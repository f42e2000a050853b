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
_MEDIAN_RANGE = np.array([2**4, 2**14 + 1], np.int32)  # The pipeline's gate for a lone gene.
_BYTES_A_BEAD = 6  # A first guess: a bead takes about 8 as text and 50 in an LXB file.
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
    size = sum(path.stat().st_size for path in files.values() if path.exists())
    if size > MAX_PLATE_BYTES:
        raise InputError(f"{folder}: over the limit of {MAX_PLATE_BYTES >> 30} GB for one plate.")
    pairs = genes.dropna()
    lone = genes["high"].combine_first(genes["low"]).drop(pairs.index)
    spare = [barcode for barcode in CALIBRATORS if barcode not in genes.index]
    barcodes = pairs.index.to_numpy(np.int64)
    paired = np.isin(np.arange(MAX_BARCODE + 1), barcodes)
    runs = np.flatnonzero(np.diff(paired, prepend=False, append=False)).reshape(-1, 2)

    def read(path: Path) -> Beads | InputError:
        try:
            return read_beads(path)
        except InputError as error:
            return error

    # Wells are copied in as they come, so the plate is held once. Unused room is never touched.
    intensities, filled = np.empty(size // _BYTES_A_BEAD, np.int32), 0
    counts = np.zeros((len(files), MAX_BARCODE + 1), np.int64)
    medians, damaged = [], []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        for row, well in enumerate(pool.map(read, files.values())):
            if isinstance(well, InputError):
                damaged.append(str(well))
                continue
            counts[row] = np.diff(well.starts)
            medians.append([_median(well.of(barcode)) for barcode in (*lone.index, *spare)])
            for start, end in well.starts[runs]:
                if filled + end - start > len(intensities):
                    intensities = np.resize(intensities, 2 * (filled + end - start))
                intensities[filled : filled + end - start] = well.intensities[start:end]
                filled += end - start
    if damaged:
        raise InputError(
            "\n".join(damaged[:_DAMAGED_SHOWN])
            + f"\n{len(damaged)} of {len(files)} well files cannot be read. To go on without "
            f"those wells, move their files out of {folder}."
        )
    if not filled:
        raise InputError(f"{folder}: no well has a bead of any barcode that two genes share.")
    names = pd.Index(list(files))
    high, low = (pd.Index(pairs[side].to_numpy()) for side in ("high", "low"))
    of_lone, of_spare = np.hsplit(np.array(medians), [len(lone)])
    return Scan(
        Plate(names, barcodes, high, low, intensities[:filled], offsets_of(counts[:, barcodes])),
        pd.DataFrame(of_lone, names, lone.to_numpy()),
        pd.DataFrame(counts[:, list(lone.index)], names, lone.to_numpy()),
        pd.DataFrame(of_spare, names, spare).reindex(columns=CALIBRATORS),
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


def _median(beads: NDArray[np.int32]) -> float:
    if not len(beads):
        return np.nan
    start, end = beads.searchsorted(_MEDIAN_RANGE)
    beads = beads[start:end] if end > start else beads
    return (int(beads[len(beads) // 2]) + int(beads[(len(beads) - 1) // 2])) / 2
