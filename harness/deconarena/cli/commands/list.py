"""`deconarena list`."""

from typing import Annotated

from typer import Argument

from deconarena.cli import shared


def command(
    kind: Annotated[
        str | None, Argument(help="methods, datasets, suites, metrics or tasks.")
    ] = None,
    plugins: shared.Plugins = None,
) -> None:
    """List methods, datasets and suites, and say why any plugin is disabled."""
    from tabulate import tabulate

    from deconarena.api.listing import listed
    from deconarena.contract.registry import Registry

    registry = Registry(plugins or ())
    for name in [kind] if kind else ["methods", "datasets", "suites"]:
        table = tabulate(listed(name, registry), "keys", disable_numparse=True)
        print(table if kind else f"{name.capitalize()}\n\n{table}\n")
    for what, why in registry.problems.items():
        print(f"Disabled: {what}: {why}")
