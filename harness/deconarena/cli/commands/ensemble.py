"""`deconarena ensemble`."""

import shlex
from typing import Annotated

from typer import Option

import deconarena
from deconarena.cli import shared


def command(
    run: shared.Run,
    methods: Annotated[
        list[str] | None, Option("--method", "-m", help="A candidate. [default: all ranked]")
    ] = None,
    plugins: shared.Plugins = None,
    reference: shared.Cells = None,
    jobs: shared.Jobs = None,
    timeout: shared.Timeout = 3600,
    memory: shared.Memory = None,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Combine a run's methods, and add the ensemble chosen on validation data to its board."""
    table = deconarena.ensemble(
        run,
        methods=methods or (),
        plugins=plugins or (),
        reference=reference,
        jobs=jobs,
        timeout=timeout,
        memory=memory,
    )
    board = deconarena.board(run)
    for task, rows in table.groupby("task", sort=False):
        metric = board.loc[board["task"] == task, "ranked_by"].iloc[0]
        plain = rows["rule"].isin(["mean", "median"])
        print(f"{task}: held-out {metric}, averaged over all subsets of each size\n")
        shared.show(rows[plain].pivot_table(metric, "size", "rule").reset_index(), style)
        print(f"\n{task}: held-out {metric} of each way of choosing on validation data\n")
        shared.show(rows.loc[~plain, ["rule", metric, "members"]], style)
        name = shlex.quote(rows["method"].iloc[-1])
        print(f"\nTo use it: deconarena predict {name} --task {task} INPUT -o FILE\n")
    shared.show_board(board, plugins, style)
