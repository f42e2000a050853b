"""The paper's figures for a report: accuracy by gene, who is best, and agreement of replicates."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deconarena.contract.measures import Paired
from deconarena.tasks.dpeak import comparison
from deconarena.tasks.dpeak.plugin import deconarena_methods

_BLUE, _ORANGE = "#0072b2", "#d55e00"
_DIFFERENCES = {"replicate_mad": "Replicate MAD", "replicate_spearman": "Replicate Spearman"}


def figures(pairs: Mapping[str, Mapping[str, Paired]]) -> Iterator[tuple[str, Figure]]:
    """A figure for each dataset, from each method's pairs by dataset. Controls are left out."""
    controls = {method.name for method in deconarena_methods() if method.control}
    datasets: dict[str, dict[str, Paired]] = {}
    for method, by_dataset in pairs.items():
        for dataset, paired in by_dataset.items():
            if method not in controls:
                datasets.setdefault(dataset, {})[method] = paired
    for dataset, methods in datasets.items():
        yield f"Genes and replicates: {dataset}", plate_figure(methods)


def plate_figure(pairs: Mapping[str, Paired]) -> Figure:
    """A row for each method, the best at the top."""
    correlations = comparison.gene_correlations(pairs)
    correlations = correlations[correlations.median().sort_values().index]
    methods, rows = correlations.columns, np.arange(len(pairs))
    differences = pd.DataFrame()
    if comparison.BENCHMARK in pairs:
        differences = comparison.replicate_differences(pairs, comparison.BENCHMARK).loc[methods]
    replicated = bool(differences.notna().any(axis=None))
    figure = Figure(figsize=(11 if replicated else 7, 1.5 + 0.32 * len(rows)), layout="constrained")
    by_gene, best, *rest = figure.subplots(1, 4 if replicated else 2, sharey=True)

    high = correlations.index.isin(next(iter(pairs.values())).source.context.get("high_genes", ()))
    sides = {"high proportion": high, "low proportion": ~high} if high.any() else {"genes": ~high}
    for (name, genes), colour, shift in zip(sides.items(), (_BLUE, _ORANGE), (1, -1), strict=False):
        quartiles = correlations[genes].quantile([0.5, 0.25, 0.75]).to_numpy()
        _intervals(by_gene, quartiles, rows + 0.14 * shift, colour, name)
    by_gene.set_xlabel("Gene-wise Spearman\n(median and quartiles)")
    by_gene.set_yticks(rows, methods, parse_math=False)
    figure.legend(loc="outside upper left", ncols=2, frameon=False)

    best.barh(rows, 100 * comparison.best_share(correlations), height=0.6, color="0.5")
    best.set_xlabel("Genes on which\nit is best (%)")
    for axes, (name, title) in zip(rest, _DIFFERENCES.items(), strict=False):
        axes.axvline(0, color="0.6", linewidth=0.8)
        _intervals(axes, differences.filter(like=name).to_numpy().T, rows, "0.2", None)
        axes.set_xlabel(f"{title} less\n{comparison.BENCHMARK}'s (95% interval)")
        axes.locator_params("x", nbins=4)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _intervals(
    axes: Axes, values: np.ndarray, rows: np.ndarray, colour: str, label: str | None
) -> None:
    centre, low, high = values
    axes.hlines(rows, low, high, color=colour, linewidth=1.2)
    axes.plot(centre, rows, "o", color=colour, markersize=4, label=label)
