"""ROC curves."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from deconarena.contract.exhibits import Chart, Exhibit, grouped, short
from deconarena.contract.measures import Paired
from deconarena.tasks.response.metrics import auc_interval, roc_curve

_COLOURS = [colormaps["tab10"](number) for number in range(10)]
_DASHES = ("-", "--", "-.")


def figures(exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
    """A figure for each study, with a panel for each way it was scored. Controls are left out."""
    caption = "Each method's AUC, with its 95% interval. The dotted diagonal is chance."
    tried = [exhibit for exhibit in exhibits if not exhibit.control]
    methods = list(grouped(tried, "method"))
    for study, own in grouped(tried, "study").items():
        parts = grouped(own, "place").items()
        panels = {place: {e.method: e.paired for e in part} for place, part in parts}
        yield Chart("ROC curves", roc_figure(panels, 3, methods), caption, study)


def roc_figure(
    panels: Mapping[str, Mapping[str, Paired]], columns: int = 2, order: Sequence[str] = ()
) -> Figure:
    """A panel for each title, with a curve for each name and its AUC with a 95% interval.

    Figures that are given one `order` of names colour them alike.
    """
    names = list(dict.fromkeys([*order, *(name for curves in panels.values() for name in curves)]))
    columns = min(len(panels), columns)
    rows = -(-len(panels) // columns)
    legend_inches = 0.17 * max(map(len, panels.values()))
    figure = Figure(figsize=(5 * columns, (4.2 + legend_inches) * rows), layout="constrained")
    for place, (title, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, linestyle=":")
        labels = []
        for name, paired in curves.items():
            style, colour = divmod(names.index(name), len(_COLOURS))
            curve = roc_curve(paired.truth[:, 0], paired.values[:, 0])
            axes.plot(*curve, color=_COLOURS[colour], linestyle=_DASHES[style % len(_DASHES)])
            value, low, high = auc_interval(paired)
            interval = "" if np.isnan(low) else f" ({low:.2f} to {high:.2f})"
            labels.append(f"{value:.2f}{interval}  {short(name)}")
        legend = axes.legend(
            axes.lines[1:],
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.14),
            frameon=False,
            fontsize=8,
        )
        axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
        for text in (axes.set_title(short(title)), *legend.get_texts()):
            text.set_parse_math(False)
    return figure
