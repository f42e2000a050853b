"""`deconarena score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deconarena
from deconarena.cli import shared


def command(
    task: Annotated[str, Argument(help="The task, such as fractions.")],
    truth: Annotated[Path, Option(metavar="FILE", help="The measured values.")],
    prediction: Annotated[Path, Option(metavar="FILE", help="The predicted values.")],
    renormalise: Annotated[
        bool, Option("--renormalise", help="Rescale both to sum to one over the measured types.")
    ] = False,
    scores: Annotated[
        bool, Option("--scores", help="The values only rank samples: give no error metrics.")
    ] = False,
    cell_types: shared.CellTypes = None,
    donors: shared.Donors = None,
    barcode_map: shared.BarcodeMap = None,
    plate_map: shared.PlateMap = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Also write the table here.")] = None,
    plugins: shared.Plugins = None,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Score a prediction file against a truth file."""
    table = deconarena.score(
        task,
        truth=truth,
        prediction=prediction,
        out=out,
        scores=scores,
        plugins=plugins or (),
        renormalise=renormalise or None,
        cell_types=cell_types,
        donors=donors,
        map=barcode_map,
        plate_map=plate_map,
    )
    shared.show(table.reset_index(), style)
