"""How the core handles the dpeak task."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Prediction, Training, Truth
from deconarena.contract.exchange import Exchange
from deconarena.contract.exhibits import Chart, Exhibit
from deconarena.contract.records import Method
from deconarena.contract.rules import Advice, Options, TaskRules
from deconarena.errors import InputError, InvalidPredictionError, some
from deconarena.formats.tables import write_table
from deconarena.tasks.dpeak import batch, files
from deconarena.tasks.dpeak.excerpt import excerpt
from deconarena.tasks.dpeak.plate import Plate
from deconarena.tasks.dpeak.quality import flagged
from deconarena.tasks.dpeak.read import barcode_map_of, scan_wells, write_plate


class DpeakRules(TaskRules):
    """A method gets a `Plate` and gives linear intensities, wells x genes."""

    options = frozenset(
        {"mixtures", "truth", "map", "plate_map", "normalise", "calibrators", "lone_genes"}
    )

    def unmet(self, method: Method, training: Training) -> str | None:
        if method.needs and not training.cohorts:
            return (
                "needs plates with known truth to train on, such as the dataset l1000-compound or "
                "--mixtures FOLDER --truth UNI.gct --map FILE"
            )
        return None

    def present_training(self, method: Method, training: Training) -> tuple[Any, dict[str, Any]]:
        return training, {}

    def reviewed(self, prediction: Prediction, input: Plate) -> Prediction:
        values = prediction.values
        if not (
            isinstance(values, pd.DataFrame)
            and values.index.is_unique
            and values.columns.is_unique
            and values.index.isin(input.samples).all()
        ):
            return prediction  # The core says what is wrong with it.
        if len(unknown := values.columns.difference(input.genes, sort=False)):
            raise InvalidPredictionError(
                f"the prediction's columns must be among plate.genes, but it has {some(unknown)}"
            )
        return flagged(prediction, input.frame(input.counts, input.counts))

    def conform(
        self, method: Method, prediction: Prediction, memory: Mapping[str, Any]
    ) -> Prediction:
        if negative := (prediction.values.to_numpy() < 0).sum():
            raise InvalidPredictionError(
                f"the prediction has {negative:,} negative values: give linear intensities"
            )
        return prediction

    def same_samples(self, first: Plate, second: Plate) -> list[tuple[str, str]]:
        seen = {content: well for well, content in _contents(first)}
        return [(seen[content], well) for well, content in _contents(second) if content in seen]

    def excerpt(self, input: Plate) -> dict[str, Any]:
        return excerpt(input)

    def figures(self, exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
        from deconarena.tasks.dpeak.plots import figures

        return figures(exhibits)

    def read_input(self, sources: Sequence[Any], options: Options) -> Plate:
        if len(sources) == 1 and isinstance(sources[0], Plate):
            return sources[0]
        plates = batch.plates_in(sources)
        if len(plates) > 1:
            raise InputError(f"expected the wells of one plate, found {some(plates)}.")
        wells = next(iter(plates.values()))()
        return scan_wells(wells, batch.barcode_map(options, wells)).plate

    def read_truth(self, source: Any, options: Options) -> Truth:
        return files.read_truth(source, options)

    def read_prediction(self, source: Any, options: Options) -> Prediction:
        values = files.read_expression(source)
        words = np.where(values.isna(), "no value", "")
        return Prediction(values, flags=pd.DataFrame(words, values.index, values.columns))

    def recognises(self, source: Any) -> bool:
        from deconarena.formats.beads import holds_wells

        return (
            holds_wells(Path(source)) if isinstance(source, str | Path) else type(source) is Plate
        )

    def advice(self, input: Plate, training: Training) -> Advice:
        summary = "{:,} wells of {:,} barcodes".format(*input.shape)
        return Advice(summary, {"plate-bayes": "learns from the plate itself, and gives errors"})

    def exchange(self) -> Exchange:
        from deconarena.tasks.dpeak.exchange import DpeakExchange

        return DpeakExchange(self)

    def write_input(self, input: Plate, folder: Path) -> Path:
        write_plate(input, folder / "plate")
        write_table(barcode_map_of(input), folder / "plate" / batch.MAP_FILE, index=False)
        return folder / "plate"

    def write_prediction(self, prediction: Prediction, path: Path, options: Options) -> None:
        batch.write(prediction, path)

    def deliver(
        self,
        predict: Callable[[Any], Prediction],
        sources: Sequence[Any],
        out: Path | None,
        options: Options,
        provenance: Mapping[str, Any],
    ) -> Prediction:
        return batch.deliver(predict, sources, out, options, provenance)


def _contents(plate: Plate) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each well that has beads, with their number and checksum."""
    edges = plate.offsets[:: len(plate.barcodes)]
    for well, start, stop in zip(plate.samples, edges, edges[1:], strict=False):
        if stop > start:
            yield well, (stop - start, zlib.crc32(plate.intensities[start:stop].data))
