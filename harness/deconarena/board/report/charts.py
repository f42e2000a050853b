"""The figures that every task has, drawn from a run's tables alone."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from deconarena.board.ensembles.choosing import MOST_MEMBERS
from deconarena.board.report.labels import label_points
from deconarena.board.report.standing import BETTER, CONTROL, UNRANKED, Kind, Standing
from deconarena.board.text import cell_text
from deconarena.contract.combining import RULES
from deconarena.contract.exhibits import Chart, short

_WIDTH, _ROW = 11.0, 0.27  # inches
_SHADES = LinearSegmentedColormap.from_list("against", ["#e8867d", "#fafafa", "#6db1e3"])
#: A job that was too quick for the clock still needs a place on a log axis.
_QUICKEST = 1e-3


def overview(standing: Standing) -> Iterator[Chart]:
    """What comes straight after the leaderboard."""
    if len(standing.ranked):
        caption = (
            "The mean over the ranked datasets, with its 95% interval. A colour comes from the "
            "paired difference from the control, which can be clear where two intervals overlap."
        )
        yield Chart("Against the control", ranking_figure(standing), caption)
    caption = (
        "Blue is better than the control on that dataset and red is worse; no test is made. "
        "A partial value lacks some targets or jobs and cannot be compared. No method is scored "
        "on its source, the study that its signature or weights came from."
    )
    if standing.jobs["dataset"].nunique() > 1:
        yield Chart("Methods by dataset", heat_map(standing), caption)


def trade_offs(standing: Standing) -> Iterator[Chart]:
    """What accuracy costs, in time and in members of an ensemble."""
    if standing.ranked["seconds"].notna().any():
        caption = "Mean seconds to fit and predict one split, on the machine that made the run."
        yield Chart("Accuracy against runtime", runtime_figure(standing), caption)
    if standing.ranked_by in standing.ensembles and len(standing.ensembles):
        caption = (
            f"The held-out score of every subset of up to {MOST_MEMBERS} methods: the median and "
            "range for each size. The best end of a range is known only in hindsight. The "
            "horizontal lines were chosen on validation data, so they are what to expect."
        )
        yield Chart("Score against ensemble size", ensemble_figure(standing), caption)


def ranking_figure(standing: Standing) -> Figure:
    """Each ranked method's score and interval, coloured by how it stands against the control."""
    board, name = standing.ranked, standing.ranked_by
    figure = Figure(figsize=(_WIDTH, 1.15 + _ROW * len(board)), layout="constrained")
    axes, rows = figure.add_subplot(), np.arange(len(board))
    kinds = [standing.kinds[method] for method in board["method"]]
    colours = [kind.colour for kind in kinds]
    axes.hlines(rows, board["low"], board["high"], colors=colours, linewidth=2, alpha=0.5)
    axes.scatter(board[name], rows, c=colours, s=30, zorder=3)
    _methods_down(axes, standing, board["method"])
    for row, value in enumerate(board[name]):
        axes.text(1.01, row, cell_text(value), transform=axes.get_yaxis_transform(), va="center")
    axes.grid(axis="y")
    axes.set_xlabel(short(standing.axis))
    if standing.control is not None:
        level = board.set_index("method").loc[standing.control, name]
        axes.axvline(level, color=CONTROL.colour, linestyle="--", linewidth=1)
    _legend(figure, kinds)
    return figure


def heat_map(standing: Standing) -> Figure:
    """Methods x datasets, shaded by the distance from the control on each dataset."""
    values, notes = standing.by_dataset()
    gain = pd.DataFrame(0.0, values.index, values.columns)
    if standing.metric is not None and standing.control is not None:
        loss = standing.metric.loss(values)
        gain = (loss.loc[standing.control] - loss).where(notes.isna())
    # Each side has its own scale, so that one very bad method does not wash out the good ones.
    ends = np.fmax([gain.max(axis=None), -gain.min(axis=None)], gain.abs().max(axis=None) / 4)
    shade = (gain / np.where(gain > 0, *ends)).fillna(0).to_numpy()
    count = len(values.columns)
    size = max(_WIDTH, 3.5 + count), 0.9 + _ROW * len(values)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot()
    edges = np.arange(count + 1) - 0.5, np.arange(len(values) + 1) - 0.5
    axes.pcolormesh(*edges, shade, cmap=_SHADES, vmin=-1, vmax=1, edgecolor="white", linewidth=1.5)
    for (row, column), value in np.ndenumerate(values.to_numpy()):
        note = cell_text(notes.iat[row, column]).replace("_", " ")
        words = " ".join(filter(None, (cell_text(float(value)), note)))
        colour = CONTROL.colour if note else "black"
        axes.text(column, row, words, ha="center", va="center", color=colour)
    ranked = standing.jobs.groupby("dataset")["ranked"].any()
    names = [
        re.sub(r"(?=\[)| (?=>)", "\n", short(name, 40), count=1)
        + ("\n(not ranked)" if ranked.any() and not ranked[name] else "")
        for name in values.columns
    ]
    axes.xaxis.tick_top()
    axes.set_xticks(range(count), names, size=8.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_xlabel(short(standing.axis))
    _methods_down(axes, standing, values.index)
    return figure


def runtime_figure(standing: Standing) -> Figure:
    """The ranking metric against seconds."""
    board = standing.ranked.dropna(subset="seconds")
    height = max(3.6, 1.5 + 0.17 * len(board))
    figure = Figure(figsize=(_WIDTH, height))
    figure.subplots_adjust(0.08, 0.55 / height, 0.98, 1 - 0.45 / height)
    axes = figure.add_subplot(xscale="log", ymargin=0.08)
    points = np.column_stack([board["seconds"].clip(lower=_QUICKEST), board[standing.ranked_by]])
    kinds = [standing.kinds[method] for method in board["method"]]
    colours = [kind.colour for kind in kinds]
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=36, zorder=3)
    first, last = np.log10([points[:, 0].min() / 1.2, points[:, 0].max() * 2])
    ticks = 10 ** np.arange(np.floor(first), np.ceil(last) + 1)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Seconds", ylabel=short(standing.axis), xlim=ticks[[0, -1]])
    axes.grid()
    label_points(axes, points, [short(method) for method in board["method"]], colours)
    _legend(figure, kinds, "upper center")
    return figure


def ensemble_figure(standing: Standing) -> Figure:
    """Every subset's score by size and rule, with the choices made on validation data."""
    table, name = standing.ensembles, standing.ranked_by
    figure = Figure(figsize=(_WIDTH, 3.8), layout="constrained")
    axes = figure.add_subplot()
    for rule, colour in zip(RULES, (BETTER.colour, "#e08214"), strict=True):
        sizes = table[table["rule"] == rule].groupby("size")[name].agg(["median", "min", "max"])
        axes.fill_between(sizes.index, sizes["min"], sizes["max"], color=colour, alpha=0.13, lw=0)
        axes.plot(sizes.index, sizes["median"], "o-", color=colour, label=f"{rule} of the members")
    chosen = table[~table["rule"].isin(RULES)].set_index("rule")[name]
    lines = {"chosen": ("chosen ensemble", "-"), "best single": ("chosen single method", "--")}
    for way, (label, dashes) in lines.items():
        label += f": {cell_text(float(chosen[way]))}"
        axes.axhline(chosen[way], color="0.15", linestyle=dashes, linewidth=1, label=label)
    axes.set(xlabel="Members", ylabel=short(standing.axis), xticks=sizes.index)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _methods_down(axes: Axes, standing: Standing, methods: Iterable[str]) -> None:
    names = list(methods)
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for label, name in zip(axes.get_yticklabels(), names, strict=True):
        if (kind := standing.kinds[name]) in (CONTROL, UNRANKED):
            label.set(color=CONTROL.colour, fontweight="bold" if kind == CONTROL else "normal")


def _legend(figure: Figure, kinds: Iterable[Kind], where: Any = "outside upper center") -> None:
    used = sorted(dict.fromkeys(kinds), key=lambda kind: kind == CONTROL)
    marks = [Line2D([], [], marker="o", linestyle="", color=kind.colour) for kind in used]
    labels = [kind.label for kind in used]
    figure.legend(marks, labels, loc=where, ncols=len(used), handletextpad=0)
