"""The two maps of an L1000 plate: barcodes to genes, and wells to perturbations."""

from pathlib import Path

import pandas as pd

from deconarena.errors import InputError, some
from deconarena.formats.beads import MAX_BARCODE, well_name
from deconarena.formats.gct import NO_ANNOTATION
from deconarena.formats.tables import read_table

_MAP_COLUMNS = ["barcode_id", "gene_id", "high_prop"]
_CHIP_COLUMNS = ["pr_analyte_num", "pr_gene_id", "pr_bset_id"]
_IS_HIGH = {"1": True, "true": True, "dp52": True, "0": False, "false": False, "dp53": False}
_WELL_COLUMNS = ["well", "det_well", "pert_well", "rna_well", "id"]
_PERTURBATION_COLUMNS = ["perturbation", "pert_id", "pert_iname"]
_TARGET_COLUMNS = ["target", "pert_univ_id"]


def read_barcode_map(source: str | Path | pd.DataFrame) -> pd.DataFrame:
    """Each barcode's `high` and `low` gene, ascending by barcode; NaN where it has just one.

    `source` has the contest's columns (`barcode_id`, `gene_id`, `high_prop`) or is a `.chip` file.
    """
    name = _name(source, "the barcode map")
    chip = name.lower().endswith(".chip")
    wanted = _CHIP_COLUMNS if chip else _MAP_COLUMNS
    table = read_table(source, numeric=False, ids=False, columns=wanted).dropna(how="all")
    pairs: dict[int, dict[bool, str]] = {}
    seen: set[str] = set()
    for row in table.to_numpy():
        barcode, gene, share = map(_text, row)
        if chip and not gene.isdecimal():  # Calibrators and unassigned colours.
            continue
        place = f'{name}, barcode "{barcode}"'
        if not (barcode.isdecimal() and len(barcode) < 9 and 1 <= int(barcode) <= MAX_BARCODE):
            raise InputError(f"{place}: expected a whole number from 1 to {MAX_BARCODE}.")
        if not gene or gene in seen:
            raise InputError(f'{place}: expected a gene that no other row has, found "{gene}".')
        if (high := _IS_HIGH.get(share.lower())) is None:
            raise InputError(f'{place}, column "{wanted[2]}": expected 1 or 0, found "{share}".')
        if pairs.setdefault(int(barcode), {}).setdefault(high, gene) != gene:
            raise InputError(
                f"{place}: two genes have {wanted[2]} {share}. A barcode has one high-proportion "
                "gene (1) and one low-proportion gene (0)."
            )
        seen.add(gene)
    if not any(len(pair) == 2 for pair in pairs.values()):
        raise InputError(f"{name}: no barcode has two genes, so there is nothing to separate.")
    rows = [[pair.get(True), pair.get(False)] for pair in pairs.values()]
    return pd.DataFrame(rows, index=list(pairs), columns=["high", "low"]).sort_index()


def read_plate_map(source: str | Path | pd.DataFrame, plate: str | None = None) -> pd.DataFrame:
    """A table with one row for each well (`A03`), and its other columns as text.

    Two columns are added or renamed: `perturbation`, which replicates share (a dose or time of its
    own makes another one), and `target`, the id of a knocked-down gene. From a map of several
    plates come the rows whose `det_plate` is part of the name `plate`.
    """
    name = _name(source, "the plate map")
    if isinstance(source, pd.DataFrame) and not isinstance(source.index, pd.RangeIndex):
        source = source.reset_index(names="well", allow_duplicates=True)
    table = read_table(source, numeric=False, ids=False).dropna(how="all")
    table = table.set_axis(["_".join(str(column).lower().split()) for column in table], axis=1)
    table = table.loc[:, ~table.columns.duplicated()].map(_text)
    table = table.mask(table.isin(["", NO_ANNOTATION])).astype(object)

    def first(options: list[str]) -> pd.Series | None:
        return next((table[option] for option in options if option in table), None)

    if plate and "det_plate" in table and len(plates := table["det_plate"].dropna().unique()) > 1:
        if not (named := [option for option in plates if option in plate]):
            raise InputError(
                f'{name}: "{plate}" is not named after any of its plates ({some(plates)}). '
                "Give the map of one plate."
            )
        table = table[table["det_plate"] == max(named, key=len)]
    wells, perturbation = first(_WELL_COLUMNS), first(_PERTURBATION_COLUMNS)
    if wells is None or perturbation is None:
        raise InputError(
            f"{name}: expected a column of wells ({', '.join(_WELL_COLUMNS)}) and one of "
            f"perturbations ({', '.join(_PERTURBATION_COLUMNS)}); found {some(table.columns)}."
        )
    wells = wells.map(lambda text: well_name(str(text)))
    if wells.isna().any():
        found = some(table.loc[wells.isna(), wells.name].fillna("nothing"))
        raise InputError(f'{name}, column "{wells.name}": expected wells like A03, found {found}.')
    for options in (["pert_idose", "pert_dose", "dose"], ["pert_itime", "pert_time", "time"]):
        detail = first(options)
        if detail is not None and (detail.groupby(perturbation).nunique() > 1).any():
            perturbation = perturbation + (" " + detail).fillna("")
    table = table.assign(perturbation=perturbation, target=first(_TARGET_COLUMNS))
    table = table.drop(columns="well", errors="ignore").set_axis(pd.Index(wells, name="well"))
    conflicts = table.groupby("well")[["perturbation", "target"]].nunique().max(axis=1) > 1
    if conflicts.any():
        raise InputError(
            f"{name}: wells {some(conflicts.index[conflicts])} have several perturbations. "
            "Give the map of one plate."
        )
    return table[~table.index.duplicated()]


def _name(source: str | Path | pd.DataFrame, otherwise: str) -> str:
    return otherwise if isinstance(source, pd.DataFrame) else str(source)


def _text(cell: object) -> str:
    """A cell as text, without the `.0` that a spreadsheet or pandas puts after a whole number."""
    text = "" if pd.isna(cell) else str(cell).strip()
    whole, _, fraction = text.replace(",", ".").partition(".")
    padded = not fraction.strip("0") and len(fraction) != 3  # Gene 5,000 is not gene 5.
    return whole if whole.removeprefix("-").isdecimal() and padded else text
