"""Single-cell counts from an .h5ad file, a 10x folder or a 10x .h5 file, kept sparse."""

import gzip
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from deconarena.errors import InputError, some

log = logging.getLogger(__name__)

#: The most cells, genes and stored counts (16 GB) that are read.
MAX_CELLS = 20_000_000
MAX_GENES = 20_000_000  # A table may have its cells on either axis.
MAX_COUNTS = 2_000_000_000
#: Values of a dense matrix that are held at a time.
BLOCK = 5_000_000
#: Fractional values that all lie below this are logarithms: counts reach it in some gene.
LOG_CEILING = 20
_COUNT_LAYERS = ("counts", "raw_counts", "count", "umi", "umis", "raw")
_SYMBOL_COLUMNS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol")
_EXPRESSION = "Gene Expression"


@dataclass(frozen=True, eq=False)
class Cells:
    """A cells x genes CSR array of float32, with what the file says of each cell (ids as index)."""

    counts: sparse.csr_array
    genes: pd.Index
    annotations: pd.DataFrame


def holds_cells(path: Path) -> bool:
    """Whether `path` is in one of the formats of `read_cells`, going by its name."""
    return path.is_dir() or path.name.lower().endswith((".h5ad", ".h5", ".mtx", ".mtx.gz"))


def read_cells(path: Path) -> Cells:
    """The cells of an .h5ad or 10x .h5 file, or of a 10x folder (or the .mtx file in it)."""
    try:
        if path.suffix.lower() == ".h5ad":
            return _read_h5ad(path)
        return _read_10x_h5(path) if path.suffix.lower() == ".h5" else _read_10x_folder(path)
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"{path}: damaged, cut short or not single-cell counts ({error}). Expected an .h5ad "
            "file, a 10x .h5 file or a 10x folder."
        ) from error


def from_anndata(data: Any, where: str = "the AnnData") -> Cells:
    """The counts of an AnnData: the first of a counts layer, `X` and `raw.X` that holds them."""
    layers = {name.lower(): name for name in data.layers}
    places = [
        (f'layer "{layers[name]}"', data.layers[layers[name]], data.var)
        for name in _COUNT_LAYERS
        if name in layers
    ]
    places.append(("X", data.X, data.var))
    if data.raw is not None:
        places.append(("raw.X", data.raw.X, data.raw.var))
    places = [place for place in places if place[1] is not None]
    if not places:
        raise InputError(f"{where}: has no expression matrix")
    # Whole numbers are preferred wherever they are; otherwise any values that are not logged.
    kinds = [scale_of(_sparse(matrix[: min(200, matrix.shape[0])])) for _, matrix, _ in places]
    best = next((kinds.index(kind) for kind in ("counts", "linear") if kind in kinds), 0)
    place, matrix, var = places[best]
    if place != "X":
        log.info("%s: the counts are taken from %s.", where, place)
    check_shape(where, *matrix.shape)
    genes = var.index.astype(str)
    if named := [column for column in _SYMBOL_COLUMNS if column in var]:
        symbols = var[named[0]].astype(object)
        genes = pd.Index(symbols.where(symbols.notna() & (symbols != ""), genes).astype(str))
    return Cells(_sparse(matrix), genes, data.obs.set_axis(data.obs.index.astype(str)))


def scale_of(matrix: sparse.csr_array) -> str:
    """`counts`, `linear`, `logged`, `negative` or `missing`, judging by the stored values."""
    values = matrix.data
    low, high = values.min(initial=0), values.max(initial=0)
    if not np.isfinite(low + high):
        return "missing"
    if low < 0:
        return "negative"
    if not (values[:: max(1, len(values) // 100_000)] % 1).any():
        return "counts"
    return "logged" if high < LOG_CEILING else "linear"


def check_shape(where: object, cells: int, genes: int, counts: int = 0) -> None:
    """Stop now if a matrix is empty or past the limits."""
    if not cells or not genes:
        raise InputError(f"{where}: has {cells} cells and {genes} genes")
    if cells > MAX_CELLS or genes > MAX_GENES or counts > MAX_COUNTS:
        raise InputError(
            f"{where}: past the limits of {MAX_CELLS:,} cells or genes and {MAX_COUNTS:,} stored "
            "counts. Give a sample of the cells."
        )


def _sparse(matrix: Any) -> sparse.csr_array:
    """A matrix in memory or on disk as checked CSR, without a dense copy of the whole."""
    if hasattr(matrix, "to_memory"):
        matrix = matrix.to_memory()
    if sparse.issparse(matrix):
        if matrix.format in ("csr", "csc"):
            matrix.check_format()  # Compiled code trusts the indices.
        return sparse.csr_array(matrix).astype(np.float32, copy=False)
    step = max(1, BLOCK // max(1, matrix.shape[1]))
    blocks = [
        sparse.csr_array(np.asarray(matrix[start : start + step], np.float32))
        for start in range(0, max(1, matrix.shape[0]), step)
    ]
    return sparse.vstack(blocks, format="csr")


def _read_h5ad(path: Path) -> Cells:
    import anndata

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of old layouts and repeated names, which read well
        data = anndata.read_h5ad(path, backed="r")
    try:
        return from_anndata(data, str(path))
    finally:
        data.file.close()


def _read_10x_h5(path: Path) -> Cells:
    import h5py

    with h5py.File(path) as file:
        groups = [name for name in file if isinstance(file[name], h5py.Group)]
        groups = [name for name in groups if "barcodes" in file[name]]
        if not groups:
            raise InputError(f"{path}: not a 10x file. If it is an AnnData file, name it .h5ad.")
        parts = [_h5_group(file[name], path) for name in groups]
    if len(parts) == 1:
        return parts[0]
    # Cell Ranger 2 and earlier keep each genome apart. Name genes as later versions do.
    if not all(part.annotations.index.equals(parts[0].annotations.index) for part in parts):
        raise InputError(f"{path}: genomes {some(groups)} have different cells. Give one's folder.")
    log.warning("%s: has genomes %s; each gene is named genome_gene.", path, some(groups))
    genes = [
        gene if gene.startswith(f"{name}_") else f"{name}_{gene}"
        for name, part in zip(groups, parts, strict=True)
        for gene in part.genes
    ]
    counts = sparse.hstack([part.counts for part in parts], format="csr")
    return Cells(counts, pd.Index(genes), parts[0].annotations)


def _h5_group(group: Any, path: Path) -> Cells:
    genes, cells = (int(size) for size in group["shape"][:])
    check_shape(path, cells, genes, max(len(group["data"]), len(group["indices"])))
    names = group["features/name" if "features" in group else "gene_names"]
    _check_names(path, (genes, cells), len(names), len(group["barcodes"]))
    narrow = np.int32  # enough for MAX_COUNTS, and half the memory of the file's own type
    arrays = (group["data"].astype(np.float32)[:], group["indices"].astype(narrow)[:])
    counts = _sparse(sparse.csr_array((*arrays, group["indptr"].astype(narrow)[:]), (cells, genes)))
    kinds = group["features/feature_type"].asstr()[:] if "features" in group else None
    return _expression(counts, names.asstr("utf-8")[:], kinds, group["barcodes"].asstr()[:], path)


def _read_10x_folder(path: Path) -> Cells:
    matrices = sorted([*path.glob("*.mtx"), *path.glob("*.mtx.gz")]) if path.is_dir() else [path]
    if len({file.name.removesuffix(".gz") for file in matrices}) != 1:
        raise InputError(
            f"{path}: expected one matrix.mtx or matrix.mtx.gz in a 10x folder, found "
            f"{some(file.name for file in matrices) or 'none'}. Give the .mtx file itself."
        )
    matrix = matrices[0]
    # GEO puts a sample's accession before each of the three names.
    prefix = matrix.name.rpartition("matrix")[0]
    features = _names(matrix.parent, [f"{prefix}features", f"{prefix}genes"])
    barcodes = _names(matrix.parent, [f"{prefix}barcodes"])[0]
    rows, columns, stored, layout, *_ = io.mminfo(matrix)
    check_shape(matrix, columns, rows, stored)
    # A line takes at least 4 bytes, and gzip packs at most 1,032 into one.
    if layout == "coordinate" and 4 * stored > _most_bytes(matrix):
        raise InputError(f"{matrix}: claims {stored:,} counts, more than the file can hold")
    turned = (rows, columns) == (len(barcodes), len(features)) and rows != columns
    _check_names(
        matrix, (columns, rows) if turned else (rows, columns), *map(len, (features, barcodes))
    )
    with (gzip.open if matrix.suffix == ".gz" else open)(matrix, "rb") as file:
        counts = io.mmread(file, spmatrix=False).astype(np.float32)
    names = features[min(1, features.shape[1] - 1)]
    counts = _sparse(counts if turned else counts.T)
    return _expression(counts, names, features.get(2), barcodes, path)


def _most_bytes(path: Path) -> int:
    return path.stat().st_size * (1032 if path.suffix == ".gz" else 1)


def _names(folder: Path, stems: list[str]) -> pd.DataFrame:
    files = [folder / f"{stem}.tsv{ending}" for stem in stems for ending in ("", ".gz")]
    for file in files:
        if file.is_file():
            return pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
    raise InputError(f"{folder}: has none of {some(file.name for file in files)}")


def _check_names(path: Path, shape: tuple[int, int], genes: int, cells: int) -> None:
    if shape != (genes, cells):
        raise InputError(
            f"{path}: has {shape[0]:,} genes x {shape[1]:,} cells, but {genes:,} genes and "
            f"{cells:,} barcodes are named. They must come from one run, and have no header line."
        )


def _expression(counts: Any, genes: Any, kinds: Any, barcodes: Any, path: Path) -> Cells:
    """The cells without antibody, guide and peak features."""
    genes = pd.Index(np.asarray(genes))
    if kinds is not None and 0 < (wanted := np.asarray(kinds) == _EXPRESSION).sum() < len(genes):
        log.info("%s: left out %d features that are not genes.", path, (~wanted).sum())
        counts, genes = counts[:, np.flatnonzero(wanted)], genes[wanted]
    return Cells(counts, genes, pd.DataFrame(index=np.asarray(barcodes)))
