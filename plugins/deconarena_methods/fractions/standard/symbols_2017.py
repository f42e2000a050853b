"""Gene symbols as quanTIseq updates them: to HGNC's of April 2017, which TIL10 uses."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pyarrow import csv

from deconarena import Bulk
from deconarena_methods.fractions.standard.solvers import Floats


def read_symbols(path: Path) -> dict[str, str]:
    """Every name that quanTIseq resolves in HGNC's table, with the symbol that it is given.

    quantiseqr 1.11 reads no synonyms from this table, finds a previous symbol only where a gene has
    just one, and keeps withdrawn entries as one gene. Each decides which rows are summed to a
    million, so each is kept here.
    """
    columns = ["Status", "ApprovedSymbol", "PreviousSymbols"]
    table = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(delimiter="\t"),
        convert_options=csv.ConvertOptions(include_columns=columns),
    )
    status, approved, previous = (table[column].to_numpy().tolist() for column in columns)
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
    genes = bulk.genes.to_numpy(object)
    names = np.array([symbols.get(gene) for gene in genes.tolist()], dtype=object)
    codes, distinct = pd.factorize(names)
    own = names == genes
    codes[~own & np.isin(codes, codes[own])] = -1
    columns = np.flatnonzero(codes >= 0)
    sizes = np.bincount(codes[columns])
    alone, several = columns[sizes[codes[columns]] == 1], np.flatnonzero(sizes > 1)
    medians = np.empty((len(bulk.samples), len(several)))
    for number, code in enumerate(several):
        medians[:, number] = np.median(bulk.values[:, codes == code], axis=1)
    return alone, pd.Index(np.append(names[alone], distinct[several]), dtype=object), medians
