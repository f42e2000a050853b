"""`deconarena new`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deconarena
from deconarena.cli import shared


def command(
    name: Annotated[str, Argument(help="The method's name, such as my-method.")],
    task: Annotated[str, Option(help="Its task.")] = "fractions",
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="[default: NAME]")
    ] = None,
    plugins: shared.Plugins = None,
) -> None:
    """Write an installable plugin with a working method and a passing test."""
    folder = shlex.quote(
        str(deconarena.new(name, task=task, out=out, plugins=plugins or ()).absolute())
    )
    print(f"Wrote {folder}. Next:\n  pip install -e {folder} pytest\n  pytest {folder}")
    print(f"  deconarena run demo -m {name}")
