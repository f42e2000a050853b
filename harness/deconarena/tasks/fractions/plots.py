"""Figures for a report: true against predicted, and the calibration of intervals."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from deconarena.contract.data import Floats
from deconarena.contract.exhibits import Chart, Exhibit, grouped, short
from deconarena.contract.measures import Paired, mean_of_known
from deconarena.tasks.fractions import metrics

# In inches: the figure's width, a panel's side, and the room that a panel takes with its labels.
_WIDTH, _SIDE, _ACROSS, _DOWN = 11.0, 1.65, 2.12, 2.5
_COLUMNS, _LEGEND_COLUMNS = 5, 6
#: A panel draws at most this many of a dataset's samples. Its line is fitted to all of them.
_MOST_POINTS = 2000
_MARKERS = "osD^v"
_SCATTER = (
    "One point for each sample. The dashed line is a perfect answer. Each dataset has its own "
    "least-squares line, and the slope, intercept and R are means over the datasets. "
    "A slope near 0 means that the method hardly follows the truth."
)
_CALIBRATION = (
    "Left: how often the truth lies under each predicted quantile; honest quantiles follow the "
    "diagonal. Right: how often the 80% interval holds the truth in each dataset. "
    "Both count only the values for which an interval was given."
)

Styles = Mapping[str, Mapping[str, Any]]


def figures(exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
    """A scatter for each method, then one figure for all the methods that give intervals."""
    places, methods = (
        _styles(list(grouped(exhibits, "place")), "tab10"),
        grouped(exhibits, "method"),
    )
    for method, own in methods.items():
        yield Chart("True against predicted", scatter_figure(own, places), _SCATTER, method)
    with_intervals = [e for e in exhibits if _plain(metrics.coverage, e.paired) is not None]
    if with_intervals:
        yield Chart(
            "Interval calibration", calibration_figure(with_intervals, places), _CALIBRATION
        )


def scatter_figure(exhibits: Sequence[Exhibit], styles: Styles) -> Figure:
    """One method's panel for each cell type, with a colour for each dataset.

    The panels are drawn on one axes in inches: a hundred axes of their own would take seconds.
    """
    types = list(dict.fromkeys(name for e in exhibits for name in e.paired.targets))
    legend_rows = -(-len(exhibits) // _LEGEND_COLUMNS)
    height = 0.5 + _DOWN * -(-len(types) // _COLUMNS) + 0.22 * legend_rows
    figure = Figure(figsize=(_WIDTH, height))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(-height, 0))
    sheet.set_axis_off()
    scores = exhibits[0].scores
    sheet.text(0.1, -0.22, short(exhibits[0].method, 90), size=11, weight="bold")
    for place, name in enumerate(types):
        row, column = divmod(place, _COLUMNS)
        corner = np.array([0.75 + _ACROSS * column, -0.75 - _SIDE - _DOWN * row])
        _panel(sheet, corner, name, [e for e in exhibits if name in e.paired.targets], styles)
        if not column:
            label = "Score" if scores else "Predicted"
            sheet.text(0.1, corner[1] + _SIDE / 2, label, rotation=90, va="center")
    _legend(figure, {e.place: styles[e.place] for e in exhibits}, "lower center")
    return figure


def calibration_figure(exhibits: Sequence[Exhibit], styles: Styles) -> Figure:
    """Observed against promised quantiles, beside each dataset's coverage."""
    methods = grouped(exhibits, "method")
    figure = Figure(figsize=(_WIDTH, max(4.2, 1.5 + 0.4 * len(methods))), layout="constrained")
    curves, dots = figure.subplots(1, 2)
    curves.plot([0, 1], [0, 1], "--", color="0.6", linewidth=0.8)
    labels = []
    lines = _styles(list(methods), "Dark2")
    for row, (method, own) in enumerate(methods.items()):
        levels = sorted({level for e in own for level in e.paired.quantiles})
        under = np.array([[_share_under(e.paired, level) for level in levels] for e in own])
        curves.plot(levels, mean_of_known(under, axis=0), markersize=4, **lines[method])
        for e in own:
            dots.plot(_plain(metrics.coverage, e.paired).overall, [-row], **styles[e.place])
        given = np.mean([_plain(metrics.interval_share, e.paired).overall for e in own])
        labels.append(f"{short(method, 36)}\n{given:.0%} of values have one")
    curves.set(xlabel="Predicted quantile", ylabel="Share of truth under it")
    curves.legend(curves.lines[1:], [short(m, 36) for m in methods], frameon=False)
    dots.axvline(metrics.UPPER - metrics.LOWER, linestyle="--", color="0.6", linewidth=0.8)
    dots.set_yticks(-np.arange(len(methods)), labels)
    dots.set(xlabel="Coverage of the 80% interval", xlim=(-0.03, 1.03))
    dots.set_ylim(0.4 - len(methods), 0.6)
    _legend(figure, {e.place: styles[e.place] for e in exhibits}, "outside lower right")
    return figure


def _panel(
    sheet: Axes, corner: Floats, name: str, exhibits: Sequence[Exhibit], styles: Styles
) -> None:
    clouds, fits = [], []
    for e in exhibits:
        at = list(e.paired.targets).index(name)
        cloud = np.column_stack([e.paired.truth[:, at], e.paired.values[:, at]])
        clouds.append(cloud[np.isfinite(cloud).all(axis=1)])
        found = (_plain(m, e.paired) for m in (metrics.slope, metrics.intercept, metrics.pearson))
        fits.append([measure.by_target[0, at] for measure in found])
    scores, points = exhibits[0].scores, np.vstack(clouds)
    if not scores or not len(points):  # Zero means nothing on a scale of scores.
        points = np.vstack([points, [0, 0]])
    ends = np.array([points.min(axis=0), points.max(axis=0)])
    if not scores:
        ends[:] = [[points.min()], [points.max()]]
    span = np.where(ends[1] > ends[0], ends[1] - ends[0], 1)

    def placed(values: Any) -> Any:
        return corner + _SIDE * (0.03 + 0.94 * (values - ends[0]) / span)

    lines, colours = [corner + _SIDE * np.array([[0, 1], [0, 0], [1, 0]])], ["0.6"]
    size = np.clip(40 / np.sqrt(len(points)), 1.8, 4)
    # The largest dataset goes underneath, where it hides no other.
    for at in np.argsort([-len(cloud) for cloud in clouds], kind="stable"):
        cloud, style, (slope, intercept, _) = clouds[at], styles[exhibits[at].place], fits[at]
        shown = placed(cloud[:: 1 + len(cloud) // _MOST_POINTS]).T
        sheet.plot(*shown, ls="", ms=size, mew=0, alpha=0.6, rasterized=True, zorder=1, **style)
        if np.isfinite(slope):
            x = np.linspace(cloud[:, 0].min(), cloud[:, 0].max(), 20)
            line = np.column_stack([x, slope * x + intercept])
            lines.append(placed(line[np.abs(line[:, 1] - ends[:, 1].mean()) <= 0.53 * span[1]]))
            colours.append(style["color"])
    if not scores:
        sheet.plot(*placed(ends).T, "--", color="0.4", linewidth=0.8)
    for side, outward in enumerate(np.array([[0, -1], [-1, 0]])):
        ticks = MaxNLocator(4, steps=[1, 2, 5]).tick_values(
            ends[0, side], ends[0, side] + span[side]
        )
        for tick in (t for t in ticks if ends[0, side] <= t <= ends[1, side]):
            spot = np.where(outward, corner, placed(tick))
            lines.append(np.array([spot, spot + 0.035 * outward]))
            colours.append("0.6")
            align: Any = {"ha": "right", "va": "center"} if side else {"ha": "center", "va": "top"}
            left, up = spot + 0.06 * outward
            sheet.text(left, up, f"{tick + 0:.3g}", size=7.5, color="0.35", **align)
    sheet.add_collection(LineCollection(lines, colors=colours, linewidths=1), autolim=False)

    slope, intercept, r = mean_of_known(np.array(fits), axis=0)
    facts = {"R": r} if scores else {"slope": slope, "intercept": intercept, "R": r}
    words = ", ".join(f"{k} {_brief(v)}" for k, v in facts.items() if np.isfinite(v))
    x, y = corner
    sheet.text(x - 0.15, y + _SIDE + 0.22, short(name, 24), weight="bold")
    sheet.text(x - 0.15, y + _SIDE + 0.07, words, size=7.5)
    sheet.text(x + _SIDE / 2, y - 0.34, "True", ha="center", size=8)


def _brief(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 100 else f"{value:.3g}"


def _plain(metric: Any, paired: Paired) -> Any:
    return metric(paired, paired.memo.setdefault("ones", np.ones((1, len(paired.truth)))))


def _share_under(paired: Paired, level: float) -> float:
    """Truth that equals the quantile, as zeros do, counts as half."""
    above = paired.quantiles.get(level, np.nan) - paired.truth
    return float(mean_of_known((np.sign(above).ravel() + 1) / 2))


def _styles(names: Sequence[str], palette: str) -> Styles:
    colours = colormaps[palette]
    return {
        name: {
            "color": colours(at % colours.N),
            "marker": _MARKERS[at // colours.N % len(_MARKERS)],
        }
        for at, name in enumerate(names)
    }


def _legend(figure: Figure, styles: Styles, where: Any) -> None:
    marks = [Line2D([], [], linestyle="", markersize=5, **style) for style in styles.values()]
    names = [short(name, 22) for name in styles]
    figure.legend(marks, names, loc=where, ncols=_LEGEND_COLUMNS, frameon=False, handletextpad=0)
