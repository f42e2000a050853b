"""The paper's figures for a report: accuracy by gene and bead proportion, and a barcode's peaks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from deconarena.contract.exhibits import Chart, Exhibit, grouped, short
from deconarena.contract.measures import Paired
from deconarena.tasks.dpeak import comparison
from deconarena.tasks.dpeak.normalise import are_z_scores, log2

_COLOURS = ("#0072b2", "#d55e00")
_PROPORTIONS = ("high proportion", "low proportion")
_DIFFERENCES = {"replicate_mad": "Replicate MAD", "replicate_spearman": "Replicate Spearman"}
_GENES = (
    "Each gene's rank correlation with the truth across wells. A gene of high proportion has two "
    "thirds of its barcode's beads. Differences are from the contest's benchmark, "
    f"{comparison.BENCHMARK}, if it ran. A smaller replicate MAD is better."
)
_PEAKS = (
    "The beads of one barcode in a few wells, the true level of its two genes (lines) and each "
    "method's answer (dots). It is the barcode whose spread of beads is the plate's median."
)


def figures(exhibits: Sequence[Exhibit]) -> Iterator[Chart]:
    """Two figures for each plate. Controls are left out."""
    for place, own in grouped((e for e in exhibits if not e.control), "place").items():
        pairs = {e.method: e.paired for e in own if not are_z_scores(e.paired.values)}
        if pairs and not are_z_scores(own[0].paired.truth):
            yield Chart("Genes by bead proportion", plate_figure(pairs), _GENES, place)
            if kept := own[0].excerpt:
                yield Chart("One barcode's peaks", peaks_figure(pairs, kept), _PEAKS, place)


def plate_figure(pairs: Mapping[str, Paired]) -> Figure:
    """A row for each method, the best at the top."""
    correlations = comparison.gene_correlations(pairs)
    correlations = correlations[correlations.median().sort_values().index]
    methods, rows, benchmark = correlations.columns, np.arange(len(pairs)), comparison.BENCHMARK
    panels, replicates = {"Gene-wise Spearman": correlations}, pd.DataFrame()
    if benchmark in pairs:
        panels[f"The same less {benchmark}'s"] = correlations.sub(correlations[benchmark], axis=0)
        replicates = comparison.replicate_differences(pairs, benchmark).loc[methods]
    count = len(panels) + 1 + len(_DIFFERENCES) * bool(replicates.notna().any(axis=None))
    figure = Figure(figsize=(11, 1.5 + 0.32 * len(rows)), layout="constrained")
    plots = list(figure.subplots(1, count, sharey=True))

    high = correlations.index.isin(next(iter(pairs.values())).source.context.get("high_genes", ()))
    sides = dict(zip(_PROPORTIONS, (high, ~high), strict=True)) if high.any() else {"genes": ~high}
    for axes, (title, values) in zip(plots, panels.items(), strict=False):
        for genes, colour, shift in zip(sides.values(), _COLOURS, (1, -1), strict=False):
            quartiles = values[genes].quantile([0.5, 0.25, 0.75]).to_numpy()
            _intervals(axes, quartiles, rows + 0.14 * shift, colour)
        axes.set_xlabel(f"{title}\n(median and quartiles)")
    plots[0].set_yticks(rows, [short(method) for method in methods], parse_math=False)
    figure.legend(plots[0].lines, sides, loc="outside upper left", ncols=2, frameon=False)

    best, *rest = plots[len(panels) :]
    best.barh(rows, 100 * comparison.best_share(correlations), height=0.6, color="0.6")
    best.set_xlabel("Genes on which\nit is best (%)")
    for axes, (name, title) in zip(rest, _DIFFERENCES.items(), strict=False):
        _intervals(axes, replicates.filter(like=name).to_numpy().T, rows, "0.2")
        axes.set_xlabel(f"{title} less\n{benchmark}'s (95% interval)")
    for axes in (*plots[1 : len(panels)], *rest):
        axes.axvline(0, color="0.6", linewidth=0.8)
    for axes in plots:
        axes.locator_params("x", nbins=4)
    return figure


def peaks_figure(pairs: Mapping[str, Paired], excerpt: Mapping[str, Any]) -> Figure:
    """For each well of an excerpt, a histogram of its beads over a row for each method."""
    wells, genes, rows = list(excerpt["beads"]), excerpt["genes"], -np.arange(len(pairs))
    heights = (1.5, 0.3 + 0.22 * len(rows))
    figure = Figure(figsize=(11, 1.1 + sum(heights)), layout="constrained")
    tops, bottoms = figure.subplots(
        2, len(wells), sharex=True, sharey="row", squeeze=False, height_ratios=heights
    )

    def levels(frame: pd.DataFrame) -> NDArray[np.float64]:
        return log2(frame.reindex(index=wells, columns=genes).to_numpy(np.float64))

    truth = next(iter(pairs.values())).source.values
    answers = np.array(
        [levels(pd.DataFrame(p.values, p.source.values.index, p.targets)) for p in pairs.values()]
    )
    beads = [log2(np.array(own, np.float64)) for own in excerpt["beads"].values()]
    edges = np.histogram_bin_edges(np.concatenate(beads), 45)
    for at, (top, bottom, true) in enumerate(zip(tops, bottoms, levels(truth), strict=True)):
        top.stairs(np.histogram(beads[at], edges)[0], edges, fill=True, color="0.75")
        top.set_title(f"Well {short(wells[at], 24)}", parse_math=False)
        for gene, colour in enumerate(_COLOURS):
            bottom.plot(answers[:, at, gene], rows, "o", color=colour, markersize=5 - gene)
            for axes in (top, bottom):
                axes.axvline(true[gene], color=colour, linewidth=1)
        bottom.set(xlabel="log2 intensity", ylim=(rows[-1] - 0.6, 0.6))
    tops[0].set_ylabel(f"Beads of barcode {excerpt['barcode']}")
    bottoms[0].set_yticks(rows, [short(method) for method in pairs], parse_math=False)
    names = [f"{short(gene)}, {side}" for gene, side in zip(genes, _PROPORTIONS, strict=True)]
    figure.legend(tops[0].lines, names, loc="outside upper left", ncols=2, frameon=False)
    return figure


def _intervals(axes: Axes, values: NDArray[Any], rows: NDArray[Any], colour: str) -> None:
    centre, low, high = values
    axes.hlines(rows, low, high, color=colour, linewidth=1.2)
    axes.plot(centre, rows, "o", color=colour, markersize=4)
