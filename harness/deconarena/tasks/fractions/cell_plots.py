"""The plots of `inspect`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import NDArray

from deconarena.expression.quality import Thresholds

_MEASURES = {"genes": "detected genes", "counts": "total counts", "mito": "mitochondrial counts, %"}
#: Types beyond this many, the rarest, are drawn as one.
_MOST_TYPES = 20


def _shortened(labels: Any) -> pd.Series:
    """Labels as plain text that fits, with the rarest types as one."""
    names = pd.Series(np.asarray(labels)).astype(str)
    common = names.value_counts().index
    if len(common) > _MOST_TYPES:
        rest = f"({len(common) - _MOST_TYPES + 1} rarer types)"
        names = names.where(names.isin(common[: _MOST_TYPES - 1]), rest)
    return names.str.replace("$", r"\$")  # Between dollar signs, matplotlib reads mathematics.


def _colours(names: pd.Series) -> dict[str, Any]:
    types = sorted(names.unique())
    palette = colormaps["tab10" if len(types) <= 10 else "tab20"]
    return {name: palette(number) for number, name in enumerate(types)}


def quality_figure(measures: pd.DataFrame, thresholds: Thresholds) -> Figure:
    """Each type's genes, counts and mitochondrial share, before the filter and after it."""
    names = _shortened(measures["cell_type"])
    colours = _colours(names)
    limits = {"genes": [thresholds.min_genes, thresholds.max_genes], "mito": [thresholds.max_mito]}
    figure = Figure(figsize=(12, 2.5 + 0.7 * len(colours)), layout="constrained")
    kept = measures["kept"].to_numpy()
    stages = {"Before the filter": np.ones(len(kept), bool), "After the filter": kept}
    panels: Any = figure.subfigures(2)
    for panel, (stage, rows) in zip(panels, stages.items(), strict=True):
        panel.suptitle(f"{stage}: {rows.sum():,} cells")
        grid = panel.subplots(1, 3, sharey=True)
        for axes, (column, title) in zip(grid, _MEASURES.items(), strict=True):
            for place, (name, colour) in enumerate(colours.items()):
                values = measures[column].to_numpy()[rows & (names == name).to_numpy()]
                if len(values) and np.ptp(values):
                    parts = axes.violinplot(
                        values, [place], orientation="horizontal", widths=0.85, showextrema=False
                    )
                    parts["bodies"][0].set(color=colour, alpha=0.7)
                if len(values):
                    marks = np.quantile(values, [0, 0.5, 1])
                    axes.plot(marks, [place] * 3, color="0.2", linewidth=0.6, marker="|")
            for limit in limits.get(column, []):
                if limit is not None:
                    axes.axvline(limit, color="crimson", linestyle="--", linewidth=1)
            axes.set(xlabel=title, xlim=(0, None))
        grid[0].set_yticks(range(len(colours)), list(colours))
        grid[0].set_ylim(len(colours) - 0.4, -0.6)
    return figure


def map_figure(places: NDArray[Any], labels: NDArray[Any], kind: str) -> Figure:
    """Cells x 2 places, coloured by type."""
    names = _shortened(labels)
    colours = _colours(names)
    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots()
    axes.scatter(places[:, 0], places[:, 1], c=[colours[name] for name in names], s=6, linewidths=0)
    keys = [axes.scatter([], [], color=colour) for colour in colours.values()]
    figure.legend(keys, list(colours), loc="outside right upper", frameon=False)
    title = f"{len(names):,} of the cells that pass the filter"
    axes.set(xlabel=f"{kind} 1", ylabel=f"{kind} 2", xticks=[], yticks=[], title=title)
    return figure
