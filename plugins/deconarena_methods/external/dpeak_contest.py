"""Programs with the command line of the Connectivity Map's d-peak contest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from deconarena import InputError, Prediction
from deconarena.formats.plate_maps import read_barcode_map
from deconarena.tasks.dpeak.plate import Plate, offsets_of
from deconarena_methods.external.command import Command

# Some entries read these by position.
ARGUMENTS = [
    "--dspath",
    "{input}",
    "--out",
    "{folder}",
    "--create_subdir",
    "0",
    "--plate",
    "{plate}",
]


class ContestProgram(Command):
    """A program that reads a folder of wells and writes PLATE.gct.

    Args:
        command: the words before the contest's arguments.
        map: the barcode map that is built into the program, if one is. Any plate is then laid out
            under that map, and the answer comes back under the plate's own genes.
    """

    def __init__(
        self,
        *,
        command: Sequence[str] | None = None,
        map: str | None = None,
        task: str,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        words = [*command, *ARGUMENTS] if isinstance(command, list) and command else command
        super().__init__(command=words, output="{plate}.gct", task=task, seed=seed, **settings)
        self.map = None if map is None else read_barcode_map(map)

    def predict(self, input: Plate) -> Prediction:
        if self.map is None:
            return super().predict(input)
        plate, genes = under_map(input, self.map)

        def own(frame: pd.DataFrame) -> pd.DataFrame:
            return frame.loc[:, frame.columns.isin(genes)].rename(columns=genes)

        return super().predict(plate).mapped(own)


def under_map(plate: Plate, assay: pd.DataFrame) -> tuple[Plate, dict[str, str]]:
    """The plate with beads for all of an assay's barcodes, and each assay gene's name in `plate`.

    The entries fail without every barcode. Those that the plate lacks get copies of its own beads,
    which leave a well's averages about as they are.
    """
    paired = assay.dropna().index.to_numpy()
    if len(plate.barcodes) > len(paired):
        raise InputError(f"the program's map has {len(paired)} pairs: fewer than the plate's")
    home = (
        plate.barcodes if np.isin(plate.barcodes, paired).all() else paired[: len(plate.barcodes)]
    )
    places = assay.index.get_indexer(home)
    source = np.arange(len(assay)) % len(home)
    source[places] = np.arange(len(home))
    beads = [
        plate.beads(well, barcode) for well in range(plate.shape[0]) for barcode in source.tolist()
    ]
    high, low = (pd.Index(assay[side].fillna("")) for side in ("high", "low"))
    whole = replace(
        plate,
        barcodes=assay.index.to_numpy(np.int64),
        high_genes=high,
        low_genes=low,
        intensities=np.concatenate(beads),
        offsets=offsets_of(plate.counts[:, source]),
    )
    return whole, dict(zip(high[places].append(low[places]), plate.genes, strict=True))
