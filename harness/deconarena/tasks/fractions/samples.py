"""Tables with a row for each sample, such as factors, and finding the row of an intensity file."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.contract.matching import label
from deconarena.errors import InputError, some
from deconarena.expression.bulk import Bulk
from deconarena.expression.scans import FILE_NAME, Scans
from deconarena.formats.selection import Request, folded
from deconarena.formats.tables import read_noted, read_table

_FOLDER_AND_ENDING = re.compile(r"^.*[/\\]|(\.(cel|txt|tsv|csv))?(\.gz)?$")


def read_by_sample(source: Any, **how: Any) -> pd.DataFrame:
    """A table whose ids are its `FileName` column if it has one, and otherwise its first."""
    if isinstance(source, pd.DataFrame):
        names = [source.index.name, *source.columns]
    else:
        names = list(read_noted(source, Request(numeric=False, ids=False, repeats=True))[0].columns)
    if folded(FILE_NAME) not in {folded(str(name)) for name in names}:
        return read_table(source, **how)
    return read_table(source, ids=FILE_NAME, **how).rename_axis(FILE_NAME)


def rows_of(samples: pd.Index, ids: pd.Index, source: Any) -> NDArray[np.intp]:
    """Each sample's row, or -1. A file may be listed in another case, folder or ending."""
    rows: NDArray[np.intp] = ids.get_indexer(samples)
    if (rows >= 0).all() or FILE_NAME not in (samples.name, ids.name):
        return rows
    free = np.setdiff1d(np.arange(len(ids)), rows)
    lost, spare = _stems(samples[rows < 0]), _stems(ids[free])
    repeated = lost[lost.duplicated()].intersection(spare)
    repeated = repeated.union(spare[spare.duplicated()].intersection(lost))
    if len(repeated):
        raise InputError(
            f'{label(source)}: "{repeated[0]}" fits several rows or files. Give exact file names.'
        )
    single = ~spare.duplicated()
    rows[rows < 0] = np.append(free[single], -1)[spare[single].get_indexer(lost)]
    return rows


def required_rows(samples: pd.Index, ids: pd.Index, source: Any) -> NDArray[np.intp]:
    """Each sample's row, or an error that names those without one."""
    rows = rows_of(samples, ids, source)
    if (rows < 0).any():
        raise InputError(
            f"{label(source)}: no row for {some(samples[rows < 0])}. Every sample needs one; "
            f"the rows are named like {some(ids, 2)}."
        )
    return rows


def with_factors(input: Bulk | Scans, source: Any) -> Bulk | Scans:
    """`input` with each sample's levels from a table of factors. Other rows are ignored."""
    table = read_by_sample(source, numeric=False)
    if table.columns.empty:
        raise InputError(f"{label(source)}: has sample names but no column of factor levels.")
    factors = table.iloc[required_rows(input.samples, table.index, source)].set_axis(input.samples)
    # One program saves batch 1 as "1", and the next as "1.0".
    factors = factors.replace(r"^(\d+)\.0$", r"\1", regex=True)
    for name, levels in factors.items():
        if (blank := levels.isna() | (levels == "")).any():
            raise InputError(
                f'{label(source)}, column "{name}": no level for {some(input.samples[blank])}. '
                "Fill it in."
            )
    factors.attrs["source"] = label(source)  # For the messages of methods that use them.
    return replace(input, factors=factors)


def _stems(names: pd.Index) -> pd.Index:
    return pd.Index([_FOLDER_AND_ENDING.sub("", name.casefold()) for name in names], dtype=object)
