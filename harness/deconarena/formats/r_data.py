"""R data files (.rds, .rda, .RData) as pandas and scipy objects. No R code is ever run."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.errors import InputError, some, unknown_name
from deconarena.formats import limits

R_ENDINGS = (".rds", ".rda", ".rdata")
_LATIN1 = 1 << 2  # The flag of a CHARSXP, in "R Internals", section 1.1.2.


@dataclass(frozen=True)
class RSparse:
    """A sparse matrix of R's Matrix package, oriented as in R, with its names."""

    matrix: Any  # scipy.sparse.csr_array or csc_array
    rows: pd.Index
    columns: pd.Index

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self.rows), len(self.columns)

    def to_frame(self) -> pd.DataFrame:
        """The dense table."""
        limits.check_shape("a sparse R matrix", *self.shape)
        return pd.DataFrame(self.matrix.toarray(), index=self.rows, columns=self.columns)


def read_r(path: str | Path) -> dict[str, Any]:
    """The objects of an R data file by name; that of an .rds file is named by the file's stem.

    Matrices and data frames become DataFrames (a RangeIndex where R has no names), sparse
    matrices `RSparse`, named vectors Series, other vectors and factors arrays, and named lists,
    environments and S4 objects dicts. A missing number is NaN and a missing string None.
    """
    from deconarena.formats.r_parser import parse_r

    path = Path(path)
    try:
        root = parse_r(path)
        content = _Converter().convert(root)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from error
    except Exception as error:  # The parser has no error class: damage surfaces as any exception.
        raise InputError(
            f"{path}: not an R data file, or a damaged one ({str(error) or type(error).__name__}). "
            "Save it again with saveRDS() or save()."
        ) from error
    return dict(content) if root.info.type.name == "LIST" else {path.stem: content}


def read_r_table(path: str | Path, name: str | None = None) -> pd.DataFrame:
    """The one table of an R data file, or that called `name`: `object`, or `object$element`."""
    tables = dict(_tables(read_r(path), "", set()))
    if not tables:
        raise InputError(f"{path}: holds no matrix or data frame.")
    found = [key for key in tables if name is None or f"${key}$".find(f"${name}$") >= 0]
    if name in tables:
        found = [name]
    if not found:
        raise InputError(f"{path}: {unknown_name('R object', str(name), tables)}")
    if len(found) > 1:
        largest = max(found, key=lambda key: np.prod(tables[key].shape))
        raise InputError(
            f"{path}: holds {len(found)} tables ({some(found, 10)}). "
            f"Name one, as in '{path}::{largest}'."
        )
    table = tables[found[0]]
    return table.to_frame() if isinstance(table, RSparse) else table


def _tables(content: dict[str, Any], prefix: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    seen.add(id(content))  # An environment may contain itself.
    for key, value in content.items():
        if isinstance(value, pd.DataFrame | RSparse):
            yield prefix + key, value
        elif assays := _assays(value):
            yield from ((f"{prefix}{key}${name}", assay) for name, assay in assays.items())
        elif isinstance(value, dict) and id(value) not in seen:
            yield from _tables(value, f"{prefix}{key}$", seen)


def _assays(slots: Any) -> dict[str, Any]:
    """The labelled matrices of a SummarizedExperiment, which keeps their names apart from them."""
    match slots:
        case {"assays": {"data": {"listData": found}}, "colData": {"rownames": samples}}:
            genes = slots.get("NAMES")
            if not isinstance(genes, np.ndarray):  # With ranges, these hold the names.
                ranges = slots.get("rowRanges", {})
                genes = (ranges.get("partitioning") or ranges.get("ranges", {})).get("NAMES")
            assays = found if isinstance(found, dict) else dict(enumerate(found, 1))
            for assay in assays.values():
                if isinstance(assay, pd.DataFrame):
                    for axis, names in (("index", genes), ("columns", samples)):
                        if isinstance(names, np.ndarray):
                            setattr(assay, axis, pd.Index(names))
            return {str(k): v for k, v in assays.items() if isinstance(v, pd.DataFrame | RSparse)}
    return {}


class _Converter:
    """Turns the parser's tree into plain data. Functions and other code become None."""

    def __init__(self) -> None:
        self.environments: dict[int, dict[str, Any]] = {}

    def convert(self, node: Any) -> Any:
        kind = "NILVALUE" if node is None else node.info.type.name
        match kind:
            case "REF":
                return self.convert(node.referenced_object)
            case "SYM":
                return _string(node.value)
            case "LIST":
                return self.pairs(node)
            case "ENV":
                return self.environment(node)
            case "S4":
                slots = self.pairs(node.attributes)
                return _sparse(slots) if {"Dim", "Dimnames", "x"} <= slots.keys() else slots
            case "VEC":
                return _list([self.convert(v) for v in node.value], self.pairs(node.attributes))
            case "STR":
                strings = np.array([_string(item) for item in node.value], dtype=object)
                return _vector(strings, self.pairs(node.attributes))
            case "INT" | "REAL" | "LGL":
                return _vector(_numbers(node.value), self.pairs(node.attributes))
        return None

    def pairs(self, node: Any) -> dict[str, Any]:
        pairs = {}
        while node is not None and node.info.type.name == "LIST":
            pairs[self.convert(node.tag)] = self.convert(node.value[0])
            node = node.value[1]
        return pairs

    def environment(self, node: Any) -> dict[str, Any]:
        if id(node) not in self.environments:
            content = self.environments[id(node)] = {}
            for chain in (node.value.frame, *(node.value.hash_table.value or ())):
                content.update(self.pairs(chain))
        return self.environments[id(node)]


def _string(node: Any) -> str | None:
    if node is None or isinstance(node, str):
        return node
    if node.value is None:
        return None
    return str(node.value, "latin-1" if node.info.gp & _LATIN1 else "utf-8", "replace")


def _numbers(values: Any) -> Any:
    if np.ma.is_masked(values):
        return values.astype(float).filled(np.nan)
    values = np.asarray(values)
    if values.dtype.kind == "f":
        # R's NA is a signalling NaN, on which numpy's arithmetic warns.
        return np.where(np.isnan(values), np.nan, values)
    return values


def _names(names: Any, length: int) -> pd.Index:
    return pd.RangeIndex(length) if names is None else pd.Index(np.asarray(names))


def _axes(dimnames: Any, shape: Any) -> tuple[pd.Index, pd.Index]:
    rows, columns = dimnames.values() if isinstance(dimnames, dict) else dimnames or (None, None)
    return _names(rows, shape[0]), _names(columns, shape[1])


def _vector(values: Any, attributes: dict[str, Any]) -> Any:
    if "levels" in attributes:
        codes = np.nan_to_num(values).astype(int)
        values = np.array([None, *attributes["levels"]], dtype=object)[codes]
    if (shape := attributes.get("dim")) is not None:
        values = values.reshape(shape, order="F")
        if len(shape) == 2:
            rows, columns = _axes(attributes.get("dimnames"), shape)
            return pd.DataFrame(values, index=rows, columns=columns)
    elif "names" in attributes:
        return pd.Series(values, index=_names(attributes["names"], len(values)))
    return values


def _list(items: list[Any], attributes: dict[str, Any]) -> Any:
    names = attributes.get("names")
    if "data.frame" in list(attributes.get("class", ())):
        flat = {i: np.asarray(v) for i, v in enumerate(items) if getattr(v, "ndim", 0) == 1}
        frame = pd.DataFrame(flat).set_axis([names[i] for i in flat if names is not None], axis=1)
        rows = attributes["row.names"]
        # Automatic row names are stored as (NA, -rows), which arrives as floats.
        if rows.dtype.kind != "f" and flat:
            frame.index = _names(rows, len(frame))
        return frame
    if names is None or len(set(names)) < len(items):
        return items
    return dict(zip(names, items, strict=True))


def _sparse(slots: dict[str, Any]) -> Any:
    from scipy import sparse

    shape = (int(slots["Dim"][0]), int(slots["Dim"][1]))
    rows, columns = _axes(slots["Dimnames"], shape)
    if "uplo" in slots:  # Symmetric and triangular matrices store one half, and are not tables.
        return slots
    if {"i", "j"} <= slots.keys():
        matrix = sparse.coo_array((slots["x"], (slots["i"], slots["j"])), shape=shape).tocsc()
    elif "i" in slots:
        matrix = sparse.csc_array((slots["x"], slots["i"], slots["p"]), shape=shape)
    elif "j" in slots:
        matrix = sparse.csr_array((slots["x"], slots["j"], slots["p"]), shape=shape)
    else:
        return pd.DataFrame(slots["x"].reshape(shape, order="F"), index=rows, columns=columns)
    matrix.check_format(full_check=True)
    return RSparse(matrix, rows, columns)
