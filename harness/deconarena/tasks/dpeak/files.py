"""Users' matrices of genes and wells, read and written."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from deconarena.contract.data import Truth
from deconarena.contract.matching import label
from deconarena.errors import InputError, some
from deconarena.formats.beads import well_name
from deconarena.formats.gct import read_annotated_gct, write_gct
from deconarena.formats.plate_maps import read_barcode_map, read_plate_map
from deconarena.formats.tables import read_table, write_table
from deconarena.tasks.dpeak.normalise import are_z_scores

GCT_ENDINGS = (".gct", ".gctx")
DECIMALS = 4  # As the Connectivity Map writes them.
_LOG2_CEILING = 24  # No log2 intensity reaches this, and nearly every linear one does.

log = logging.getLogger(__name__)


def read_matrix(source: Any) -> pd.DataFrame:
    """Wells x genes, from a table with the wells on either side and named `A03` or `PLATE:A03`.

    Where no side is named so, a file has wells in columns and a DataFrame has them in rows.
    """
    in_rows = isinstance(source, pd.DataFrame)
    if not in_rows and Path(source).suffix.lower() in GCT_ENDINGS:
        gct = read_annotated_gct(source)
        frame = gct.values.T
        if (genes := gct.rows.get("pr_gene_id")) is not None:  # The pipeline's ids are probes.
            frame = frame.set_axis(
                genes.mask(genes.duplicated()).fillna(genes.index.to_series()), axis=1
            )
    else:
        frame = read_table(source) if in_rows else read_table(source).T
    if _wells(frame.index) is None and _wells(frame.columns) is not None:
        frame = frame.T
    if frame.empty or frame.abs().eq(float("inf")).any(axis=None):
        raise InputError(f"{label(source)}: expected finite numbers for genes and wells.")
    wells = _wells(frame.index)
    return (frame if wells is None else frame.set_axis(wells)).rename_axis(index=None, columns=None)


def read_expression(source: Any) -> pd.DataFrame:
    """Linear intensities or z-scores, wells x genes. Log2 values are made linear."""
    frame = read_matrix(source)
    if frame.max(axis=None) < _LOG2_CEILING and not are_z_scores(frame.to_numpy()):
        log.warning(
            "%s: every value is under %d, so they are read as log2.", label(source), _LOG2_CEILING
        )
        return 2**frame
    return frame


def write_matrix(frame: pd.DataFrame, path: Path, wells: pd.DataFrame | None = None) -> None:
    """Write wells x genes with genes in rows. A GCT also takes the annotations of `wells`."""
    if path.suffix.lower() in GCT_ENDINGS:
        whole = all(kind.kind in "iu" for kind in set(frame.dtypes))
        write_gct(frame.T, path, columns=wells, decimals=0 if whole else DECIMALS)
    else:
        write_table(frame.T.round(DECIMALS).rename_axis("id"), path)


def read_truth(source: Any, options: Mapping[str, Any], plate: str | None = None) -> Truth:
    """Truth with what the barcode `map` and the `plate_map` among the options say of it."""
    values, context = read_expression(source), {}
    if "map" in options:
        pairs = read_barcode_map(options["map"]).dropna()
        paired = values.columns.isin(pairs.to_numpy().ravel())
        if not paired.any():
            raise InputError(
                f"{label(source)}: none of its genes ({some(values.columns, 3)}) is in the "
                f"barcode map ({some(pairs['high'], 3)})."
            )
        values, context = values.loc[:, paired], {"high_genes": list(pairs["high"])}
    if "plate_map" not in options:
        return Truth(values, context=context)
    name = plate or (None if isinstance(source, pd.DataFrame) else Path(source).name)
    layout = layout_of(options["plate_map"], name, values.index)
    if unknown := sorted(set(layout["target"].dropna()) - set(values.columns)):
        log.warning("Knock-down targets that are no gene id of the truth: %s", some(unknown))
    return Truth(values, annotations=layout, context=context)


def layout_of(source: Any, plate: str | None, wells: pd.Index) -> pd.DataFrame:
    """The rows of a plate map for `wells`; NaN for those that it lacks."""
    layout = read_plate_map(source, plate)
    if not wells.isin(layout.index).any():
        raise InputError(f"{label(source)}: has none of the plate's wells ({some(wells, 3)}).")
    return layout.reindex(wells)


def _wells(ids: pd.Index) -> pd.Index | None:
    names = pd.Index([well_name(str(name)) for name in ids])
    return None if names.hasnans or names.has_duplicates else names
