"""The dpeak task's data for other programs, in the contest's formats, and for estimators."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Cohort, Floats, Prediction, Training
from deconarena.contract.exchange import Exchange
from deconarena.errors import InputError, UnmetNeedError
from deconarena.formats.tables import write_table
from deconarena.tasks.dpeak.batch import MAP_FILE
from deconarena.tasks.dpeak.plate import Plate
from deconarena.tasks.dpeak.read import barcode_map_of, write_plate

#: What the files of a plate's wells start with.
PLATE_NAME = "PLATE"
WELLS = [f"{row}{column:02}" for row in ascii_uppercase[:16] for column in range(1, 25)]
#: An estimator sees a barcode in a well as these quantiles of its beads.
_LEVELS = np.linspace(0.025, 0.975, 20)
#: Rows to learn from: a forest fits them in a minute, and more add little.
MOST_EXAMPLES = 50_000


class DpeakExchange(Exchange):
    """A plate crosses as a folder with a text file for each well, and its map beside that."""

    input_names = ("input", "map", "plate")
    training_names = ("mixtures", "truth")

    def ids(self, count: int) -> list[str]:
        if count > len(WELLS):
            raise InputError(f"a program takes at most {len(WELLS)} wells; this plate has {count}")
        return WELLS[:count]

    def of_input(self, input: Plate) -> dict[str, Any]:
        pairs = barcode_map_of(input).set_index("barcode_id")
        return {"input": input, "map": pairs, "plate": PLATE_NAME}

    def of_training(
        self, train: Training, names: Collection[str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        found: dict[str, list[Any]] = {"mixtures": [], "truth": []}
        for cohort in _plates(train) if names else ():
            wells = self.ids(len(cohort.input.samples))
            found["mixtures"].append(cohort.input.renamed(wells))
            found["truth"].append(cohort.truth.values.set_axis(wells).T.rename_axis("id"))
        return {name: found[name] for name in names}, {}

    def write(self, material: Any, stem: Path) -> Path:
        if not isinstance(material, Plate):
            return super().write(material, stem)
        # The contest's programs take every file in the folder for a well.
        write_plate(material, stem / PLATE_NAME, PLATE_NAME)
        write_table(barcode_map_of(material), stem / MAP_FILE, index=False)
        return stem / PLATE_NAME

    def answer(self, table: pd.DataFrame, input: Plate) -> Prediction:
        # A program with the assay's map built in also gives genes that this plate lacks.
        own = table.columns.isin(input.genes)
        return self.rules.read_prediction(table.loc[:, own] if own.any() else table, {})

    def examples(self, train: Training, seed: int) -> tuple[Floats, Floats, dict[str, Any]]:
        features, targets = [], []
        for cohort in _plates(train):
            plate = cohort.input
            truth = cohort.truth.values.reindex(columns=plate.genes).to_numpy(np.float64)
            pairs = np.column_stack([side.ravel() for side in np.hsplit(truth, 2)])
            known = ~np.isnan(pairs).any(axis=1) & (plate.counts.ravel() > 0)
            features.append(self.features(plate, {})[known])
            targets.append(np.log2(np.maximum(pairs[known], 1)))
        rows = np.random.default_rng(seed).permutation(sum(map(len, targets)))[:MOST_EXAMPLES]
        return np.vstack(features)[rows], np.vstack(targets)[rows], {}

    def features(self, input: Plate, memory: Mapping[str, Any]) -> Floats:
        counts = input.counts.reshape(-1, 1)
        places = input.offsets[:-1, None] + (counts * _LEVELS).astype(np.int64)
        beads = np.where(counts > 0, input.intensities.take(places, mode="clip"), 0)
        return np.asarray(np.log2(np.maximum(np.hstack([beads, counts]), 1)), np.float64)

    def estimated(self, values: Floats, input: Plate, memory: Mapping[str, Any]) -> pd.DataFrame:
        return input.frame(*np.exp2(values.T))


def _plates(train: Training) -> Sequence[Cohort]:
    if not train.cohorts:
        raise UnmetNeedError("needs plates with known truth to train on")
    return train.cohorts
