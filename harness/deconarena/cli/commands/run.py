"""`deconarena run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deconarena
from deconarena.cli import shared


def command(
    suite: Annotated[str | None, Argument(help="A suite's name or TOML file.")] = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", "-m", help="name[key=value,...]; replaces the suite's methods."),
    ] = None,
    datasets: Annotated[
        list[str] | None, Option("--dataset", "-d", help="Replaces the suite's datasets.")
    ] = None,
    plugins: shared.Plugins = None,
    reference: shared.Cells = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="RUN", help="[default: runs/SUITE]")
    ] = None,
    jobs: shared.Jobs = None,
    timeout: shared.Timeout = 3600,
    memory: shared.Memory = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Repeat with this many seeds.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run one of N parts; `merge` joins them.")
    ] = None,
    holdout: Annotated[
        bool, Option("--holdout", help="Score the holdout splits, not the test splits.")
    ] = False,
    validation: Annotated[
        bool, Option("--validation", help="Also run on validation splits.")
    ] = False,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Run methods on datasets and print the leaderboard. Run it again to resume."""
    result = deconarena.run(
        suite,
        methods=methods or (),
        datasets=datasets or (),
        plugins=plugins or (),
        reference=reference,
        out=out,
        jobs=jobs,
        timeout=timeout,
        memory=memory,
        seeds=seeds,
        scheduler=scheduler,
        shard=shard,
        holdout=holdout,
        validation=validation,
    )
    shared.finish_run(result, plugins, style)
