"""`deconarena check`."""

from typing import Annotated

from typer import Argument, Exit, Option

import deconarena
from deconarena.cli import shared


def command(
    method: Annotated[str, Argument(help="name[key=value,...]")],
    dataset: Annotated[
        str | None, Option("--dataset", "-d", help="[default: a small one of its task]")
    ] = None,
    task: shared.TaskName = None,
    plugins: shared.Plugins = None,
) -> None:
    """Hold a method to its declarations, and exit with 1 if it breaks one."""
    table = deconarena.check(method, dataset=dataset, task=task, plugins=plugins or ())
    shared.show(table)
    if (table["result"] == "failed").any():
        raise Exit(shared.Exit.FAILED)
