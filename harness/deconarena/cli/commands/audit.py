"""`deconarena audit`."""

import re
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import deconarena
from deconarena.cli import shared


def command(
    method: Annotated[str, Argument(help="name[key=value,...], or a model that `fit` wrote.")],
    datasets: Annotated[
        list[str] | None,
        Option(
            "--dataset", "-d", help="A dataset, suite or TOML file. [default: the task's suite]"
        ),
    ] = None,
    signature: Annotated[
        str | None, Option(metavar="GENES", help="A list of genes, FILE.gmt::SET or a name.")
    ] = None,
    mixtures: Annotated[
        list[Path] | None, Option(metavar="BULK", help="Your own cohort. Repeat it for several.")
    ] = None,
    truth: Annotated[
        list[Path] | None, Option(metavar="TABLE", help="The truth of each --mixtures, in order.")
    ] = None,
    donors: shared.Donors = None,
    unit: shared.Unit = None,
    tissue: shared.Tissue = None,
    barcode_map: shared.BarcodeMap = None,
    reference: shared.Cells = None,
    metric: Annotated[str | None, Option(help="[default: the one that ranks the task]")] = None,
    folds: Annotated[int, Option(metavar="N", help="Cross-validation folds.")] = 5,
    shuffles: Annotated[
        int | None, Option(metavar="N", help="Shuffles of the truth. [default: 199]")
    ] = None,
    random_sets: Annotated[
        int | None, Option(metavar="N", help="Random gene sets; 0 for none. [default: up to 1999]")
    ] = None,
    seed: shared.Seed = 0,
    task: shared.TaskName = None,
    plugins: shared.Plugins = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="[default: runs/audit-METHOD]")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 unless it holds.")] = False,
) -> None:
    """Test whether a method's score is real: held out, across datasets and against chance."""
    words = re.findall(r"[\w-]+", f"{method} {Path(signature or '').name}")
    out = out or Path("runs", "-".join(["audit", *words])[:100])
    result = deconarena.audit(
        method,
        datasets or (),
        signature=signature,
        mixtures=mixtures,
        truth=truth,
        reference=reference,
        plugins=plugins or (),
        task=task,
        metric=metric,
        folds=folds,
        shuffles=shuffles,
        random_sets=random_sets,
        seed=seed,
        donors=donors,
        unit=unit,
        tissue=tissue,
        map=barcode_map,
        out=out,
    )
    print(result)
    print(f"The plot and tables are in {out}", file=sys.stderr)
    if strict and not result.passed:
        raise Exit(shared.Exit.FAILED)
