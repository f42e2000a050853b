"""`deconarena simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from deconarena.cli import cell_options, shared

_SCENARIOS = "plain, unknown-type, rare-type, mrna, depth, platform or pure."


def command(
    reference: cell_options.Source,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="Where to write.")],
    labels: shared.Labels = None,
    donors: cell_options.Donors = None,
    cell_types: shared.CellTypes = None,
    train: Annotated[int, Option(metavar="N", help="Training samples.")] = 10_000,
    test: Annotated[int, Option(metavar="N", help="Test samples.")] = 1_000,
    cells: Annotated[int, Option(metavar="N", help="Cells in a sample.")] = 500,
    concentration: Annotated[float, Option(help="Of the Dirichlet; higher is more even.")] = 1.0,
    test_share: Annotated[float, Option(help="Share of donors, or cells, to test on.")] = 0.25,
    test_reference: Annotated[
        Path | None, Option(metavar="CELLS", help="Cells of another study to test on instead.")
    ] = None,
    test_labels: Annotated[str | None, Option(help="As --labels, for those cells.")] = None,
    scenario: Annotated[str, Option(help=_SCENARIOS)] = "plain",
    strength: Annotated[float | None, Option(help="The scenario's one number.")] = None,
    cell_type: Annotated[str | None, Option(help="The unknown or rare type.")] = None,
    min_genes: cell_options.MinGenes = None,
    max_genes: cell_options.MaxGenes = None,
    max_mito: cell_options.MaxMito = None,
    format: Annotated[str, Option(help="h5ad, parquet, tsv, tsv.gz, csv or csv.gz.")] = "h5ad",
    seed: cell_options.Seed = 0,
) -> None:
    """Mix single cells into a dataset whose training and test samples share no cell or donor."""
    from deconarena.tasks.fractions.simulate import simulate

    simulation = simulate(
        reference,
        out,
        labels=labels,
        donors=donors,
        cell_types=cell_types,
        train=train,
        test=test,
        cells=cells,
        concentration=concentration,
        test_share=test_share,
        test_reference=test_reference,
        test_labels=test_labels,
        scenario=scenario,
        strength=strength,
        cell_type=cell_type,
        min_genes=min_genes,
        max_genes=max_genes,
        max_mito=max_mito,
        format=format,
        seed=seed,
    )
    shared.show(simulation.summary().reset_index())
