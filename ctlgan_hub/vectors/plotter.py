"""A drawing as an SVG for a pen plotter: strokes of one pen, in millimetres, in the order to draw them."""

from itertools import groupby

import numpy as np
from PIL import Image

from ctlgan_hub.pictures.paper import off_paper
from ctlgan_hub.vectors.lines import Lines
from ctlgan_hub.vectors.plot import Plot
from ctlgan_hub.vectors.route import routed
from ctlgan_hub.vectors.strokes import CLOSEST, Strokes

_PEN_PIXELS = 3  # the pen's width in the picture that strokes are found in
_MOST_PIXELS = 1100**2  # of that picture
_REACH = 1.0  # pens: a gap that the pen stays down across
_SPARE = 0.99  # of the line allowed; rounding adds a little
_DOT = 0.01  # millimetres: plotters skip a stroke of no length


def plotter_svg(drawing: Image.Image, plot: Plot) -> str:
    sheet = np.array(plot.sheet(wide=drawing.width > drawing.height))
    room = sheet - 2 * plot.margin - plot.pen  # for the pen's centre
    size = np.array(drawing.size) * (room / drawing.size).min()
    pixel = max(plot.pen / _PEN_PIXELS, (size.prod() / _MOST_PIXELS) ** 0.5)  # in millimetres
    width, height = np.maximum(size // pixel, 2).astype(int).tolist()
    grey = off_paper(drawing)[0].resize((width, height), Image.Resampling.LANCZOS)
    strokes = Strokes.of(1 - np.asarray(grey, np.float32) / 255, plot.pen / pixel)
    corner = (sheet - pixel * np.array([width - 1, height - 1])) / 2
    paths = (_path(corner + pixel * x) for x in _within(_SPARE * plot.most_line / pixel, strokes))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{sheet[0]:g}mm" height="{sheet[1]:g}mm" '
            f'viewBox="0 0 {sheet[0]:g} {sheet[1]:g}">',
            f'<g fill="none" stroke="#000000" stroke-width="{plot.pen:g}" '
            'stroke-linecap="round" stroke-linejoin="round">',
            *paths,
            "</g>\n</svg>\n",
        ]
    )


def _within(most: float, strokes: Strokes) -> list[np.ndarray]:
    """A route no longer than `most`. The hatching opens up to fit, and after that the faintest lines go."""
    lengths = Lines.of(strokes.lines).lengths()
    lines, hatches, room = strokes.lines, strokes.hatched(CLOSEST), most
    needed = Lines.of(hatches).lengths().sum()
    while True:
        kept = int(np.searchsorted(lengths.cumsum(), room - min(needed, room) / 3, "right"))
        left = room - lengths[:kept].sum()
        if needed > left:
            hatches = strokes.hatched(CLOSEST * needed / left)
        route = routed([*lines[:kept], *hatches], _REACH * strokes.pen)
        if (length := Lines.of(route).lengths().sum()) <= most:
            return route
        room *= _SPARE * most / length


def _path(points: np.ndarray) -> str:
    places = [place for place, _ in groupby(map(tuple, points.round(2).tolist()))]
    if len(places) == 1:
        places.append((places[0][0] + _DOT, places[0][1]))
    return f'<path d="M{" ".join(f"{x:g},{y:g}" for x, y in places)}"/>'
