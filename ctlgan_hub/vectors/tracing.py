"""A drawing as filled curves: a path for each ink, with the darker ones on top."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from ctlgan_hub.pictures.paper import Colour, off_paper
from ctlgan_hub.vectors.lines import Lines, outlines

_Setting = tuple[int, float, float, float]  # inks, blur, tolerance, and the least area of a speck

MOST_BYTES = 295_000
_TRACED_SIDE = 1024  # pixels: every drawing is traced with this long side, in which all lengths here are
_UNITS = 4  # of the viewBox to a pixel, so that whole numbers are fine enough
_MID_GREYS = (0.15, 0.85)
_EDGE = 5  # the side of a square that holds the black and the white beside a soft edge
_STRAY_GREYS = 0.45  # of the inked pixels, up to which a drawing is black and white: pencil has more, fair hair fewer
# From the finest to the coarsest. The first that fits is used.
_GREY = ((7, 0, 0.4, 3), (7, 0.7, 0.6, 6), (5, 0.8, 0.7, 8), (4, 1, 0.8, 12), (3, 1.4, 1, 20), (3, 3, 1.5, 60))
_BLACK = ((1, 0, 0.3, 1), (1, 0, 0.5, 2), (1, 0.6, 0.7, 4), (1, 1.2, 1, 10), (1, 3, 1.5, 60))
_BYTES_A_LOOP, _BYTES_A_POINT = 20, 0.3  # at the least


def traced_svg(drawing: Image.Image) -> str:
    grey, paper = off_paper(drawing)
    scale = _TRACED_SIDE / max(grey.size)
    width, height = (max(round(side * scale), 1) for side in grey.size)
    ink = 1 - np.asarray(grey.resize((width, height), Image.Resampling.LANCZOS), np.float32) / 255
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{drawing.width}" height="{drawing.height}" '
        f'viewBox="0 0 {width * _UNITS} {height * _UNITS}" fill-rule="evenodd">'
    )
    sheet = [f'<rect width="{width * _UNITS}" height="{height * _UNITS}" {_fill(paper)}/>'] if paper[3] else []
    own = ink if scale <= 1 else 1 - np.asarray(grey, np.float32) / 255
    if _is_black_and_white(own):
        paths = _paths(_sharpened(ink), 1, paper, _BLACK)
    else:
        darkest = float(np.percentile(ink[ink >= ink.max() / 4], 98)) or 1
        paths = _paths(ink / darkest, darkest, paper, _GREY)
    return "\n".join([head, *sheet, *paths, "</svg>\n"])


def _sharpened(ink: np.ndarray) -> np.ndarray:
    """So that a faint line is traced as a thin one, and not lost."""
    return ink + 3 * (ndimage.gaussian_filter(ink, 0.7) - ndimage.gaussian_filter(ink, 1.6))


def _is_black_and_white(ink: np.ndarray) -> bool:
    """Whether its greys are only the soft edges of black marks."""
    light, dark = _MID_GREYS
    stray = (ink > light) & (ndimage.maximum_filter(ink, _EDGE) < dark)
    return bool(stray.sum() <= _STRAY_GREYS * (ink > light).sum())


def _paths(ink: np.ndarray, darkest: float, paper: Colour, settings: Sequence[_Setting]) -> list[str]:
    """An `ink` of 1 is drawn with a darkness of `darkest`."""
    for inks, blur, tolerance, speck in settings:
        soft = ndimage.gaussian_filter(ink, blur)
        layers = [outlines(soft, (layer + 0.5) / inks) for layer in range(inks)]
        layers = [x.only(x.areas() >= speck) for x in layers]
        least = sum(_BYTES_A_LOOP * len(x.bounds) + _BYTES_A_POINT * len(x.points) for x in layers)
        if least > MOST_BYTES and (inks, blur, tolerance, speck) != settings[-1]:
            continue
        paths = [
            f'<path {_fill(_ink(layer, darkest / inks, paper))} d="{_curves(loops, tolerance)}"/>'
            for layer, loops in enumerate(layers, 1)
            if len(loops.points)
        ]
        if sum(map(len, paths)) <= MOST_BYTES:
            break
    return paths


def _ink(layer: int, step: float, paper: Colour) -> Colour:
    """The colour of a layer, counted from 1. On paper that is not opaque, layers of thin black add up to each grey."""
    if paper[3] < 255:
        return 0, 0, 0, round(255 * step / (1 - (layer - 1) * step))
    return *(round(channel * (1 - layer * step)) for channel in paper[:3]), 255


def _fill(colour: Colour) -> str:
    return f'fill="#{bytes(colour[:3]).hex()}"' + f' fill-opacity="{colour[3] / 255:.3f}"' * (colour[3] < 255)


def _curves(loops: Lines, tolerance: float) -> str:
    """Path data: quadratic curves, each from the end of the last."""
    corners, controls = loops.simplified(tolerance, curved=True)
    points, controls = (np.rint((x + 0.5) * _UNITS).astype(int) for x in (corners.points, controls))
    numbers = [*map(str, np.hstack([(controls - points)[:-1], np.diff(points, axis=0)]).ravel().tolist())]
    firsts, lasts = corners.bounds[:-1], corners.bounds[1:] - 1
    moves = np.diff(points[firsts], axis=0, prepend=0).tolist()
    curves = (" ".join(numbers[4 * first : 4 * last]) for first, last in zip(firsts, lasts, strict=True))
    pieces = (f"m{x} {y}q{curve}z" for (x, y), curve in zip(moves, curves, strict=True))
    return "".join(pieces).replace(" -", "-")
