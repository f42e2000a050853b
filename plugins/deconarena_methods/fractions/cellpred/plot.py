"""The error of inner cross-validation against the number of probes."""

import pandas as pd
from matplotlib.figure import Figure

COLOURS = {"quantile": "#0072B2", "total": "#D55E00", "none": "#009E73"}
LINES = {"linear": "-", "log": "--"}


def error_curve(curve: pd.DataFrame, guessing: float, held_out_by: str) -> Figure:
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for (kind, scale), line in curve.groupby(["normalise", "scale"], sort=False):
        style, label = f".{LINES[scale]}", f"{scale}, {kind}"
        axes.plot(line["probes"], line["error"], style, color=COLOURS[kind], label=label)
    best = curve[curve["chosen"]]
    axes.plot(best["probes"], best["error"], "ko", markersize=12, fillstyle="none", label="chosen")
    # Far above the curves, the line would only flatten them.
    if guessing < 2 * curve["error"].max():
        axes.axhline(guessing, color="grey", linestyle=":", label="guessing the mean")
    counts = sorted(set(curve["probes"]))
    axes.set_xscale("log")
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    axes.set_xlabel("probes")
    axes.set_ylabel("mean absolute error (percentage points)")
    axes.set_title(f"Held out by {held_out_by}; guessing the mean errs by {guessing:.1f} points")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False, title="scale, normalisation")
    return figure
