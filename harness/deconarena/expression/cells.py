"""A user's single cells and their labels as a `Reference`."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.genes import detect_kind
from deconarena.expression.reference import Reference
from deconarena.formats.single_cell import (
    Cells,
    check_shape,
    from_anndata,
    holds_cells,
    read_cells,
    scale_of,
)
from deconarena.formats.single_cell_table import read_count_table
from deconarena.formats.tables import read_table

log = logging.getLogger(__name__)

#: The usual column names, most telling first, in lower case and without punctuation.
LABEL_COLUMNS = (
    *("celltype", "celltypes", "celltypelabel", "celllabel", "cellontologyclass", "label"),
    *("labels", "annotation", "cellannotation", "bulklabels", "seuratannotations", "type"),
)
DONOR_COLUMNS = (
    *("donor", "donorid", "subject", "subjectid", "subjectname", "patient", "patientid"),
    *("individual", "individualid", "participant", "participantid"),
)
_ID_COLUMNS = ("barcode", "barcodes", "cellbarcode", "cell", "cellid", "cellname")
_UNLABELLED = frozenset({"", "na", "nan", "n/a", "none", "null"})
#: A table without labels and with no more columns than this has one profile for each type.
_MOST_PROFILES = 50
_UNUSABLE = {
    "missing": "has missing or infinite values. Write 0 where a gene was not seen.",
    "negative": "has negative values, so it is scaled. Give raw counts (in an .h5ad: as X, raw.X "
    'or a layer "counts").',
    "logged": "has only small fractional values, so it is logged, and logged cells do not add up "
    'to bulk. Give raw counts (in an .h5ad: as X, raw.X or a layer "counts").',
}


def read_reference(
    source: Any, *, labels: Any = None, donors: Any = None, otherwise: str | None = None
) -> Reference:
    """Labelled single cells, kept sparse. Cells without a label are left out.

    Args:
        source: an .h5ad file, a 10x folder or .h5 file, a table (cells on either axis), an
            AnnData, a DataFrame or a `Reference`.
        labels, donors: a column of the cells' own annotations, or of the label file; a file with
            cell ids, as `file` or `file::column`; or a Series or DataFrame indexed by cell id.
            Usual column names, such as `cell_type` and `donor`, are found by themselves.
        otherwise: the label of every cell if there are no labels, which is else an error.
    """
    if isinstance(source, Reference):
        return _relabelled(source, labels, donors)
    is_path = isinstance(source, str | Path)
    where = str(source) if is_path else f"the {type(source).__name__}"
    if is_path and not Path(where.partition("::")[0]).exists():
        raise InputError(f"{source}: no such file or folder")
    profiles = False
    if is_path and holds_cells(Path(source)):
        cells = read_cells(Path(source))
    elif is_path or isinstance(source, pd.DataFrame):
        cells = _from_table(source, labels, where)
        profiles = "type" in cells.annotations
    elif hasattr(source, "obs"):
        cells = from_anndata(source)
    else:
        raise InputError(f"expected a path, an AnnData or a DataFrame of cells, found {where}")
    scale = scale_of(cells.counts)
    if scale in _UNUSABLE:
        raise InputError(f"{where}: {_UNUSABLE[scale]}")
    if scale == "linear" and not profiles:
        log.warning("%s: not whole counts. If normalised, all types seem equally large.", where)
    own = cells.annotations
    if otherwise and labels is None and _column(own, LABEL_COLUMNS) is None:
        log.warning("%s: found no cell types. Give them with --labels.", where)
        own = own.assign(cell_type=otherwise)
    types, people = _annotations(own, labels, donors, where)
    counts, genes = _summed_by_gene(cells.counts, cells.genes, where)
    reference = Reference(
        counts,
        genes,
        types,
        people,
        cells.annotations.index,
        gene_kind=detect_kind(genes),
        platform="rna-seq" if profiles else "umi",
        name=Path(source).name.partition(".")[0] if is_path else "reference",
    )
    return _labelled(reference, where)


def _relabelled(reference: Reference, labels: Any, donors: Any) -> Reference:
    if labels is None and donors is None:
        return reference
    own = {"cell_type": reference.labels, "donor": reference.donors}
    known = pd.DataFrame({k: v for k, v in own.items() if v is not None}, reference.cells)
    types, people = _annotations(known, labels, donors, "the reference")
    return _labelled(replace(reference, labels=types, donors=people), "the reference")


def _from_table(source: Any, labels: Any, where: str) -> Cells:
    counts, rows, columns = read_count_table(source)
    check_shape(where, *counts.shape)
    if labels is None:
        if len(rows) < len(columns):
            counts, rows, columns = counts.T, columns, rows
        if len(columns) > _MOST_PROFILES or columns.str.contains(r"[ACGT]{8}|^\D*\d+$").all():
            return Cells(sparse.csr_array(counts.T), rows, pd.DataFrame(index=columns))
        log.info("%s: read as one profile for each of %s.", where, some(columns))
        return Cells(sparse.csr_array(counts.T), rows, pd.DataFrame({"type": columns}, columns))
    table, _, name = _side_table(labels, pd.DataFrame(), where)
    across, down = (
        _aligned(table, ids, name, required=False).notna().any(axis=1).sum()
        for ids in (columns, rows)
    )
    if across and down and max(across, down) < 2 * min(across, down):
        raise InputError(f"{where}: both its rows and columns are named like the cells of {name}")
    if down > across:
        return Cells(counts, columns, pd.DataFrame(index=rows))
    return Cells(sparse.csr_array(counts.T), rows, pd.DataFrame(index=columns))


def _annotations(
    own: pd.DataFrame, labels: Any, donors: Any, where: str
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """Each cell's label and donor as text, empty where it has none."""

    def find(choice: Any, known: pd.DataFrame, usual: Sequence[str], what: str) -> Any:
        table, column, name = _side_table(choice, known, where)
        if table is not known:
            table = _aligned(table, own.index, name)
            other = DONOR_COLUMNS if usual is LABEL_COLUMNS else LABEL_COLUMNS
            if not column and table.shape[1] == 1 and _column(table, other) is None:
                column = table.columns[0]
        column = column or _column(table, usual)
        if column is not None:
            log.info('%s: %s are in column "%s".', name, what, column)
        elif choice is not None or what == "cell types":
            has = f"is none of {some(table.columns, 12)}" if table.shape[1] else "is missing"
            flag = "--labels" if what == "cell types" else "--cell-donors"
            raise InputError(
                f"{name}: the column of {what} {has}. Name it with {flag} COLUMN, or give a "
                f"table of cell ids and {what} with {flag} FILE or {flag} FILE::COLUMN."
            )
        return table, column

    table, column = find(labels, own, LABEL_COLUMNS, "cell types")
    types = _text(table[column])
    if table is not own:
        table = pd.concat([table, own.drop(columns=table.columns, errors="ignore")], axis=1)
    table, column = find(donors, table, DONOR_COLUMNS, "donors")
    return types, None if column is None else _text(table[column])


def _side_table(choice: Any, known: pd.DataFrame, where: str) -> tuple[pd.DataFrame, Any, str]:
    """The table that `choice` means, the column that it names if any, and a name for messages."""
    if choice is None:
        return known, None, where
    if isinstance(choice, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(choice).rename(columns=str)
        return frame.set_axis(frame.index.astype(str)), None, "the labels"
    if not isinstance(choice, str | Path):
        raise InputError("expected a column name, a file or a Series indexed by cell id")
    if column := _column(known, [str(choice)]):
        return known, column, where
    file, _, part = str(choice).partition("::")
    if not Path(file).is_file():
        if Path(file).suffix and not len(known.columns):
            raise InputError(f"{file}: no such file")
        raise InputError(f"{where}: {unknown_name('column or file', file, map(str, known))}")
    table = read_table(file, numeric=False, repeats=True)
    column = _column(table, [part]) if part else None
    if part and column is None:
        raise InputError(f"{file}: {unknown_name('column', part, table.columns)}")
    return table, column, file


def _column(table: pd.DataFrame, names: Sequence[str]) -> Any:
    """The column with the first of `names`: exactly, or else whatever its case and punctuation."""

    def plain(name: object) -> str:
        return re.sub(r"[\W_]", "", str(name).lower())

    columns = {plain(column): column for column in reversed(table.columns)}
    found = (name if name in table.columns else columns.get(plain(name)) for name in names)
    return next((column for column in found if column is not None), None)


def _aligned(table: pd.DataFrame, ids: pd.Index, name: str, required: bool = True) -> pd.DataFrame:
    """The table's rows in the order of `ids`, empty for a cell that it lacks."""

    def bare(index: pd.Index) -> pd.Index:
        # Cell Ranger ends a barcode in -1, R turns that into .1, and Seurat may drop it.
        return (
            index.astype(str).str.replace(".", "-").str.replace(r"(?<=[ACGT])-1$", "", regex=True)
        )

    if column := _column(table, _ID_COLUMNS):
        # The first column was read as the ids, but may then be the types or the donors.
        named = table.index.name and table.index.name not in table.columns
        by_column = table.reset_index(drop=not named).set_index(column)
        table = by_column if bare(by_column.index).isin(bare(ids)).any() else table
    if table.index.name is not None and bare(pd.Index([table.index.name])).isin(bare(ids)).all():
        first = pd.DataFrame([table.columns], [table.index.name], table.columns)
        names = [str(number + 2) for number in range(table.shape[1])]
        table = pd.concat([first, table]).set_axis(names, axis=1)  # a file without a header
    exact = table.index.isin(ids).sum() >= bare(table.index).isin(bare(ids)).sum()
    own, wanted = (table.index, ids) if exact else (bare(table.index), bare(ids))
    used = own.isin(wanted)
    if required and not used.any():
        raise InputError(
            f"{name}: none of its cell ids ({some(table.index, 3)}) is among those of the counts "
            f"({some(ids, 3)}). Its first column must hold the cell ids."
        )
    for index in (own[used], wanted[wanted.isin(own)] if required else own[:0]):
        if index.has_duplicates:
            raise InputError(
                f"{name}: cannot be matched, as cell ids are repeated: "
                f"{some(index[index.duplicated()].unique())}. Make them unique."
            )
    return table[used].set_axis(own[used]).reindex(wanted).set_axis(ids)


def _text(column: pd.Series) -> NDArray[Any]:
    codes, values = pd.factorize(column)
    names = [str(value).strip() for value in values]
    names = ["" if name.lower() in _UNLABELLED else name for name in names]
    return np.asarray(np.array([*names, ""])[codes])


def _summed_by_gene(
    counts: sparse.csr_array, genes: pd.Index, where: str
) -> tuple[sparse.csr_array, pd.Index]:
    codes, names = pd.factorize(genes.astype(str))
    if len(names) < len(genes) / 2:
        raise InputError(
            f"{where}: most of its {len(genes):,} gene names are blank or repeated "
            f"({some(names, 3)}). In a table, the first column must hold the row names."
        )
    if len(names) < len(genes):
        log.info("Counts of %d repeated gene names were added up.", len(genes) - len(names))
        columns = codes.astype(counts.indices.dtype)[counts.indices]
        parts = (counts.data.copy(), columns, counts.indptr.copy())
        counts = sparse.csr_array(parts, (counts.shape[0], len(names)))
    elif not counts.has_canonical_format:
        counts = counts.copy()  # It may be the caller's own array.
    counts.sum_duplicates()
    return counts, names


def _labelled(reference: Reference, where: str) -> Reference:
    known = reference.labels != ""
    if not known.any():
        raise InputError(f"{where}: no cell has a label")
    if not known.all():
        log.warning(
            "%s: left out %d of %d cells without a label.", where, (~known).sum(), len(known)
        )
        reference = reference.take(np.flatnonzero(known))
    if reference.donors is not None and (nameless := reference.donors == "").any():
        if nameless.all():
            return replace(reference, donors=None)
        log.warning("%s: %d cells without a donor count as one donor.", where, nameless.sum())
        reference = replace(reference, donors=np.where(nameless, "unknown", reference.donors))
    return reference
