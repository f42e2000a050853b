"""Gene symbols as quanTIseq updates them: to HGNC's of April 2017, which TIL10 uses."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena import Bulk
from deconarena_methods.fractions.standard.solvers import Floats


def read_symbols(path: Path) -> dict[str, str]:
    """Every name that quanTIseq resolves in HGNC's table, with the symbol that it is given.

    quantiseqr 1.11 reads no synonyms from this table, finds a previous symbol only where a gene has
    just one, and keeps withdrawn entries as one gene. Each decides which rows are summed to a
    million, so each is kept here.
    """
    columns = ["Status", "ApprovedSymbol", "PreviousSymbols"]
    table = pd.read_csv(path, sep="\t", usecols=columns, dtype=object, na_filter=False)
    status, approved, previous = (table[column].tolist() for column in columns)
    symbols = {old: new for old, new in zip(previous, approved, strict=True) if old}
    for symbol, standing in zip(approved, status, strict=True):
        symbols[symbol] = symbol if standing == "Approved" else "withdrawn"
    return symbols


def regrouped(bulk: Bulk, symbols: dict[str, str]) -> tuple[NDArray[np.intp], pd.Index, Floats]:
    """`bulk` under 2017 symbols, without copying it.

    A gene that already bears a symbol keeps out any that would be renamed to it. Returns the
    columns that are alone under their symbol; the symbols, theirs first; and for the others the
    median of their columns (samples x symbols).
    """
    own: dict[str, list[int]] = {}
    renamed: dict[str, list[int]] = {}
    for column, gene in enumerate(bulk.genes.tolist()):
        if symbol := symbols.get(gene):
            (own if symbol == gene else renamed).setdefault(symbol, []).append(column)
    groups = renamed | own
    alone = {symbol: columns[0] for symbol, columns in groups.items() if len(columns) == 1}
    several = [symbol for symbol in groups if symbol not in alone]
    medians = np.empty((len(bulk.samples), len(several)))
    for number, symbol in enumerate(several):
        medians[:, number] = np.median(bulk.values[:, groups[symbol]], axis=1)
    return np.fromiter(alone.values(), np.intp), pd.Index([*alone, *several]), medians
