"""The strokes with which one pen gives a drawing's lines and tones. Lengths are in pixels, or in widths of the pen."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special
from skimage.morphology import remove_small_objects

from ctlgan_hub.vectors.centre_lines import centre_lines
from ctlgan_hub.vectors.hatching import FALLING, RISING, hatching
from ctlgan_hub.vectors.joining import joined
from ctlgan_hub.vectors.lines import Lines, outlines

CLOSEST = 0.95  # pens between the rules of a black area, which overlap a little
_BLACK = (0.3, 0.75)  # ink, from where it begins to count as black to where it is
_SPOT = 500  # square pens: a smaller patch of a pale drawing's darkest ink, such as a pupil, is black too
_PALEST_BLACK = 0.5
# Black, blurred by so many pens, is above `_inside(d)` from d pens inside its edge.
_DEPTH_BLUR = 0.5
_CROSSING = 3  # square pens: a line goes on through a black area that is no larger
_PINHOLE = 16  # square pens
_RIDGE = 0.035  # of ink, by which a line stands out from what is around it
_FAINTEST = 0.12  # ink, of a line
_GAP = 2.5  # pens, in a line that is drawn as one
_GRAIN = 0.3  # a mark is grain if its contrast times its length in pens is less
_LONG = 12  # pens, past which length makes a line no bolder
_CELL = 4  # pens: the side of the squares in which ink is counted
_ALLOWANCE = 0.02  # of ink, added to each of them so that a faint line on its own is drawn
_WORTH = 0.45  # of a stroke's ink, that the drawing must have there for it to be drawn
_EVEN = 0.6  # of the mean ink nearby, that a grey has throughout; lines have paper between them
_SHORTEST_SHADE = 4  # pens
_TOLERANCE = 0.12  # pens


class Strokes(NamedTuple):
    """
    Attributes:
        lines: The outlines of black areas, the filling of small ones, and then centre lines, the boldest first.
        solid: 1 inside the wide black areas.
        shade: The tone that the lines leave to be hatched elsewhere.
    """

    lines: list[np.ndarray]
    solid: np.ndarray
    shade: np.ndarray
    pen: float

    @classmethod
    def of(cls, ink: np.ndarray, pen: float) -> "Strokes":
        """`ink` runs from 0, paper, to 1."""
        blur = ndimage.gaussian_filter
        soft, around = _combed(blur(ink, pen / 5), pen), blur(ink, 1.3 * pen)
        black = _black(soft, pen)
        depth = _without_pinholes(blur(black, _DEPTH_BLUR * pen, mode="constant"), pen)
        outlined = depth > _inside(0.5)
        solid = ndimage.binary_erosion(outlined)
        marks = ((soft - around > _RIDGE) & (soft > _FAINTEST) | (black > 0.8)) & (depth < _inside(1.5))
        middles = joined(centre_lines(marks, solid, 1.5 * pen), _GAP * pen)
        middles = _worth_drawing(middles, ink, soft - around, pen)
        areas = remove_small_objects(outlined, max_size=round(_CROSSING * pen**2))
        middles = middles.where(~middles.values_in(areas))
        wide = remove_small_objects(solid, max_size=round(_SPOT * pen**2))
        spots = hatching((solid & ~wide).astype(np.float32), RISING, CLOSEST * pen, pen / 2)
        kinds = (outlines(depth, _inside(0.5)).smoothed(1), spots, middles.smoothed(6))
        lines = [line for x in kinds for line in x.simplified(_TOLERANCE * pen)[0].each()]

        bare = depth < 0.5
        grey = bare & (ndimage.grey_opening(soft, round(3 * pen) + 1) > _EVEN * around)
        missing = blur(ink * bare - _drawn(middles, ink.shape, pen), 1.5 * pen)
        return cls(lines, wide.astype(np.float32), missing * grey, pen)

    def hatched(self, spacing: float) -> list[np.ndarray]:
        """The hatching, with its rules `spacing` pens apart in black. A grey that is over half black is crossed."""
        step, shortest = spacing * self.pen, _SHORTEST_SHADE * self.pen
        layers = (
            hatching(self.solid, RISING, step, self.pen / 2),
            hatching(self.shade.clip(0, 0.5), RISING, step, shortest),
            hatching((2 * self.shade - 1).clip(0, 0.5), FALLING, step, shortest),
        )
        return [line for layer in layers for line in layer.each()]


def _inside(pens: float) -> float:
    return float(special.ndtr(pens / _DEPTH_BLUR))


def _combed(ink: np.ndarray, pen: float) -> np.ndarray:
    """Blurred by a pen each way along its strokes, as far as they run one way. That mends them and evens out grain."""
    down, across = (x[::2, ::2] for x in np.gradient(ink))
    products = across**2 - down**2, 2 * across * down, across**2 + down**2
    cosine, sine, energy = (ndimage.gaussian_filter(x, pen) for x in products)
    step = 1j * np.sqrt((cosine + 1j * sine) / (energy + 1e-9)) * pen
    padded = np.pad(ink, margin := math.ceil(pen), "edge")
    rows, columns = np.arange(ink.shape[0])[:, None], np.arange(ink.shape[1])
    places, total = (rows + margin) * padded.shape[1] + columns + margin, ink.copy()
    for part in (step / 2, step):
        offsets = (part.imag.round() * padded.shape[1] + part.real.round()).astype(int)[rows // 2, columns // 2]
        total += padded.take(places + offsets) + padded.take(places - offsets)
    return total / 5


def _black(ink: np.ndarray, pen: float) -> np.ndarray:
    """From 0 to 1: how far each pixel is one for the pen to cover."""
    darkest = max(np.percentile(ink, 99.8), _PALEST_BLACK)
    dark = ink > _BLACK[1] * darkest
    spots = dark & ~remove_small_objects(dark, max_size=round(_SPOT * pen**2))
    near_black = ndimage.maximum_filter(ink, 2 * round(pen / 2) + 1) > _BLACK[1]
    return np.maximum(((ink - _BLACK[0]) / (_BLACK[1] - _BLACK[0])).clip(0, 1) * near_black, spots)


def _without_pinholes(depth: np.ndarray, pen: float) -> np.ndarray:
    """Outlining each speck of paper in a wide black area would take more line than the whole face."""
    gaps = depth <= _inside(0.5)
    small = gaps & ~remove_small_objects(gaps, max_size=round(_PINHOLE * pen**2))
    deep = ndimage.uniform_filter(depth, round(_LONG * pen) + 1) > _BLACK[1]
    return np.maximum(depth, ndimage.binary_dilation(small & deep))


def _worth_drawing(lines: Lines, ink: np.ndarray, contrast: np.ndarray, pen: float) -> Lines:
    """The boldest first, while the drawing has ink left for them. A wide pen would turn fine, close lines black."""
    side = max(round(_CELL * pen), 1)
    window, (columns, rows) = side + side // 2, lines.points.astype(int).T
    left = ndimage.uniform_filter(np.pad(ink, (0, side), "edge"), window)[side // 2 :: side, side // 2 :: side]
    cells = np.ravel_multi_index((rows // side, columns // side), left.shape)
    left, counts, lengths = left.ravel() + _ALLOWANCE, np.diff(lines.bounds), lines.lengths()
    boldness = lines.sums(lines.values_in(contrast)) / counts * np.minimum(lengths / pen + 1, _LONG)
    costs = (lengths + pen / 2) * pen / counts / side**2  # of each point, as a share of its cell
    kept, each = [], lines.each()
    for line in np.argsort(-boldness, kind="stable")[: (boldness > _GRAIN).sum()].tolist():
        own = cells[lines.bounds[line] : lines.bounds[line + 1]]
        if left[own].mean() >= _WORTH * costs[line] * min(len(own), window) * (side / window) ** 2:
            np.subtract.at(left, own, costs[line])
            kept.append(each[line])
    return Lines.of(kept)


def _drawn(lines: Lines, shape: tuple[int, ...], pen: float) -> np.ndarray:
    """The ink that lines of neighbouring pixels leave, gathered on those pixels."""
    ink, amounts = np.zeros(shape, np.float32), pen * np.hypot(*lines.steps().T) + lines.ends() * np.pi * pen**2 / 8
    np.add.at(ink, tuple(lines.points.astype(int).T[::-1]), amounts)
    return ink
