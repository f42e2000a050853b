"""`deconarena list`."""

import shlex
from pathlib import Path
from textwrap import TextWrapper
from typing import Annotated, Any

from typer import Argument, Option

import deconarena
from deconarena.cli import shared

#: Reasons are wrapped to this many characters.
_WIDTH = 70


def command(
    kind: Annotated[
        str | None, Argument(help="methods, datasets, suites, metrics or tasks.")
    ] = None,
    input: Annotated[
        Path | None, Option("--for", metavar="FILE", help="Say which methods suit this input.")
    ] = None,
    tissue: shared.Tissue = None,
    reference: shared.Cells = None,
    labels: shared.Labels = None,
    cell_donors: shared.CellDonors = None,
    mixtures: shared.Mixtures = None,
    truth: shared.TruthFile = None,
    unit: shared.Unit = None,
    platform: shared.Platform = None,
    genes_in: shared.GenesIn = None,
    cdf: shared.Cdf = None,
    barcode_map: shared.BarcodeMap = None,
    task: shared.TaskName = None,
    plugins: shared.Plugins = None,
) -> None:
    """List methods, datasets and suites, and say why any plugin is disabled."""
    from tabulate import tabulate

    from deconarena.api.listing import check_request, listed
    from deconarena.contract.registry import Registry

    options: dict[str, Any] = {"tissue": tissue, "reference": reference, "labels": labels}
    options |= {"cell_donors": cell_donors, "mixtures": mixtures, "truth": truth, "unit": unit}
    options |= {"platform": platform, "genes_in": genes_in, "cdf": cdf, "map": barcode_map}
    options["task"] = task
    check_request(kind or "methods", input, list(options.values()))
    registry = Registry(plugins or ())
    if input is not None:
        found = deconarena.list(input=input, plugins=plugins or (), **options)
        print(f"{input}: {found.attrs['input']}\n")
        wrap = TextWrapper(_WIDTH, break_long_words=False, break_on_hyphens=False).fill
        print(tabulate(found.assign(why=found["why"].map(wrap)), "keys", "plain", showindex=False))
        print(f"\n{_next_step(found.attrs['default'], input, options)}")
    else:
        for name in [kind] if kind else ["methods", "datasets", "suites"]:
            table = tabulate(listed(name, registry), "keys", disable_numparse=True)
            print(table if kind else f"{name.capitalize()}\n\n{table}\n")
    for what, why in registry.problems.items():
        print(f"Disabled: {what}: {why}")


def _next_step(default: str | None, input: Path, options: dict[str, Any]) -> str:
    if default is None:
        return "No method is a safe default for this input as it stands: the reasons are above."
    words = ["deconarena", "predict", default, str(input), "-o", "prediction.tsv"]
    for key, value in options.items():
        words += [] if value is None else [f"--{key.replace('_', '-')}", str(value)]
    return f"Start with: {shlex.join(words)}"
