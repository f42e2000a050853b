"""Bulk expression from whatever a user has: files, folders, DataFrames or AnnData."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from deconarena.errors import InputError, some
from deconarena.expression import quantifiers
from deconarena.expression.bulk import Bulk
from deconarena.expression.gene_ids import detect_kind, excel_dates, is_human, plain_ids
from deconarena.expression.genes import merge_genes
from deconarena.expression.orientation import genes_are_rows
from deconarena.expression.units import known_unit, with_unit
from deconarena.formats.frames import dense_frame
from deconarena.formats.limits import check_shape
from deconarena.formats.selection import Request
from deconarena.formats.tables import read_noted, source_name

if TYPE_CHECKING:
    from anndata import AnnData

log = logging.getLogger(__name__)

#: Larger tables are kept in single precision, which is finer than any measurement of expression.
_DOUBLE_CELLS = 50_000_000
#: Genes with gaps are left out, unless that would lose more than this share.
_MOST_GAPS = 0.2
#: What annotation tools write for a row without a gene.
_NO_GENE = ("", "---", "?", "#N/A")

_Axis = Literal["rows", "columns"]


@dataclass(frozen=True)
class _Table:
    """Samples x genes as read, with notes on what was understood."""

    place: str
    frame: pd.DataFrame
    notes: list[str]
    #: The unit, where the format states it.
    unit: str | None = None


def read_bulk(
    source: str | Path | Sequence[str | Path] | pd.DataFrame | AnnData | Bulk,
    *,
    unit: str | None = None,
    genes_in: _Axis | None = None,
    repeats: Literal["mean", "sum", "error"] | None = None,
) -> Bulk:
    """Expression of any species, without a download. Logs one line on what was understood.

    Args:
        source: A table, several, or a folder of per-sample files such as salmon's.
        unit: `counts`, `tpm`, `cpm`, `linear` or `log2`; inferred if not given.
        genes_in: Where the genes are; inferred if not given.
        repeats: What to do, on the linear scale, with a repeated gene. By default transcripts and
            versions of one Ensembl gene are summed, and other repeats are averaged.
    """
    unit = known_unit(unit)
    if isinstance(source, Bulk):
        if unit not in (None, source.unit):
            raise InputError(f"the unit is given as {unit}, but the data is in {source.unit}.")
        return source
    table = _read(source, unit, genes_in)
    place, notes, stated = table.place, table.notes, table.unit
    written = table.frame.columns
    bulk = _as_bulk(table)
    del table  # A large table has just been copied to single precision.
    summed = not written.has_duplicates and bulk.gene_kind == "ensembl"
    if (shortened := bulk.genes != written).any():
        notes.append(f"ids such as {written[shortened][0][:60]} read as {bulk.genes[shortened][0]}")
    bulk = _without_gaps(place, bulk, notes)
    if stated:
        bulk, scale = replace(bulk, unit=stated), f"{stated}, {bulk.platform}"
    else:
        bulk, scale = with_unit(place, bulk, unit)
    if bulk.gene_kind == "symbol":
        _report_symbols(place, bulk.genes, notes)
    bulk = _without_repeats(place, bulk, repeats or ("sum" if summed else "mean"), notes)
    size = (
        f"{len(bulk.samples):,} sample{'s' * (len(bulk.samples) > 1)} x {len(bulk.genes):,} genes"
    )
    log.info("Read %s: %s.", place, "; ".join([size, f"{bulk.gene_kind} ids", scale, *notes]))
    return bulk


def _read(source: object, unit: str | None, genes_in: _Axis | None) -> _Table:
    if genes_in not in (None, "rows", "columns"):
        raise InputError(f'genes_in must be "rows" or "columns", not "{genes_in}".')
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name or "sample")
    if isinstance(source, pd.DataFrame):
        return _read_one(source, unit, genes_in)
    if type(source).__name__ == "AnnData":
        return _read_anndata(source, unit, genes_in)
    given: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError(
            "expected expression as paths, a DataFrame or an AnnData, "
            f"found {type(source).__name__ if given else 'nothing'}."
        )
    paths = [Path(item).expanduser() for item in given]
    files = [f for path in paths for f in (quantifiers.files_in(path) if path.is_dir() else [path])]
    names = quantifiers.sample_names(files)
    tables = [
        _read_one(file, unit, genes_in, name) for file, name in zip(files, names, strict=True)
    ]
    return tables[0] if len(tables) == 1 else _joined(some(paths, 2), tables, names, unit)


def _read_anndata(data: AnnData, unit: str | None, genes_in: _Axis | None) -> _Table:
    if data.X is None:
        raise InputError("the AnnData has no X. Set X to the layer that holds the expression.")
    frame = dense_frame("the AnnData", data.X[:], data.obs_names, data.var_names)
    frame.attrs["source"] = "the AnnData"
    return _read_one(frame, unit, genes_in, usually_rows=False)


def _read_one(
    source: Path | pd.DataFrame,
    unit: str | None,
    genes_in: _Axis | None,
    name: str = "sample",
    usually_rows: bool | None = None,
) -> _Table:
    place = source_name(source)
    request = Request(repeats=True, skip=quantifiers.ANNOTATION, bare_name=name)
    frame, notes = read_noted(source, request)
    if quantifier := quantifiers.find_quantifier(frame):
        if "IsoPct" in frame:  # RSEM's isoforms, each of which names its gene.
            frame, _ = read_noted(source, replace(request, ids=("gene_id",)))
            frame = frame.groupby(level=0, sort=False).sum()
        if unit == "log2":
            raise InputError(
                f"{place}: the unit is given as log2, but {quantifier.name} is linear."
            )
        unit = "counts" if unit in ("counts", "cpm") else "tpm"
        column = getattr(quantifier, unit)
        values = frame[column].to_frame(name).T
        return _Table(place, values, [f"{quantifier.name} output, column {column}"], unit)
    if ".h5ad" in place.lower():
        usually_rows = False
    rows = genes_in == "rows" if genes_in else genes_are_rows(frame, usually_rows)
    notes.insert(0, f"genes in {'rows' if rows else 'columns'}")
    return _Table(place, frame.T if rows else frame, notes)


def _joined(place: str, tables: list[_Table], names: list[str], unit: str | None) -> _Table:
    """The samples of several files, on the genes that all of them have."""
    frames = [table.frame for table in tables]
    check_shape(place, sum(map(len, frames)), frames[0].shape[1])
    counted = [_is_counts(table) for table in tables]
    if unit is None and len(set(counted)) > 1:
        raise InputError(
            f"{tables[counted.index(True)].place} holds counts and "
            f"{tables[counted.index(False)].place} does not. Give files of one unit together."
        )
    notes = [f"{len(tables):,} files", *dict.fromkeys(n for table in tables for n in table.notes)]
    genes = frames[0].columns
    if not all(frame.columns.equals(genes) for frame in frames):
        frames = [frame.set_axis(_numbered(frame.columns), axis=1) for frame in frames]
        most = max(frame.shape[1] for frame in frames)
        shared = frames[0].columns
        for table, frame in zip(tables, frames, strict=True):
            shared = shared.intersection(frame.columns, sort=False)
            if len(shared) < most / 2:
                raise InputError(
                    f"{place}: only {len(shared):,} of {most:,} genes are in all files up to "
                    f"{table.place} ({some(table.frame.columns, 3)}). Read the files one by one."
                )
        frames, genes = [frame[shared] for frame in frames], shared.get_level_values(0)
        if len(genes) < most:
            notes.append(f"only the genes in all files are kept, of up to {most:,}")
    samples = pd.Index([sample for frame in frames for sample in frame.index])
    if samples.has_duplicates and len(samples) == len(names):
        samples = pd.Index(names)
    joined = pd.DataFrame(np.vstack(frames), samples, genes, copy=False)
    units = {table.unit for table in tables}
    return _Table(place, joined, notes, units.pop() if len(units) == 1 else None)


def _is_counts(table: _Table) -> bool:
    first = table.frame.iloc[0].dropna()
    return table.unit == "counts" if table.unit else bool((first == first.round()).all())


def _numbered(genes: pd.Index) -> pd.MultiIndex:
    """Keys that pair the nth repeat of a gene in one file with the nth in another."""
    plain = plain_ids(genes)
    return pd.MultiIndex.from_arrays([plain, plain.to_series().groupby(level=0).cumcount()])


def _as_bulk(table: _Table) -> Bulk:
    """The table under plain ids, before its unit is known."""
    samples = quantifiers.without_alignment_paths(table.frame.index).rename(None)
    if "" in samples:
        raise InputError(f"{table.place}: a sample has values but no name. Name it or remove it.")
    if samples.has_duplicates:
        repeated = some(samples[samples.duplicated()].unique())
        raise InputError(f"{table.place}: sample names are repeated ({repeated}). Rename them.")
    values = table.frame.to_numpy()
    values = values.astype(np.float32 if values.size > _DOUBLE_CELLS else np.float64, order="C")
    genes = plain_ids(table.frame.columns)
    return Bulk(values, samples, genes, "linear", detect_kind(genes[genes != ""]))


def _without_gaps(place: str, bulk: Bulk, notes: list[str]) -> Bulk:
    """`bulk` without the rows that are no genes, or that lack values."""
    tallies = np.array([bool(quantifiers.TALLY.fullmatch(gene)) for gene in bulk.genes])
    unnamed = bulk.genes.isin(_NO_GENE) | tallies
    if unnamed.any():
        notes.append(f"entries without a gene id left out ({unnamed.sum():,})")
    gaps = np.isnan(bulk.values.sum(axis=0)) & ~unnamed
    if gaps.any():
        missing = np.isnan(bulk.values)
        partial = gaps & ~missing.all(axis=0)
        worst = int(missing[:, gaps].sum(axis=1).argmax())
        cause = (
            f"{place}: values are missing for {gaps.sum():,} of {len(gaps):,} genes "
            f'({some(bulk.genes[gaps])}), most of all in sample "{bulk.samples[worst]}".'
        )
        if partial.mean() > _MOST_GAPS or (gaps | unnamed).all():
            raise InputError(f"{cause} Fill them in, or remove the samples that lack many.")
        log.warning("%s These genes are left out.", cause)
    if unnamed.all():
        raise InputError(f"{place}: the genes have no ids. Add a column of ids.")
    return bulk.take_genes(np.flatnonzero(~(unnamed | gaps))) if (unnamed | gaps).any() else bulk


def _report_symbols(place: str, symbols: pd.Index, notes: list[str]) -> None:
    if is_human(symbols) is False:
        notes.append("symbols look like those of mouse or another species, not human")
    if dates := excel_dates(symbols):
        log.warning(
            "%s: %d gene symbols look like dates or numbers made by a spreadsheet (%s). They will "
            "match no gene, since 1-Mar may be MARC1 or MARCH1: export the table again as text.",
            *(place, len(dates), some(dates, 30)),
        )


def _without_repeats(place: str, bulk: Bulk, policy: str, notes: list[str]) -> Bulk:
    if policy not in ("mean", "sum", "error"):
        raise InputError(f'repeats must be "mean", "sum" or "error", not "{policy}".')
    repeated = bulk.genes[bulk.genes.duplicated()].unique()
    if repeated.empty:
        return bulk
    if policy == "error":
        raise InputError(f"{place}: genes are repeated ({some(repeated)}). Keep one of each.")
    pooled = "averaged" if policy == "mean" else "summed"
    notes.append(f"{len(repeated):,} repeated genes {pooled} ({some(repeated, 3)})")
    return merge_genes(bulk, bulk.genes, average=policy == "mean")
