"""`deconarena report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import deconarena
from deconarena.cli import shared


def command(
    run: shared.Run,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="The page. [default: RUN/report.html]"),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also save each figure in this folder.")
    ] = None,
    figure_format: Annotated[
        str, Option(metavar="svg|png", help="The format of the files in --figures.")
    ] = "svg",
    plugins: shared.Plugins = None,
) -> None:
    """Write a run's leaderboard and figures as one HTML file that works offline."""
    print(
        deconarena.report(
            run, out=out, figures=figures, figure_format=figure_format, plugins=plugins or ()
        )
    )
