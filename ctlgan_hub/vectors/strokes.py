"""The strokes with which one pen gives a drawing's lines and tones. Lengths are in pixels, or in widths of the pen."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.morphology import remove_small_objects

from ctlgan_hub.vectors.centre_lines import centre_lines
from ctlgan_hub.vectors.hatching import hatching
from ctlgan_hub.vectors.joining import joined
from ctlgan_hub.vectors.lines import Lines, outlines

_SOLID = 0.65  # ink, from which a wide mark is an area to fill
_SPOT = 14  # pens: anything smaller, such as a pupil, is solid if it is nearly the darkest that there is
_PALEST_BLACK = 0.5
_WIDE = 1.7  # pens, from which a mark is wide
_CROSSING = 3  # square pens: lines go on through an area that is no larger
_RIDGE = 0.035  # of ink, by which a line stands out from what is around it
_FAINTEST = 0.15  # ink, of a line
_COMB = 1.0  # pens, each way
_GAP = 2.5  # pens, in a line that is drawn as one
_GRAIN = 0.3  # a mark is grain if its contrast times its length in pens is less
_CELL = 4  # pens: the side of the squares in which ink is counted
_WORTH = 0.45  # of a stroke's ink, that the drawing must have there for it to be drawn
_SHADE = 1.5  # pens: the blur that turns marks into a tone
_SHORTEST_SHADE = 4  # pens
_TOLERANCE = 0.12  # pens


class Strokes(NamedTuple):
    """
    Attributes:
        lines: The outlines of dark areas, and then centre lines, the boldest first.
        solid: 1 where the pen fills those outlines.
        shade: The tone that the lines leave to be hatched elsewhere.
    """

    lines: list[np.ndarray]
    solid: np.ndarray
    shade: np.ndarray
    pen: float

    @classmethod
    def of(cls, ink: np.ndarray, pen: float) -> "Strokes":
        """`ink` runs from 0, paper, to 1."""
        soft = _combed(ndimage.gaussian_filter(ink, pen / 5), pen)
        spots = soft - ndimage.grey_opening(soft, round(_SPOT * pen) + 1)
        dark = (soft > _SOLID) | (spots > _SOLID * max(np.percentile(soft, 99.8), _PALEST_BLACK))
        depth = _depth_in_areas(dark, pen)
        areas = depth > 0
        borders = outlines(depth, pen / 2)
        around = ndimage.gaussian_filter(ink, 1.3 * pen)
        inside = remove_small_objects(depth >= pen / 2, max_size=round(_CROSSING * pen**2))
        marks = ((soft - around > _RIDGE) & (soft > _FAINTEST) | dark) & ~inside
        middles = joined(centre_lines(marks, 1.5 * pen), _GAP * pen)
        middles = _worth_drawing(middles, ink * ~areas, soft - around, pen)
        lines = [line for x in (borders, middles) for line in x.smoothed(4).simplified(_TOLERANCE * pen)[0].each()]
        missing = ndimage.gaussian_filter((ink - _drawn(middles, ink.shape, pen)) * ~areas, _SHADE * pen)
        wash = 2 * ndimage.grey_opening(soft, round(2 * pen) + 1)  # none between lines on bare paper
        return cls(lines, (depth > 0.8 * pen).astype(np.float32), np.minimum(missing, wash) * ~areas, pen)

    def hatched(self, spacing: float) -> list[np.ndarray]:
        """The hatching, with its rules `spacing` pens apart in black."""
        step = spacing * self.pen
        solid = hatching(self.solid, step, self.pen / 2)
        return [*solid.each(), *hatching(self.shade, step, _SHORTEST_SHADE * self.pen).each()]


def _combed(ink: np.ndarray, pen: float) -> np.ndarray:
    """Blurred along its strokes, as far as they run one way, which mends them and evens out grain."""
    down, across = np.gradient(ink)
    small = (x[::2, ::2] for x in (across**2 - down**2, 2 * across * down, across**2 + down**2))
    cosine, sine, energy = (ndimage.gaussian_filter(x, pen) for x in small)
    step = 1j * np.sqrt((cosine + 1j * sine) / (energy + 1e-9)) * _COMB * pen
    step = step.repeat(2, 0).repeat(2, 1)[: ink.shape[0], : ink.shape[1]]
    places, step = np.indices(ink.shape, np.float32), np.stack([step.imag, step.real])
    shifted = (ndimage.map_coordinates(ink, places + x * step, order=1, mode="nearest") for x in (-1, -0.5, 0.5, 1))
    return sum(shifted, ink) / 5


def _depth_in_areas(dark: np.ndarray, pen: float) -> np.ndarray:
    """Pixels from the edge, inside the dark parts that are too wide for one stroke, and 0 elsewhere."""
    depth = (ndimage.distance_transform_edt(np.pad(dark, 1))[1:-1, 1:-1] - 0.5).clip(0)
    cores = depth >= _WIDE * pen / 2 - 0.5
    if not cores.any():
        return np.zeros_like(depth)
    return depth * (ndimage.distance_transform_edt(~cores) <= _WIDE * pen / 2 + 0.5)


def _worth_drawing(lines: Lines, ink: np.ndarray, contrast: np.ndarray, pen: float) -> Lines:
    """The boldest first, while the drawing has ink left for them. A wide pen would turn fine, close lines black."""
    side = max(round(_CELL * pen), 1)
    window = side + side // 2
    columns, rows = lines.points.astype(int).T
    left = (ndimage.uniform_filter(ink, window)[side // 2 :: side, side // 2 :: side]).astype(float)
    cells = np.ravel_multi_index((rows // side, columns // side), left.shape, "clip")
    left, counts = left.ravel(), np.diff(lines.bounds)
    lengths = lines.lengths() / pen + 1
    boldness = lines.sums(contrast[rows, columns]) / counts * np.minimum(lengths, 12)
    costs = (lines.lengths() + pen / 2) * pen / counts / side**2  # of each point, as a share of its cell
    kept, each = [], lines.each()
    for line in np.argsort(-boldness, kind="stable")[: (boldness > _GRAIN).sum()].tolist():
        own = cells[lines.bounds[line] : lines.bounds[line + 1]]
        if left[own].mean() >= _WORTH * costs[line] * min(len(own), window) * (side / window) ** 2:
            np.subtract.at(left, own, costs[line])
            kept.append(each[line])
    return Lines.of(kept)


def _drawn(lines: Lines, shape: tuple[int, ...], pen: float) -> np.ndarray:
    """The ink that lines of neighbouring pixels leave."""
    missed = np.ones(shape, bool)
    missed[tuple(lines.points.astype(int).T[::-1])] = False
    return (pen / 2 + 0.5 - ndimage.distance_transform_edt(missed)).clip(0, 1) * (not missed.all())
