"""`deconarena plates`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from deconarena.cli import shared

_DIFFERENCES = {"replicate_mad": "replicate MAD", "replicate_spearman": "replicate Spearman"}


def command(
    run: shared.Run,
    benchmark: Annotated[
        str, Option(metavar="METHOD", help="The method that the others are set against.")
    ] = "dpeak-kde",
    benchmark_seconds: Annotated[
        float | None, Option(help="The time that speed is scored against. [default: this run's]")
    ] = None,
    auc_power: Annotated[float, Option(min=0, help="The power of AUC in the contest's score.")] = 1,
    out: Annotated[Path | None, Option("--out", "-o", help="Also write the table here.")] = None,
    plugins: shared.Plugins = None,
    style: shared.Format = shared.Style.terminal,
) -> None:
    """Compare a run's L1000 methods as the d-peak paper does."""
    from deconarena.api.plates import plates

    table = plates(
        run,
        benchmark=benchmark,
        benchmark_seconds=benchmark_seconds,
        auc_power=auc_power,
        out=out,
        plugins=plugins or (),
    )
    for (dataset, part, seed), rows in table.groupby(["dataset", "part", "seed"], sort=False):
        shown = rows[["method", "spearman", "auc", "best_share", "predict_seconds"]].copy()
        shown["score"] = rows["score"].round().astype("Int64")
        for name, title in _DIFFERENCES.items():
            if (differences := rows.filter(like=name)).notna().any(axis=None):
                shown[title] = [_interval(*row) for row in differences.to_numpy()]
        print(", ".join(filter(None, [dataset, part, f"seed {seed}"])))
        shared.show(shown, style)
        print()
    if table.filter(like="replicate").notna().any(axis=None):
        print(f"Replicate measures are differences from {benchmark}, with 95% intervals.")


def _interval(value: float, low: float, high: float) -> str:
    return f"{value:+.3f}" + ("" if math.isnan(low) else f" ({low:+.3f} to {high:+.3f})")
