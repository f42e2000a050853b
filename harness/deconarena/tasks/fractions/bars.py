"""Predicted fractions as one stacked bar a sample."""

from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from deconarena.errors import InputError
from deconarena.formats.atomic import replacing

ENDINGS = (".png", ".svg", ".pdf")
#: Beyond this many samples their names would overlap.
_NAMED = 80


def check_drawable(path: Path) -> None:
    """Stop now if `draw_bars` could not write to `path`."""
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path}: a plot's name must end in {', '.join(ENDINGS)}.")


def draw_bars(values: pd.DataFrame, path: Path) -> None:
    """Write the plot of samples x types. Negative estimates hang below the axis."""
    samples, types = values.shape
    palette = mpl.colormaps["tab10" if types <= 10 else "tab20" if types <= 20 else "turbo"]
    colours = palette(np.arange(types) if types <= 20 else np.linspace(0, 1, types))
    edges = np.arange(samples + 1) - 0.5
    # A dollar sign in a user's label is not the start of a formula.
    with mpl.rc_context({"text.parse_math": False}):
        figure = Figure((4 + 0.16 * min(samples, _NAMED), 5), layout="constrained")
        axes = figure.subplots()
        for side in (values.clip(upper=0), values.clip(lower=0)):
            tops = np.column_stack([np.zeros(samples), side.to_numpy().cumsum(axis=1)]).T
            layers = [
                axes.stairs(tops[at + 1], edges, baseline=tops[at], fill=True, color=colours[at])
                for at in range(types)
            ]
        if samples <= _NAMED:
            axes.set_xticks(range(samples), [str(name)[:40] for name in values.index], rotation=90)
            axes.vlines(edges, 0, 1, "white", transform=axes.get_xaxis_transform())
        else:
            axes.set_xlabel("sample number")
        axes.set(xlim=(edges[0], edges[-1]), ylabel="estimate")
        axes.spines[["top", "right"]].set_visible(False)
        names = [str(name)[:40] for name in values.columns]
        columns = types // 22 + 1
        figure.legend(
            layers[::-1], names[::-1], loc="outside right upper", ncols=columns, frameon=False
        )
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150, format=path.suffix.lower()[1:])
