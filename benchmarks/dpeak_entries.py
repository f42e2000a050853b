"""Run the contest's own programs, which their user has built, on a plate."""

import argparse
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from deconarena import Cohort
from deconarena.formats.gct import read_gct, write_gct
from deconarena.formats.plate_maps import read_barcode_map
from deconarena.formats.tables import write_table
from deconarena.tasks.dpeak.batch import MAP_FILE
from deconarena.tasks.dpeak.plate import Plate, offsets_of
from deconarena.tasks.dpeak.read import barcode_map_of, write_plate
from deconarena_datasets import catalogue
from deconarena_datasets.plates import BARCODE_MAP

NAME = "PLATE"


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    arguments.add_argument("work", type=_path, help="keeps the plates, forests and answers")
    arguments.add_argument("--first", type=_path, help="gardn999's jar")
    arguments.add_argument("--second", type=_path, help="Ardavel's program")
    arguments.add_argument("--ninth", type=_path, help="mvaudel's jar")
    return arguments


@dataclass(frozen=True)
class Entry:
    """A program's command up to its arguments, and the folder that it must start in."""

    command: tuple[str | Path, ...]
    home: Path
    positional: bool = False

    def run(self, wells: Path, out: Path) -> Path:
        """Write the GCT of a folder of wells into `out`."""
        out.mkdir(parents=True, exist_ok=True)
        named = ["--dspath", wells, "--out", out, "--create_subdir", "0", "--plate", NAME]
        _call([*self.command, *([wells, out, f"{NAME}.gct"] if self.positional else named)], self)
        return out / f"{NAME}.gct"

    def predict(self, plate: Plate, folder: Path) -> pd.DataFrame:
        """Wells x genes. An answer that `folder` already has is used again."""
        if not (path := folder / self.home.name / f"{NAME}.gct").exists():
            self.run(written(plate, folder), path.parent)
        pairs, width = _pairs(), len(plate.barcodes)
        values = read_gct(path).T.loc[plate.samples]
        return plate.frame(*(values[pairs[side][:width]].to_numpy() for side in ("high", "low")))


def first_place(jar: Path, home: Path, training: Callable[[], Sequence[Cohort]]) -> Entry:
    """The winner, with its forests grown on two plates, unless `home` has them."""
    entry = Entry(("java", "-Xmx4G", "-jar", jar), home, positional=True)
    if not (home / "rfAll.gz").exists():
        arguments = []
        for number, cohort in enumerate(training()):
            plate, truth = whole(cohort.input), cohort.truth.values
            tiled = np.arange(len(plate.barcodes)) % len(cohort.input.barcodes)
            # It cannot leave a value out, so an unknown one is its gene's median.
            known = truth.fillna(truth.median()).fillna(truth.stack().median()).to_numpy()
            values = plate.frame(*(side[:, tiled] for side in np.hsplit(known, 2)))
            arguments += [written(plate, home / str(number)), home / f"{number}.gct"]
            write_gct(values.T, arguments[-1], decimals=4)
        write_table(barcode_map_of(plate), home / MAP_FILE, index=False)
        _call([*entry.command, *arguments], entry)
    return entry


def second_place(program: Path, home: Path) -> Entry:
    home.mkdir(parents=True, exist_ok=True)
    return Entry((program,), home)


def ninth_place(jar: Path, home: Path) -> Entry:
    (resources := home / "cmap" / "resources").mkdir(parents=True, exist_ok=True)
    (resources / MAP_FILE).write_bytes((jar.parent / "resources" / MAP_FILE).read_bytes())
    return Entry(("java", "-cp", jar, "no.marc.cmap.CMap"), home)


def whole(plate: Plate) -> Plate:
    """The plate under the assay's map, with its barcodes repeated until they fill it.

    The entries need every barcode. None of them uses one barcode's beads for another's peaks,
    except in a well's averages, which the copies leave as they are.
    """
    pairs = _pairs()
    if len(plate.barcodes) < len(pairs):
        tiled = np.arange(len(pairs)) % len(plate.barcodes)
        beads = [plate.beads(well, barcode) for well in range(plate.shape[0]) for barcode in tiled]
        offsets = offsets_of(plate.counts[:, tiled])
        plate = replace(plate, intensities=np.concatenate(beads), offsets=offsets)
    high, low = pd.Index(pairs["high"]), pd.Index(pairs["low"])
    return replace(plate, barcodes=pairs.index.to_numpy(), high_genes=high, low_genes=low)


def written(plate: Plate, folder: Path) -> Path:
    """A folder of the plate's well files, with the map beside it."""
    if not (folder / MAP_FILE).exists():
        write_plate(plate := whole(plate), folder / NAME, NAME)
        write_table(barcode_map_of(plate), folder / MAP_FILE, index=False)
    return folder / NAME


@cache
def _pairs() -> pd.DataFrame:
    return read_barcode_map(catalogue.file(BARCODE_MAP).fetch()).dropna()


def _call(command: list[str | Path], entry: Entry) -> None:
    subprocess.run(command, cwd=entry.home, check=True, stdout=subprocess.DEVNULL)


def _path(text: str) -> Path:
    return Path(text).absolute()
