"""The `simulate` command: a user's single cells become a dataset with known fractions."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Cohort, Split
from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.cells import read_reference
from deconarena.expression.lineage import BLOOD, OTHER
from deconarena.expression.quality import Thresholds, filter_cells
from deconarena.expression.reference import Reference
from deconarena.formats.atomic import replacing, write_text
from deconarena.formats.tables import check_writable, write_table
from deconarena.tasks.fractions.pseudobulk import CELLS
from deconarena.tasks.fractions.scenarios import Design, simulated_split

log = logging.getLogger(__name__)

FORMATS = ("h5ad", "parquet", "tsv", "tsv.gz", "csv", "csv.gz")
FORMAT_VERSION = 1
_MARK = "# Written by deconarena simulate"
_OWN_FILES = (
    "reference.h5ad",
    *(f"{side}_truth.tsv" for side in ("train", "test")),
    *(f"{side}.{ending}" for side in ("train", "test") for ending in FORMATS),
)


@dataclass(frozen=True, eq=False)
class Simulation:
    """Counts (samples x genes) and fractions (samples x types) of each side, and the training
    cells. `split` is the same data as a dataset's `load` returns it."""

    train: pd.DataFrame
    train_truth: pd.DataFrame
    test: pd.DataFrame
    test_truth: pd.DataFrame
    reference: Reference
    split: Split

    def summary(self) -> pd.DataFrame:
        """For each type, its training cells and its mean fraction on each side."""
        columns = {
            "training_cells": pd.Series(self.reference.labels).value_counts(),
            "mean_train": self.train_truth.mean(),
            "mean_test": self.test_truth.mean(),
        }
        return pd.DataFrame(columns).rename_axis("cell_type")


def simulate(
    reference: Any,
    out: str | Path | None = None,
    *,
    labels: Any = None,
    donors: Any = None,
    cell_types: str | Sequence[str] | None = None,
    train: int = 10_000,
    test: int = 1_000,
    cells: int = CELLS,
    concentration: float = 1.0,
    test_share: float = 0.25,
    test_reference: Any = None,
    test_labels: Any = None,
    scenario: str = "plain",
    strength: float | None = None,
    cell_type: str | None = None,
    min_genes: int | None = None,
    max_genes: int | None = None,
    max_mito: float | None = None,
    format: str = "h5ad",
    seed: int = 0,
) -> Simulation:
    """Training and test mixtures that share no cell or donor. docs/simulation.md has the settings.

    With `out`, they are written to that folder with a `dataset.toml` that `run` takes.
    """
    design = Design(
        train, test, cells, concentration, test_share, scenario, strength, cell_type, seed
    )
    thresholds = Thresholds(min_genes, max_genes, max_mito)
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    if isinstance(cell_types, str):
        cell_types = [name.strip() for name in cell_types.split(",") if name.strip()]
    if out is not None:
        _check_folder(Path(out), [reference, test_reference])

    def prepared(source: Any, labels: Any, donors: Any) -> Reference:
        cells = read_reference(source, labels=labels, donors=donors)
        return filter_cells(pooled(cells, cell_types) if cell_types else cells, thresholds)

    own = prepared(reference, labels, donors)
    other = None if test_reference is None else prepared(test_reference, test_labels, None)
    split = simulated_split(own, design, other)
    if out is not None:
        _write(split, design, Path(out), format)
    seen = split.train.cohorts[0] if train else split.test.take(np.arange(0))
    unseen = split.test
    return Simulation(
        *(seen.input.frame(), seen.truth.values, unseen.input.frame(), unseen.truth.values),
        reference=split.train.references[0],
        split=split,
    )


def pooled(reference: Reference, cell_types: Sequence[str]) -> Reference:
    """The cells of `cell_types` and of their subtypes. The rest are `Other`, if asked for."""
    names = BLOOD.pooling(reference.cell_types, cell_types)
    if OTHER in cell_types:
        names = {old: new if new in cell_types else OTHER for old, new in names.items()}
    for name in cell_types:
        if name not in names.values():
            raise unknown_name("cell type", name, reference.cell_types)
    reference = reference.relabelled(names)
    return reference.take(np.flatnonzero(np.isin(reference.labels, list(cell_types))))


def _check_folder(folder: Path, sources: list[Any]) -> None:
    """Stop unless everything that writing would replace is from an earlier simulation."""
    index = folder / "dataset.toml"
    check_writable(folder / "test_truth.tsv")
    taken = [path for name in (*_OWN_FILES, index.name) if (path := folder / name).exists()]
    read = {Path(source).resolve() for source in sources if isinstance(source, str | Path)}
    earlier = index.is_file() and index.read_bytes().startswith(_MARK.encode())
    if lost := [path.name for path in taken if not earlier or path.resolve() in read]:
        raise InputError(f"{folder}: writing would replace {some(lost)}. Choose another folder.")


def _write(split: Split, design: Design, folder: Path, format: str) -> None:
    mark = f"{_MARK}, format {FORMAT_VERSION}: {json.dumps(asdict(design), default=int)}\n"
    # Until the last line, the folder is marked as ours but names no dataset.
    write_text(folder / "dataset.toml", mark)
    for name in _OWN_FILES:
        (folder / name).unlink(missing_ok=True)
    cells: Reference = split.train.references[0]
    notes = {"cell_type": cells.labels, "donor": cells.donors}
    obs = pd.DataFrame({k: v for k, v in notes.items() if v is not None}, cells.cells)
    _write_h5ad(cells.counts, obs, cells.genes, cells.platform, folder / "reference.h5ad")

    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name)
    seen = {"study": f"{name}-train"}
    tables: list[dict[str, Any]] = [{"name": f"{name}-cells", "reference": "reference.h5ad"} | seen]
    for cohort in split.train.cohorts:
        tables.append({"name": f"{name}-train"} | _write_cohort(cohort, folder, format) | seen)
    pool = [table["name"] for table in tables]
    tables.append({"name": name, "pool": pool} | _write_cohort(split.test, folder, format))
    suite = {"name": name, "datasets": [name], "methods": ["nnls", "nnice"], "pool": []}
    blocks = [
        "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in table.items()
        )
        for table in (suite, *tables)
    ]
    write_text(folder / "dataset.toml", mark + "\n[[dataset]]\n".join(blocks))
    log.info("Wrote %s. Benchmark on it with: deconarena run %s", folder, folder / "dataset.toml")


def _write_cohort(cohort: Cohort, folder: Path, format: str) -> dict[str, Any]:
    """Write one side, and give the keys of its `[[dataset]]` table."""
    bulk, truth = cohort.input, cohort.truth
    mixtures, fractions = f"{cohort.name}.{format}", f"{cohort.name}_truth.tsv"
    if format == "h5ad":
        obs = pd.DataFrame(index=bulk.samples)
        _write_h5ad(bulk.values, obs, bulk.genes, bulk.platform, folder / mixtures)
    else:
        write_table(bulk.frame().T.rename_axis(index="gene"), folder / mixtures)
    grouped = truth.groups is not None
    table = truth.values.assign(donor=truth.donors) if grouped else truth.values
    write_table(table, folder / fractions)
    keys = {"mixtures": mixtures, "truth": fractions, "platform": bulk.platform, "simulated": True}
    return keys | dict(truth.context) | ({"donors": "donor"} if grouped else {})


def _write_h5ad(values: Any, obs: pd.DataFrame, genes: pd.Index, platform: str, path: Path) -> None:
    import anndata

    ids = obs.index.astype(str)
    obs = obs.set_axis(ids if ids.is_unique else ids + "-" + pd.RangeIndex(len(ids)).astype(str))
    uns = {"deconarena": {"format": FORMAT_VERSION, "platform": platform}}
    var = pd.DataFrame(index=genes.rename(None))
    with replacing(path) as draft:
        anndata.AnnData(values, obs.rename_axis(None), var, uns).write_h5ad(draft)
