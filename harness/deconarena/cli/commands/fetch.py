"""`deconarena fetch`."""

from typing import Annotated

from typer import Argument

import deconarena
from deconarena.cli import shared


def command(
    names: Annotated[
        list[str] | None, Argument(help="Suites, datasets or methods. [default: all]")
    ] = None,
    plugins: shared.Plugins = None,
) -> None:
    """Download and check public data now, to work offline later."""
    shared.show(deconarena.fetch(*names or (), plugins=plugins or ()))
