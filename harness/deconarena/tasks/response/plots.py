"""ROC curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from deconarena.contract.measures import Paired
from deconarena.tasks.response.metrics import auc_interval, roc_curve

_COLUMNS = 2
_COLOURS = [colormaps["tab10"](number) for number in range(10)]
_DASHES = ("-", "--", "-.")


def roc_figure(panels: Mapping[str, Mapping[str, Paired]]) -> Figure:
    """A panel for each title, with a curve for each name and its AUC with a 95% interval."""
    names = list(dict.fromkeys(name for curves in panels.values() for name in curves))
    columns = min(len(panels), _COLUMNS)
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
            labels.append(f"{name}: {value:.2f}{interval}")
        legend = axes.legend(
            axes.lines[1:],
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, -0.14),
            frameon=False,
            fontsize=8,
        )
        axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")
        for text in (axes.set_title(title), *legend.get_texts()):
            text.set_parse_math(False)
    return figure
