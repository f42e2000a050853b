"""Figures as the bytes of a picture, all in one style."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

#: Of a PNG, and of the clouds of points inside an SVG.
_DPI = 150
_STYLE: dict[str, Any] = {
    # A name such as `$x^{` is not a formula, and stays selectable text in an SVG.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "deconarena",  # Otherwise ids are random, and no two reports are the same.
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "text.hinting": "none",
    "axes.titlesize": 10,
    "axes.edgecolor": "0.6",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "0.93",
    "axes.axisbelow": True,
    "legend.frameon": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """Make and save figures in here, where the user's own matplotlib settings do not reach."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws an SVG's letters, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def picture(figure: Figure, kind: str) -> bytes:
    """The figure as `svg` or `png`."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=_DPI, metadata={"Date": None} if kind == "svg" else {})
    return buffer.getvalue()
