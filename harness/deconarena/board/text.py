"""Tables as text for a terminal, Markdown or LaTeX. Users' names stay text in each."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
from tabulate import tabulate

from deconarena.contract.registry import Registry
from deconarena.errors import unknown_name

STYLES = {"terminal": "simple", "markdown": "pipe", "latex": "latex_booktabs"}


def table_text(frame: pd.DataFrame, style: str = "terminal") -> str:
    """A frame's columns as a table."""
    if style not in STYLES:
        raise unknown_name("format", style, STYLES)
    rows = [
        [plain(cell_text(cell), style) for cell in row] for row in frame.itertuples(index=False)
    ]
    headers = [plain(str(name), style) for name in frame.columns]
    sides = ["right" if kind.kind in "fiu" else "left" for kind in frame.dtypes]
    return tabulate(
        rows, headers, STYLES[style], disable_numparse=True, colalign=sides if rows else None
    )


def board_text(board: pd.DataFrame, registry: Registry, style: str = "terminal") -> str:
    """A leaderboard: for each task its ranked methods, what the controls show, and the rest."""
    shown = {task.name: task.shown for task in registry.all("task")}
    blocks = []
    for task, rows in board.groupby("task", sort=False):
        metric = rows["ranked_by"].iloc[0]
        others = [name for name in (*shown.get(task, ()), "seconds") if name != metric]
        others = [name for name in others if name in rows and rows[name].notna().any()]
        ranked, rest = rows[rows["rank"].notna()], rows[rows["rank"].isna()]
        blocks.append(_line(f"{task}, ranked by {metric} (95% intervals in brackets)", style))
        if len(ranked):
            blocks.append(table_text(_ranked(ranked, metric, others), style))
            blocks += [_line(sentence, style) for sentence in _remarks(ranked)]
        if len(rest):
            listed = rest.assign(method=_names(rest), covered=rest["covered"].map("{:.0%}".format))
            columns = ["method", "covered", metric, *others[:1], "note"]
            blocks += [_line("Not ranked:", style), table_text(listed[columns], style)]
    return "\n\n".join(blocks)


def cell_text(value: Any) -> str:
    """A number to three decimals, or as a whole number from 1,000; nothing for a missing one."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 3) + 0.0:.3f}"
    return str(value)


def plain(text: str, style: str) -> str:
    """Text that a terminal or Markdown shows as it is. tabulate does the same for LaTeX."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
    if style == "latex":  # After a row's closing \\, LaTeX would take these as its arguments.
        return re.sub(r"^(?=[\[*])", "\N{ZERO WIDTH NON-JOINER}", text)
    if style != "markdown":
        return text
    return re.sub(r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", text)


def _line(text: str, style: str) -> str:
    return f"% {plain(text, 'terminal')}" if style == "latex" else plain(text, style)


def _names(rows: pd.DataFrame) -> list[str]:
    return [
        row.method + (" (control)" if row.control else "" if row.independent else " †")
        for row in rows.itertuples()
    ]


def _ranked(rows: pd.DataFrame, metric: str, others: Sequence[str]) -> pd.DataFrame:
    def ranged(value: str, low: str, high: str) -> list[str]:
        cells = rows[[value, low, high]].map(cell_text).itertuples(index=False)
        return [f"{a} ({b} to {c})" if b else a for a, b, c in cells]

    spans = rows[["rank", "rank_low", "rank_high"]].astype(int).itertuples(index=False)
    columns = {
        "rank": [f"{rank} ({low}-{high})" for rank, low, high in spans],
        "method": _names(rows),
        metric: ranged(metric, "low", "high"),
        **{name: rows[name].to_numpy() for name in others},
    }
    if rows["versus"].notna().any():
        changes = ranged("difference", "difference_low", "difference_high")
        columns[f"against {rows['versus'].iloc[0]}"] = [
            f"{verdict}: {change}" if verdict else ""
            for verdict, change in zip(rows["verdict"], changes, strict=True)
        ]
    return pd.DataFrame(columns)


def _remarks(rows: pd.DataFrame) -> list[str]:
    remarks = []
    versus, methods = rows["versus"].iloc[0], rows[~rows["control"]]
    if len(methods) and versus in set(rows.loc[rows["control"], "method"]):
        counts = methods["verdict"].value_counts()
        remarks.append(
            f"Of {len(methods)} ranked, {counts.get('better', 0)} clearly better than the control "
            f"{versus}, which never looks at the samples; {counts.get('worse', 0)} clearly worse."
        )
    if not rows["independent"].all():
        remarks.append("† A sample's answer depends on the other samples in the call.")
    return remarks
