"""What an audit found: its tables, its words and its files."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from deconarena.board.audit.evidence import Evidence
from deconarena.board.audit.subject import Subject
from deconarena.board.audit.verdict import HOLDS, judge, overall
from deconarena.formats.atomic import replacing, write_text
from deconarena.formats.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 100
_ROWS = {
    "same_samples": "Trained and tested on the same samples",
    "random_same_samples": "  random gene sets, mean",
    "held_out": "Held out",
    "interval": "  95% interval",
    "split": "  split",
    "control": "  prior-mean",
    "shuffled": "  shuffled truth, mean",
    "shuffled_p": "    p",
    "random": "  random gene sets, mean",
    "random_p": "    p",
    "transfer": "Trained on another study, mean",
    "transfer_p": "    p",
    "verdict": "Verdict",
}


@dataclass(frozen=True, eq=False)
class Audit:
    """The result of `audit`. Printing it gives the report.

    Attributes:
        table: a row for each dataset.
        matrix: the score when trained on the row and tested on the column. The diagonal is
            trained and tested on the same samples.
        nulls: every score behind the p-values, with its `dataset` and its `null`.
        summary: the verdict in a sentence or two.
    """

    method: str
    metric: str
    table: pd.DataFrame
    matrix: pd.DataFrame
    nulls: pd.DataFrame
    verdict: str
    summary: str

    @property
    def passed(self) -> bool:
        """Whether the score holds on every dataset that can be judged."""
        return self.verdict == HOLDS

    def __str__(self) -> str:
        from tabulate import tabulate

        def text(rows: list[list[str]], corner: str) -> str:
            names = [corner, *self.table.index]
            align = ["left", *["right"] * len(self.table)]
            return tabulate(
                rows, names, colalign=align, disable_numparse=True, preserve_whitespace=True
            )

        ends = zip(self.table["held_out_low"], self.table["held_out_high"], strict=True)
        table = self.table.assign(interval=[f"{_cell(a)} to {_cell(b)}" for a, b in ends])
        rows = [[title, *map(_cell, table[key])] for key, title in _ROWS.items()]
        blocks = [f"Audit of {self.method}", text([r for r in rows if any(r[1:])], self.metric)]
        if len(self.matrix) > 1:
            cells = [
                [train, *(_cell(value) + " *"[train == test] for test, value in row.items())]
                for train, row in self.matrix.iterrows()
            ]
            blocks.append(text(cells, "Trained on \\ tested on") + "\n* the same samples")
        lines = [f"{name}: {reasons}" for name, reasons in self.table["reasons"].items()]
        blocks.append(
            "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in lines)
        )
        blocks.append(textwrap.fill(f"Verdict: {self.verdict.upper()}. {self.summary}", _WIDTH))
        return "\n\n".join(blocks)

    def figure(self) -> Figure:
        """The scores, the nulls and the matrix side by side."""
        from deconarena.board.audit.plot import audit_figure

        return audit_figure(self)

    def save(self, folder: str | Path) -> None:
        """Write audit.txt, audit.png, audit.tsv, matrix.tsv and nulls.tsv."""
        folder = Path(folder)
        write_table(self.table, folder / "audit.tsv")
        write_table(self.matrix, folder / "matrix.tsv")
        write_table(self.nulls, folder / "nulls.tsv", index=False)
        write_text(folder / "audit.txt", f"{self}\n")
        with replacing(folder / "audit.png") as draft:
            self.figure().savefig(draft, dpi=120)


def assembled(name: str, subject: Subject, evidence: Sequence[Evidence]) -> Audit:
    """The audit of the method called `name`."""
    by_name = {found.case.name: found for found in evidence}
    judgements = {dataset: judge(subject, found) for dataset, found in by_name.items()}
    table = pd.DataFrame(map(_row, evidence), pd.Index(by_name, name="dataset"))
    table["verdict"] = [judgement.verdict for judgement in judgements.values()]
    table["reasons"] = [" ".join(judgement.reasons) for judgement in judgements.values()]
    cells = {n: found.transfer.cells | {n: found.same_samples} for n, found in by_name.items()}
    matrix = pd.DataFrame(cells, pd.Index(by_name, name="trained_on"))
    nulls = [
        pd.DataFrame({"dataset": dataset, "null": kind, "value": scores})
        for dataset, found in by_name.items()
        for kind, scores in _nulls(found).items()
    ]
    final = overall(judgements, bool(table["transfer"].notna().any()))
    tables = table, matrix, pd.concat(nulls, ignore_index=True)
    return Audit(name, subject.metric.name, *tables, final.verdict, " ".join(final.reasons))


def _nulls(found: Evidence) -> dict[str, Any]:
    nulls = {"shuffled": found.shuffled.scores}
    if found.random is not None:
        nulls["random"] = found.random.held_out.scores
        nulls["random_same_samples"] = found.random.same_samples
    if found.transfer.null is not None:
        nulls["transfer_shuffled"] = found.transfer.null.scores
    return nulls


def _row(found: Evidence) -> dict[str, Any]:
    case, random, transfer = found.case, found.random, found.transfer
    return {
        "samples": len(case.ids),
        "same_samples": found.same_samples,
        "held_out": found.held_out,
        "held_out_low": found.interval[0],
        "held_out_high": found.interval[1],
        "split": f"{len(case.splits)}-fold CV" if case.folded else "fixed",
        "control": found.control,
        "shuffled": pd.Series(found.shuffled.scores).mean(),
        "shuffled_p": found.shuffled.p,
        "shuffled_how": found.shuffled.how,
        "random_same_samples": random.same_samples.mean() if random else np.nan,
        "random": random.held_out.scores.mean() if random else np.nan,
        "random_p": random.held_out.p if random else np.nan,
        "transfer": transfer.score,
        "transfer_p": transfer.null.p if transfer.null else np.nan,
    }


def _cell(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return "" if np.isnan(value) else f"{value:.3f}" if abs(value) >= 1e-3 else f"{value:.1g}"
