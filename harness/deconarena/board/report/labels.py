"""Names beside the points of a scatter, each where it hides least."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from deconarena.contract.data import Floats

# In points: the font's size, its mean letter and line, and the room around a marker.
_SIZE, _LETTER, _LINE, _GAP = 8, 4.6, 10.5, 6
#: How many lines a name may move up or down; the nearest free place wins.
_SHIFTS = sorted(range(-8, 9), key=abs)


def label_points(axes: Axes, points: Floats, names: Sequence[str], colours: Sequence[str]) -> None:
    """Label points on axes whose limits and place are final. A moved name gets a leading line."""
    axes.autoscale_view()
    per_pixel = 72 / axes.figure.dpi
    frame = Bbox(axes.bbox.get_points() * per_pixel)
    spots = axes.transData.transform(points) * per_pixel
    taken = [Bbox([spot - _GAP / 2, spot + _GAP / 2]) for spot in spots]
    for point, (x, y), name, colour in zip(points, spots, names, colours, strict=True):
        places = {}
        for shift in _SHIFTS:
            for side in (1, -1):
                across, up = side * _GAP * (2 if shift else 1), shift * _LINE
                left, right = sorted([x + across, x + across + side * _LETTER * len(name)])
                box = Bbox([[left, y + up - _SIZE / 2], [right, y + up + _SIZE / 2]])
                if frame.contains(*box.min) and frame.contains(*box.max):
                    places[across, up] = box
        hidden = {offset: box.count_overlaps(taken) for offset, box in places.items()}
        across, up = min(hidden, key=hidden.__getitem__)
        taken.append(places[across, up])
        line = {"arrowstyle": "-", "color": "0.7", "relpos": (float(across < 0), 0.5), "lw": 0.7}
        axes.annotate(
            name,
            tuple(point),
            (across, up),
            textcoords="offset points",
            ha="left" if across > 0 else "right",
            va="center",
            size=_SIZE,
            color=colour,
            arrowprops=line if up else None,
        )
