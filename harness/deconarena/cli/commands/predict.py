"""`deconarena predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import deconarena
from deconarena.cli import shared

_MOST_SHOWN = 30


def command(
    method: Annotated[
        str,
        Argument(
            metavar="METHOD-OR-MODEL",
            help="name[key=value,...], or a saved model. a+b+c shows where several agree.",
        ),
    ],
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Files or folders.")],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="The result; its ending sets the format.")
    ],
    datasets: shared.TrainingSets = None,
    reference: shared.Cells = None,
    labels: shared.Labels = None,
    cell_donors: shared.CellDonors = None,
    mixtures: shared.Mixtures = None,
    truth: shared.TruthFile = None,
    donors: shared.Donors = None,
    factors: shared.Factors = None,
    cdf: shared.Cdf = None,
    cell_types: shared.CellTypes = None,
    unit: shared.Unit = None,
    platform: shared.Platform = None,
    genes_in: shared.GenesIn = None,
    tissue: shared.Tissue = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the fractions as stacked bars.")
    ] = None,
    barcode_map: shared.BarcodeMap = None,
    plate_map: shared.PlateMap = None,
    normalise: Annotated[
        bool, Option("--normalise", help="L1000: also write LISS, quantiles and z-scores.")
    ] = False,
    calibrators: Annotated[
        Path | None, Option(metavar="FILE", help="L1000: calibrators, if the wells have none.")
    ] = None,
    lone_genes: Annotated[
        bool, Option("--lone-genes", help="L1000: also give genes that share no barcode.")
    ] = False,
    seed: shared.Seed = 0,
    task: shared.TaskName = None,
    plugins: shared.Plugins = None,
) -> None:
    """Run a method or a saved model on your own files."""
    from deconarena.api.comparing import AGREEMENT

    prediction = deconarena.predict(
        method,
        *inputs,
        out=out,
        full=True,
        datasets=datasets or (),
        seed=seed,
        task=task,
        plugins=plugins or (),
        reference=reference,
        labels=labels,
        cell_donors=cell_donors,
        mixtures=mixtures,
        truth=truth,
        donors=donors,
        factors=factors,
        cdf=cdf,
        cell_types=cell_types,
        unit=unit,
        platform=platform,
        genes_in=genes_in,
        tissue=tissue,
        plot=plot,
        map=barcode_map,
        plate_map=plate_map,
        normalise=normalise or None,
        calibrators=calibrators,
        lone_genes=lone_genes or None,
    )
    if (agreement := prediction.tables.get(AGREEMENT)) is not None:
        if len(agreement) > _MOST_SHOWN:
            print(f"The {_MOST_SHOWN} least alike of {len(agreement):,}:", file=sys.stderr)
            agreement = agreement.sort_values("correlation").head(_MOST_SHOWN)
        shared.show(agreement.reset_index())
    print(f"Wrote {out}", file=sys.stderr)
