"""Options and output that several commands share."""

from __future__ import annotations

import sys
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
from typer import Exit as Leave

if TYPE_CHECKING:
    import pandas as pd


class Exit(IntEnum):
    """The program's exit codes."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2


class Style(StrEnum):
    """How a table is printed."""

    terminal = "terminal"
    markdown = "markdown"
    latex = "latex"


Run = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Format = Annotated[Style, Option("--format", help="How to print tables.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE", help="A plugin's .py or .toml file.")
]
Jobs = Annotated[int | None, Option(metavar="N", help="Jobs at once. [default: one a core]")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="Time limit of each job.")]
Memory = Annotated[
    float | None, Option(metavar="GB", help="Memory limit of each job. [default: half of all]")
]
Seed = Annotated[int, Option(min=0, help="Seed for methods that take one.")]
TaskName = Annotated[
    str | None, Option("--task", help="The task, when several have a method of this name.")
]
TrainingSets = Annotated[
    list[str] | None, Option("--dataset", "-d", help="A dataset or reference to train on.")
]
Cells = Annotated[Path | None, Option(metavar="CELLS", help="Labelled single cells to train on.")]
Labels = Annotated[str | None, Option(help="The column or file with the cells' types.")]
CellDonors = Annotated[str | None, Option(help="The column or file with the cells' donors.")]
Mixtures = Annotated[Path | None, Option(metavar="BULK", help="Samples to train on, with --truth.")]
TruthFile = Annotated[Path | None, Option(metavar="TABLE", help="The truth of --mixtures.")]
Donors = Annotated[str | None, Option(metavar="COLUMN", help="The truth's column of donors.")]
CellTypes = Annotated[str | None, Option(metavar='"B,CD4 T,..."', help="The cell types wanted.")]
Unit = Annotated[
    str | None, Option(help="counts, tpm, cpm, linear or log2. [default: from the values]")
]
Platform = Annotated[str | None, Option(help="rna-seq, umi or array. [default: from the values]")]
GenesIn = Annotated[str | None, Option(help="rows or columns. [default: from the ids]")]
Tissue = Annotated[str | None, Option(help='"pbmc", "whole blood", "tumour" or your own word.')]
Factors = Annotated[Path | None, Option(metavar="TABLE", help="Each sample's batch or hospital.")]
Cdf = Annotated[Path | None, Option(metavar="FILE", help="The chip's layout, for CEL files.")]
PlateMap = Annotated[Path | None, Option(metavar="FILE", help="What each L1000 well holds.")]
BarcodeMap = Annotated[
    Path | None,
    Option("--map", metavar="FILE", help="L1000 barcodes, or your gene ids' symbols."),
]


def show(frame: pd.DataFrame, style: str = "terminal") -> None:
    """Print a frame's columns as a table."""
    from deconarena.board.text import table_text

    print(table_text(frame, style))


def show_board(board: pd.DataFrame, plugins: list[Path] | None, style: str = "terminal") -> None:
    """Print a leaderboard."""
    from deconarena.board.text import board_text
    from deconarena.contract.registry import Registry

    print(board_text(board, Registry(plugins or ()), style))


def finish_run(result: pd.DataFrame, plugins: list[Path] | None, style: str) -> None:
    """Print what `run` or `merge` gave, and exit with 1 if any of it failed."""
    if "rank" in result.columns:
        show_board(result, plugins, style)
    print(f"Results are in {result.attrs['run']}", file=sys.stderr)
    if failed := result.attrs["failed"]:
        print(f"{failed} failed: see jobs.parquet and logs/ there", file=sys.stderr)
        raise Leave(Exit.FAILED)
