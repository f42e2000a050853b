"""Expression data as files for people, with the options under which it reads back the same."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.contract.exchange import numbered
from deconarena.contract.rules import TaskRules
from deconarena.expression.bulk import Bulk
from deconarena.expression.reference import Reference
from deconarena.expression.scans import Scans
from deconarena.formats.tables import write_table
from deconarena.tasks.fractions.exchange import FractionsExchange


def input_options(input: Bulk | Scans, folder: Path) -> dict[str, Any]:
    """What the table of expression does not say. Factors are written to a file of their own."""
    unit, platform = ("log2", "array") if isinstance(input, Scans) else (input.unit, input.platform)
    options: dict[str, Any] = {"unit": unit, "platform": platform, "genes_in": "rows"}
    if input.factors is not None:
        options["factors"] = folder / "factors.tsv"
        write_table(input.factors, options["factors"])
    return options


def write_reference(rules: TaskRules, cells: Reference, folder: Path) -> dict[str, Any]:
    """A 10x folder of counts, and a table of the cells' types and donors."""
    ids = pd.Index(numbered("cell", len(cells.labels)), name="cell")
    known = {"cell_type": cells.labels, "donor": cells.donors}
    labels = pd.DataFrame({key: value for key, value in known.items() if value is not None}, ids)
    write_table(labels, folder / "labels.tsv")
    counts = FractionsExchange(rules).write(replace(cells, cells=ids), folder / "counts")
    if cells.platform != "umi":
        # A 10x folder always reads as droplets, which these must not be merged with.
        write_table(cells.profiles().T.rename_axis(index="gene"), folder / "profiles.tsv")
        return {"reference": folder / "profiles.tsv"}
    return {"reference": counts, "labels": folder / "labels.tsv"}
