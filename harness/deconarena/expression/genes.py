"""Matching genes between two lists, and mapping them from one kind of id to another."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.bulk import Bulk
from deconarena.expression.gene_ids import GENE_KINDS, detect_kind, is_human, plain_ids
from deconarena.expression.gene_tables import TABLES, gene_lengths, human_ids, symbol_history

if TYPE_CHECKING:
    from deconarena.expression.reference import Reference

__all__ = [
    "TABLES",
    "detect_kind",
    "gene_lengths",
    "map_genes",
    "match_genes",
    "merge_genes",
    "require_genes",
    "too_few_genes",
]

log = logging.getLogger(__name__)
_Data = TypeVar("_Data", Bulk, "Reference")
#: Rows to a gene in a mapping table, on average: an exon array has about 70 probe sets to one.
_MOST_PER_GENE = 100


def match_genes(wanted: Iterable[str], available: Iterable[str]) -> NDArray[np.intp]:
    """The position in `available` of each wanted gene, or -1.

    Ids match exactly; then without versions and in any case, unless one list is human and the
    other is not; then as present and past symbols of one human gene. The later steps use a gene
    only once, and only when no other fits as well.
    """
    left, right = _index(wanted), _index(available)
    first = np.flatnonzero(~right.duplicated())
    positions: NDArray[np.intp] = np.append(first, -1)[right[first].get_indexer(left)]
    if np.count_nonzero(positions >= 0) in (len(left), len(right)) or _species_differ(left, right):
        return positions
    left, right = plain_ids(left).str.upper(), plain_ids(right).str.upper()
    _match_rest(positions, left, right)
    if (positions < 0).any() and is_human(right, by_case=False):
        history = symbol_history()
        _match_rest(positions, left.map(history), right.map(history))
    return positions


def require_genes(
    wanted: Iterable[str],
    available: Iterable[str],
    *,
    minimum: int = 1,
    wanted_by: str = "the method",
    available_in: str = "the input",
) -> NDArray[np.intp]:
    """`match_genes`, or an InputError when fewer than `minimum` genes are found."""
    wanted, available = _index(wanted), _index(available)
    positions = match_genes(wanted, available)
    if (shared := int(np.count_nonzero(positions >= 0))) < minimum:
        raise too_few_genes(wanted, available, shared, minimum, wanted_by, available_in)
    return positions


def too_few_genes(
    wanted: Iterable[str],
    available: Iterable[str],
    shared: int,
    minimum: int,
    wanted_by: str = "the method",
    available_in: str = "the input",
) -> InputError:
    """The error for two gene lists that share too little, with the likely cause."""
    left, right = _index(wanted), _index(available)
    kinds = detect_kind(left), detect_kind(right)
    if kinds[0] != kinds[1]:
        fix = "The kinds of id differ: give a table that maps one to the other."
    elif _species_differ(left, right):
        fix = (
            "One list is written like human genes and the other like another species', such as "
            "mouse: use a reference of the same species, or give a table of orthologues."
        )
    else:
        fix = "Check that both are of one species and that the input holds all measured genes."
    return InputError(
        f"too few shared genes: {shared:,}, and at least {minimum:,} are needed. "
        f"There are {len(right):,} in {available_in} ({kinds[1]} ids: {some(right, 3)}) "
        f"and {len(left):,} in {wanted_by} ({kinds[0]} ids: {some(left, 3)}). {fix}"
    )


def map_genes(
    data: _Data, kind: str | None, table: str | Path | pd.DataFrame | None = None
) -> _Data:
    """`data` under ids of `kind`: `symbol`, `ensembl` or `entrez`.

    Genes without such an id are dropped. Those that share one are summed on the linear scale, or
    averaged if they come from an array. `table` has the present ids in one column and the new
    ones in another; without it the genes must be human. A `kind` of None takes the first of those
    kinds that `table` offers.
    """
    if kind is not None and kind not in GENE_KINDS:
        raise unknown_name("kind of gene id", kind, GENE_KINDS)
    if table is not None:
        old, new, kind = _user_pairs(table, data.genes, kind)
    elif kind is None or kind == data.gene_kind:
        return data
    elif "probe" in (kind, data.gene_kind):
        raise InputError(
            f"{data.gene_kind} ids ({some(data.genes, 3)}) cannot be turned into {kind} ids "
            "without a table: give one with the present ids in one column and the new in another."
        )
    else:
        old, new = human_ids()[data.gene_kind], human_ids()[kind]
    known = ((old != "") & (new != "")).to_numpy()
    positions = match_genes(data.genes, old[known])
    labels = pd.Index(np.append(new[known].to_numpy(object), "")[positions])
    mapped = int(np.count_nonzero(positions >= 0))
    # A few symbols, such as C3, are written alike in all species.
    if not mapped or (table is None and _species_differ(data.genes, _index(old))):
        place = "the table of human genes" if table is None else "the mapping table"
        raise InputError(
            f"the {len(data.genes):,} {data.gene_kind} ids ({some(data.genes, 3)}) are not in "
            f"{place} ({some(old, 3)}). Give a table that maps them to {kind} ids."
        )
    if isinstance(data, Bulk):
        merged = merge_genes(data, labels, average=data.platform == "array")
    else:
        genes, adder = _adder(labels, data.counts.dtype)
        merged = replace(data, counts=(data.counts @ adder).tocsr(), genes=genes)
    log.info(
        "Mapped %s of %s %s ids to %s %s ids.",
        *(f"{mapped:,}", f"{len(labels):,}", data.gene_kind, f"{len(merged.genes):,}", kind),
    )
    return replace(merged, gene_kind=kind)


def merge_genes(bulk: Bulk, labels: pd.Index, *, average: bool) -> Bulk:
    """`bulk` with its genes named `labels`, in order of first appearance.

    Genes labelled "" are dropped, and those that share a label are summed or averaged on the
    linear scale.
    """
    named = np.asarray(labels != "")
    keep = named & ~labels.duplicated()
    if keep.all():
        return replace(bulk, genes=labels)
    genes = labels[keep]
    values = bulk.values[:, keep].astype(np.result_type(bulk.values, np.float32), copy=False)
    repeated = np.flatnonzero(named & labels.duplicated(keep=False))
    if len(repeated):
        targets = genes.get_indexer(labels[repeated])
        order = np.argsort(targets, kind="stable")
        targets, starts, sizes = np.unique(targets[order], return_index=True, return_counts=True)
        linear = bulk.take_genes(repeated[order]).to("linear")
        pooled = np.add.reduceat(linear.values, starts, axis=1) / (sizes if average else 1)
        values[:, targets] = (
            replace(linear, values=pooled, genes=genes[targets]).to(bulk.unit).values
        )
    return replace(bulk, values=values, genes=genes)


def _index(ids: Iterable[str]) -> pd.Index:
    return pd.Index(ids if isinstance(ids, pd.Index) else list(ids), dtype=object)


def _species_differ(one: pd.Index, other: pd.Index) -> bool:
    symbols = detect_kind(one) == detect_kind(other) == "symbol"
    return symbols and {is_human(one), is_human(other)} == {True, False}


def _match_rest(positions: NDArray[np.intp], left: pd.Index, right: pd.Index) -> None:
    """Pair, in place, the unmatched genes whose keys are equal and unique on both sides."""
    missing = np.flatnonzero(positions < 0)
    missing = missing[left[missing].notna() & ~left[missing].duplicated(keep=False)]
    free = np.setdiff1d(np.arange(len(right)), positions)
    free = free[~right[free].duplicated(keep=False)]
    positions[missing] = np.append(free, -1)[right[free].get_indexer(left[missing])]


def _adder(labels: pd.Index, dtype: Any) -> tuple[pd.Index, Any]:
    """The distinct labels, and the sparse matrix that sums columns into them."""
    from scipy import sparse

    named = np.flatnonzero(labels != "")
    targets, genes = pd.factorize(labels[named])
    ones = np.ones(len(named), dtype)
    return genes, sparse.csr_array((ones, (named, targets)), shape=(len(labels), len(genes)))


def _user_pairs(
    source: str | Path | pd.DataFrame, genes: pd.Index, kind: str | None
) -> tuple[pd.Series, pd.Series, str]:
    """The column that holds most of `genes`, the best other one for `kind`, and its kind."""
    from deconarena.formats.tables import read_table, source_name

    table = read_table(source, numeric=False, ids=False).fillna("")
    columns = [pd.Series(plain_ids(table[name]), name=name) for name in table]
    known = plain_ids(genes).str.upper()
    old = max(columns, key=lambda column: known.isin(column.str.upper()).sum())
    # Array annotations join the genes of a probe that measures several with `///`.
    others = [c.mask(c.str.contains("///") | (c == "---"), "") for c in columns if c is not old]
    # A description has spaces, and a chromosome or a biotype few distinct values.
    others = [c for c in others if c.str.contains(" ").sum() * 2 < (c != "").sum()]
    others = [c for c in others if c.nunique() * _MOST_PER_GENE >= len(c)]
    for wanted in [kind] if kind else GENE_KINDS:
        if fitting := [c for c in others if detect_kind(c[c != ""]) == wanted]:
            named = re.compile(f"{wanted}|gene.?name", re.I)
            return old, min(fitting, key=lambda c: not named.search(c.name)), wanted
    raise InputError(
        f"{source_name(source)}: expected a column of the present ids ({some(genes, 3)}) and "
        f"another of {kind or 'gene'} ids. Its columns are {some(table.columns, 10)}."
    )
