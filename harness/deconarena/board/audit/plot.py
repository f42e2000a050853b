"""The picture of an audit."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

if TYPE_CHECKING:
    from deconarena.board.audit.result import Audit

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_SCORES = {
    "same_samples": ("Same samples", "#D55E00", "X"),
    "held_out": ("Held out, 95% interval", "#0072B2", "o"),
    "transfer": ("Trained on another study", "#009E73", "s"),
}
#: Each null, with its label, its colour, the score that it is read against, and its p-value.
_NULLS = [
    ("random_same_samples", "Random gene sets", "#E69F00", "same_samples", None),
    ("shuffled", "Shuffled truth", "0.6", "held_out", "shuffled_p"),
    ("random", "Random gene sets", "#E69F00", "held_out", "random_p"),
    ("transfer_shuffled", "Shuffled truth", "0.6", "transfer", "transfer_p"),
]


def audit_figure(audit: Audit) -> Figure:
    """A panel for each dataset, with each score over its nulls, and then the matrix."""
    panels = len(audit.table) + (len(audit.matrix) > 1)
    columns = min(panels, 3)
    rows = -(-panels // columns)
    figure = Figure(figsize=(max(7, 4.6 * columns), 1.2 + 3.3 * rows), layout="constrained")
    drawn: list[Axes] = []
    for place, dataset in enumerate(audit.table.index, 1):
        drawn.append(figure.add_subplot(rows, columns, place, sharex=drawn[0] if drawn else None))
        _scores(drawn[-1], audit, dataset)
    if len(audit.matrix) > 1:
        _matrix(figure.add_subplot(rows, columns, panels), audit)
    keys = {
        label: handle
        for axes in drawn
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3, frameon=False)
    title = f"{audit.method}: {audit.verdict.upper()}. {audit.summary}"
    figure.suptitle(textwrap.fill(title, int(11 * figure.get_figwidth())), fontsize=11)
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def _scores(axes: Axes, audit: Audit, dataset: str) -> None:
    row = audit.table.loc[dataset]
    nulls = audit.nulls[audit.nulls["dataset"] == dataset].dropna()
    shown = [key for key in _SCORES if not np.isnan(row[key])]
    for kind, label, colour, key, p in _NULLS:
        if not len(values := nulls.loc[nulls["null"] == kind, "value"]):
            continue
        side = -1 if kind.startswith("random") else 1
        counts, edges = np.histogram(values, 20)
        edges = edges if np.ptp(values) else values.iloc[0] + np.linspace(-1e-3, 1e-3, len(edges))
        base = -shown.index(key)
        heights = base + side * 0.4 * counts / counts.max()
        axes.stairs(heights, edges, baseline=base, fill=True, color=colour, alpha=0.55, label=label)
        if p is not None:
            where = (1.01, base + side * 0.2)
            axes.annotate(
                f"p = {row[p]:.2g}", where, xycoords=("axes fraction", "data"), va="center", size=8
            )
    height = -shown.index("held_out")
    axes.hlines(height, row["held_out_low"], row["held_out_high"], color=_SCORES["held_out"][1])
    for place, key in enumerate(shown):
        label, colour, marker = _SCORES[key]
        axes.plot(row[key], -place, marker, color=colour, markersize=8, label=label)
    if not np.isnan(row["control"]):
        axes.axvline(row["control"], color="0.3", linestyle=":", linewidth=1, label="prior-mean")
    names = {"same_samples": "Same\nsamples", "held_out": "Held out", "transfer": "Other\nstudy"}
    axes.set_yticks(-np.arange(len(shown)), [names[key] for key in shown])
    axes.set(
        title=f"{dataset}: {row['verdict']}", xlabel=audit.metric, ylim=(0.4 - len(shown), 0.5)
    )
    axes.use_sticky_edges = False
    axes.spines[["top", "right"]].set_visible(False)


def _matrix(axes: Axes, audit: Audit) -> None:
    values = audit.matrix.to_numpy(np.float64)
    axes.imshow(values, cmap="Blues", alpha=0.6, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        text = "" if np.isnan(value) else f"{value:.2f}" + "*" * (row == column)
        axes.text(column, row, text, ha="center", va="center", size=9)
    axes.set_xticks(range(len(values)), audit.matrix.columns, rotation=25, ha="right", size=8)
    axes.set_yticks(range(len(values)), audit.matrix.index, size=8)
    axes.set(title=f"{audit.metric} (* same samples)", xlabel="Tested on", ylabel="Trained on")
