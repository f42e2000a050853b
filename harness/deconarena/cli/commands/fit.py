"""`deconarena fit`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deconarena
from deconarena.cli import shared

#: A longer table, such as a training curve, is only written.
_ROWS_SHOWN = 40


def command(
    method: Annotated[str, Argument(help="name[key=value,...]")],
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="Where to save the model.")],
    datasets: shared.TrainingSets = None,
    reference: shared.Cells = None,
    labels: shared.Labels = None,
    cell_donors: shared.CellDonors = None,
    mixtures: shared.Mixtures = None,
    truth: shared.TruthFile = None,
    donors: shared.Donors = None,
    factors: shared.Factors = None,
    cdf: shared.Cdf = None,
    barcode_map: shared.BarcodeMap = None,
    plate_map: shared.PlateMap = None,
    cell_types: shared.CellTypes = None,
    unit: shared.Unit = None,
    platform: shared.Platform = None,
    genes_in: shared.GenesIn = None,
    tissue: shared.Tissue = None,
    seed: shared.Seed = 0,
    task: shared.TaskName = None,
    plugins: shared.Plugins = None,
) -> None:
    """Train a method and save the model for `predict`."""
    model = deconarena.fit(
        method,
        out=out,
        datasets=datasets or (),
        seed=seed,
        task=task,
        plugins=plugins or (),
        reference=reference,
        labels=labels,
        cell_donors=cell_donors,
        mixtures=mixtures,
        truth=truth,
        donors=donors,
        factors=factors,
        cdf=cdf,
        map=barcode_map,
        plate_map=plate_map,
        cell_types=cell_types,
        unit=unit,
        platform=platform,
        genes_in=genes_in,
        tissue=tissue,
    )
    for table in getattr(model.instance, "tables", dict)().values():
        if len(table) <= _ROWS_SHOWN:
            shared.show(table.reset_index())
    print(f"Wrote {out}", file=sys.stderr)
