"""`deconarena inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deconarena.cli import cell_options, shared


def command(
    reference: cell_options.Source,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FOLDER", help="Where to write plots and tables."),
    ] = None,
    labels: shared.Labels = None,
    donors: cell_options.Donors = None,
    min_genes: cell_options.MinGenes = None,
    max_genes: cell_options.MaxGenes = None,
    max_mito: cell_options.MaxMito = None,
    umap: Annotated[bool, Option(help="Draw a UMAP; PCA is quicker.")] = True,
    seed: cell_options.Seed = 0,
) -> None:
    """Show single cells before and after the quality filter; with -o, plot them and rank genes."""
    from deconarena.tasks.fractions.inspect import inspect

    summary = inspect(
        reference,
        out,
        labels=labels,
        donors=donors,
        min_genes=min_genes,
        max_genes=max_genes,
        max_mito=max_mito,
        umap=umap,
        seed=seed,
    )
    shared.show(summary.reset_index())
