"""How `fit`, `predict`, `score` and TOML datasets read a user's files for the fractions task."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Cohort, Prediction, Training, Truth
from deconarena.contract.matching import label, matched
from deconarena.contract.rules import Options
from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.expression.reference import Reference
from deconarena.expression.scans import FILE_NAME, Scans
from deconarena.tasks.presenting import EXPRESSION_OPTIONS, read_expression, tissue_context

log = logging.getLogger(__name__)

_CONTEXT = ("renormalise", "tissue", "lineage")
OPTIONS = frozenset(
    {"mixtures", "truth", "donors", "factors", "cdf", "cell_types", "rename", *_CONTEXT}
    | {"reference", "labels", "cell_donors", "plot"}
    | EXPRESSION_OPTIONS
)
#: The keys of the training context that a fitted model keeps.
REMEMBERED = ("lineage", "percent")
#: No fraction is this large, even as a method's unclipped estimate; percentages usually are.
_PERCENT_FROM = 1.5
#: Rounded or separately gated percentages add up to a little over the whole.
_ROUNDING = 1.05
#: CellPred's tables hold estimates of one whole, which only rounding takes over it.
_ROUNDING_BY_FILE = 1.005


def read_input(sources: Sequence[Any], options: Options) -> Bulk | Scans:
    """Bulk expression from tables that are joined, or from intensity files, with its factors."""
    from deconarena.expression.intensities import intensity_files, read_intensities
    from deconarena.tasks.fractions.samples import with_factors

    unit, cdf, factors = (options.get(key) for key in ("unit", "cdf", "factors"))
    if files := intensity_files(sources, [options.get("truth"), factors]):
        input = read_intensities(files, cdf=cdf, unit=unit)
        if isinstance(input, Bulk):
            input = read_expression([input], {k: v for k, v in options.items() if k != "unit"})
        elif "map" in options:
            raise InputError(
                "--map cannot rename the probe sets of CEL files: their CDF names them."
            )
    else:
        input = read_expression(sources, options)
    if cdf is not None and isinstance(input, Bulk):
        raise InputError(f"--cdf is for CEL files, and {label(sources[0])} has none.")
    return input if factors is None else with_factors(input, factors)


def read_cohort(options: Options) -> Cohort:
    """The labelled samples. Every intensity file needs its row; a table's samples need not."""
    from deconarena.tasks.fractions.samples import required_rows, rows_of

    if "mixtures" not in options or "truth" not in options:
        raise InputError("labelled samples need both mixtures and truth")
    sources, source = options["mixtures"], options["truth"]
    truth = read_truth(source, options)
    input = read_input(sources if isinstance(sources, list) else [sources], options)
    ids = truth.values.index
    rows = (required_rows if input.samples.name == FILE_NAME else rows_of)(
        input.samples, ids, source
    )
    if ids.name == FILE_NAME and len(unused := ids.delete(rows[rows >= 0])):
        log.warning("%s: no sample for the rows %s", label(source), some(unused))
    names = ids.to_numpy(object, copy=True)
    names[rows[rows >= 0]] = input.samples[rows >= 0]
    truth = replace(truth, values=truth.values.set_axis(pd.Index(names, name=ids.name)))
    cohort = matched(input, truth, source)
    _check_totals(cohort.truth, source)
    return cohort


def _check_totals(truth: Truth, source: Any) -> None:
    from deconarena.tasks.fractions.train import lineage_of

    values, by_file = truth.values, truth.values.index.name == FILE_NAME
    if by_file and len(values.columns) < 2:
        raise InputError(f"{label(source)}: needs two or more components; found {some(values)}.")
    # A type beside its parent is counted in that parent.
    lineage = lineage_of(truth.context)
    widest = [name for name in values if not set(lineage.ancestry(name)[1:]) & set(values)]
    totals = values[widest].sum(axis=1)
    over = totals[totals > (_ROUNDING_BY_FILE if by_file else _ROUNDING)]
    if len(over) and not truth.context.get("renormalise"):
        whole = 100 if truth.context["percent"] else 1
        raise InputError(
            f'{label(source)}, sample "{over.index[0]}": {some(widest)} add up to '
            f"{over.iloc[0] * whole:g}, which is over {whole}. Correct the row, or choose "
            "columns that do not overlap with --cell-types."
        )


def read_truth(source: Any, options: Options) -> Truth:
    """Measured fractions or percentages, samples in rows. `donors` names a column of the table."""
    from deconarena.tasks.fractions.samples import read_by_sample

    donors, column = None, options.get("donors")
    if column is not None:
        table = read_by_sample(source, numeric=False)
        if column not in table.columns:
            raise InputError(f"{label(source)}: {unknown_name('column', column, table.columns)}")
        if (blank := table[column].isna() | (table[column] == "")).any():
            raise InputError(f"{label(source)}: no donor for {some(table.index[blank])}")
        donors = table[column].to_numpy(str)
        values = read_by_sample(source, skip=[column])
    else:
        values = read_by_sample(source)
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
    from deconarena.tasks.fractions.samples import read_by_sample

    return Prediction(_fractions(_named(read_by_sample(source), source, options), source)[0])


def in_percent(prediction: Prediction) -> Prediction:
    """The prediction with its fractions, intervals and errors as percentages."""
    return replace(
        prediction,
        values=100 * prediction.values,
        quantiles={level: 100 * frame for level, frame in prediction.quantiles.items()},
        errors=None if prediction.errors is None else 100 * prediction.errors,
    )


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
    return {key: options[key] for key in _CONTEXT if key in options} | tissue_context(options)


def _named(table: pd.DataFrame, source: Any, options: Options) -> pd.DataFrame:
    table = table.rename(columns=options.get("rename", {}))
    if (twice := table.columns.str.casefold().duplicated(keep=False)).any():
        repeated = some(table.columns[twice])
        raise InputError(f"{label(source)}: repeated cell types: {repeated}. Name each once.")
    return table


def _fractions(table: pd.DataFrame, source: Any) -> tuple[pd.DataFrame, bool]:
    percent = bool((table > _PERCENT_FROM).any(axis=None))
    if percent:
        log.info("%s: read as percentages", label(source))
    return (table / 100 if percent else table), percent
