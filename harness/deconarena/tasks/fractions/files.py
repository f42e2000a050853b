"""How `fit`, `predict`, `score` and TOML datasets read a user's files for the fractions task."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Prediction, Training, Truth
from deconarena.contract.matching import label
from deconarena.contract.rules import Options
from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.expression.reference import Reference

log = logging.getLogger(__name__)

_CONTEXT = ("renormalise", "tissue", "lineage")
OPTIONS = frozenset(
    {"mixtures", "truth", "donors", "unit", "factors", "cell_types", "rename", *_CONTEXT}
    | {"reference", "labels", "cell_donors"}
)
#: The keys of the training context that a fitted model keeps.
REMEMBERED = ("lineage", "percent")
#: No fraction is this large, even as a method's unclipped estimate; percentages usually are.
_PERCENT_FROM = 1.5
#: Rounded or separately gated percentages add up to a little over the whole.
_ROUNDING = 1.05


def read_input(sources: Sequence[Any], options: Options) -> Bulk:
    """Bulk expression from one table, or from several that are joined."""
    from deconarena.expression.read import read_bulk

    return read_bulk(sources[0] if len(sources) == 1 else list(sources), unit=options.get("unit"))


def read_truth(source: Any, options: Options) -> Truth:
    """Measured fractions or percentages, samples in rows. `donors` names a column of the table."""
    from deconarena.formats.tables import read_table

    donors, column = None, options.get("donors")
    if column is not None:
        table = read_table(source, numeric=False)
        if column not in table.columns:
            raise InputError(f"{label(source)}: {unknown_name('column', column, table.columns)}")
        if (blank := table[column].isna() | (table[column] == "")).any():
            raise InputError(f"{label(source)}: no donor for {some(table.index[blank])}")
        donors = table[column].to_numpy(str)
        values = read_table(source, columns=[name for name in table.columns if name != column])
    else:
        values = read_table(source)
    values, percent = _fractions(_named(values, source, options), source)
    if wanted := options.get("cell_types"):
        from deconarena.tasks.fractions.train import lineage_of

        values = lineage_of(options).roll_up(values, wanted)
    values = values.dropna(axis=1, how="all")
    if values.columns.empty:
        raise InputError(f"{label(source)}: it measures none of the cell types asked for")
    outside = (values < 0) | (values > _ROUNDING)
    if outside.any(axis=None):
        row, place = np.argwhere(outside.to_numpy())[0]
        raise InputError(
            f'{label(source)}, sample "{values.index[row]}", column "{values.columns[place]}": '
            f"{values.iat[row, place] * (100 if percent else 1):g} is not a fraction or percentage"
        )
    return Truth(values, donors, context=_context(options) | {"percent": percent})


def read_prediction(source: Any, options: Options) -> Prediction:
    """Predicted fractions or percentages, samples in rows."""
    from deconarena.formats.tables import read_table

    return Prediction(_fractions(_named(read_table(source), source, options), source)[0])


def read_reference(source: Any, options: Options) -> Reference:
    """Labelled single cells."""
    from deconarena.expression import cells

    labels, donors = options.get("labels"), options.get("cell_donors")
    reference = cells.read_reference(source, labels=labels, donors=donors)
    return reference.relabelled(options["rename"]) if "rename" in options else reference


def completed(training: Training, options: Options) -> Training:
    """A user's training data with the cell types and context that the options give."""
    context = {**training.context, **_context(options)}
    return replace(training, targets=list(options.get("cell_types", ())), context=context)


def write_input(bulk: Bulk, folder: Path) -> Path:
    """Genes in rows and samples in columns, as other programs expect."""
    from deconarena.formats.tables import write_table

    write_table(bulk.frame().T.rename_axis(index="gene"), folder / "bulk.tsv")
    return folder / "bulk.tsv"


def _context(options: Options) -> dict[str, Any]:
    return {key: options[key] for key in _CONTEXT if key in options}


def _named(table: pd.DataFrame, source: Any, options: Options) -> pd.DataFrame:
    table = table.rename(columns=options.get("rename", {}))
    if table.columns.has_duplicates:
        repeated = some(table.columns[table.columns.duplicated()])
        raise InputError(f"{label(source)}: repeated cell types: {repeated}")
    return table


def _fractions(table: pd.DataFrame, source: Any) -> tuple[pd.DataFrame, bool]:
    percent = bool((table > _PERCENT_FROM).any(axis=None))
    if percent:
        log.info("%s: read as percentages", label(source))
    return (table / 100 if percent else table), percent
