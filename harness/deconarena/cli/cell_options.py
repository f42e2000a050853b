"""Options of the commands that take single cells as their argument."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Source = Annotated[
    Path, Argument(metavar="CELLS", help="An .h5ad file, a 10x folder or .h5 file, or a table.")
]
Donors = Annotated[
    str | None,
    Option("--cell-donors", "--donors", help="The column or file with the cells' donors."),
]
MinGenes = Annotated[int | None, Option(metavar="N", help="Fewest genes in a cell. [default: 200]")]
MaxGenes = Annotated[int | None, Option(metavar="N", help="Most genes in a cell. [default: 3000]")]
MaxMito = Annotated[
    float | None, Option(metavar="PERCENT", help="Limit on mitochondrial counts. [default: 5]")
]
Seed = Annotated[int, Option(min=0, help="Seed of the random draws.")]
