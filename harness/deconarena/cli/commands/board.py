"""`deconarena board`."""

from typing import Annotated

from typer import Option

import deconarena
from deconarena.cli import shared


def command(
    run: shared.Run,
    by: Annotated[str | None, Option(metavar="METRIC", help="Rank by this metric.")] = None,
    common: Annotated[
        bool, Option("--common", help="Rank on the datasets and targets that all methods cover.")
    ] = False,
    versus: Annotated[
        str | None, Option(metavar="METHOD", help="Give differences from this method.")
    ] = None,
    datasets: Annotated[
        bool, Option("--datasets", help="Also print the ranking metric for each dataset.")
    ] = False,
    plugins: shared.Plugins = None,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Print the leaderboard of a run, or of a leaderboard's Parquet file."""
    board = deconarena.board(run, by=by, common=common, versus=versus, plugins=plugins or ())
    shared.show_board(board, plugins, style)
    if datasets:
        from deconarena.board.reading import by_dataset

        for (task, metric), rows in board.groupby(["task", "ranked_by"], sort=False):
            print()
            table = by_dataset(run, task, metric).reindex(rows["method"])
            shared.show(table.rename_axis(metric).reset_index(), style)
