"""`deconarena gate`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import deconarena
from deconarena.cli import shared


def command(
    run: shared.Run,
    baseline: Annotated[Path, Option(metavar="FILE.parquet", help="The committed leaderboard.")],
    tolerance: Annotated[
        float, Option(help="How much worse a method may get, as a share of its baseline.")
    ] = 0.02,
    slowdown: Annotated[float, Option(help="How many times slower it may get; inf for any.")] = 2,
    timed_against: Annotated[
        str | None, Option(metavar="METHOD", help="The method that times are relative to.")
    ] = None,
    summary: Annotated[Path | None, Option(help="Markdown. [default: RUN/gate.md]")] = None,
    junit: Annotated[Path | None, Option(help="JUnit XML. [default: RUN/gate.xml]")] = None,
    update: Annotated[bool, Option("--update", help="Make this run the baseline.")] = False,
    plugins: shared.Plugins = None,
) -> None:
    """Compare a run with a committed leaderboard, and exit with 1 if a method has regressed."""
    table = deconarena.gate(
        run,
        baseline=baseline,
        tolerance=tolerance,
        slowdown=slowdown,
        timed_against=timed_against,
        summary=summary,
        junit=junit,
        update=update,
        plugins=plugins or (),
    )
    shared.show(table)
    if not table.attrs["passed"]:
        print("Not updated, since jobs failed" if update else "The gate fails", file=sys.stderr)
        raise Exit(shared.Exit.FAILED)
    print(f"Updated {baseline}" if update else "The gate passes", file=sys.stderr)
