"""The few numbers that say what marks a drawing is made of, and how they are measured."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 256  # of the aligned frame that drawings are measured in
_FACE = np.s_[80:220, 72:184]  # from the brows to the chin
_GREYS = (0.25, 0.75)
_THINNEST = 0.8  # the share of crests that are taken for lines; the others run through areas of ink


class Marks(NamedTuple):
    """
    Attributes:
        width: Of lines, in pixels of the measured frame. The others are from 0 to 1.
        darkness: Of the darkest ink.
        solid: The share of the ink that lies in black areas.
        greys: The share of the frame that is neither paper nor black.
        soft: The share of the ink that lies in even greys.
        shading: The tone of the face between its lines.
        grain: How much of the face's texture is coarse and has no direction: some in an engraving, more in stipple.
    """

    width: float
    darkness: float
    solid: float
    greys: float
    soft: float
    shading: float
    grain: float


def _ink(drawing: Image.Image, side: int = SIDE) -> np.ndarray:
    grey = drawing.convert("L")
    grey = grey.resize((side, side), Image.Resampling.BICUBIC if side > grey.width else Image.Resampling.LANCZOS)
    return 1 - np.asarray(grey, np.float32) / 255


def is_grey(ink: np.ndarray) -> np.ndarray:
    return (ink > _GREYS[0]) & (ink < _GREYS[1])


def mid_greys(drawing: Image.Image) -> float:
    """The share of an aligned drawing that is neither paper nor black."""
    return float(is_grey(_ink(drawing)).mean())


def line_width(drawing: Image.Image) -> float:
    """Twice the mean distance to the paper from the crests of an aligned drawing's lines, at half its darkest ink."""
    ink = _ink(drawing, side := max(2 * SIDE, drawing.width))
    depths = ndimage.distance_transform_edt(ink > np.quantile(ink, 0.99) / 2)
    crests = np.sort(depths[(depths > 0) & (depths == ndimage.maximum_filter(depths, 3))])
    return float(crests[: int(_THINNEST * len(crests)) + 1].mean()) * 2 * SIDE / side if len(crests) else 0.0


def measure(drawing: Image.Image) -> Marks:
    """Those of an aligned drawing on white paper."""
    ink, blur = _ink(drawing), ndimage.gaussian_filter
    lightest, darkest = ndimage.minimum_filter(ink, 3), ndimage.maximum_filter(ink, 3)
    inked, face = (ink > _GREYS[0]).sum() + 1, ink[_FACE]
    down, across = np.gradient(blur(face, 0.9) - blur(face, 2.5))
    coarse = blur(across**2 + down**2, 3)
    directed = np.hypot(blur(across**2 - down**2, 3), blur(2 * across * down, 3))
    finest = blur((face - blur(face, 0.7)) ** 2, 3)
    return Marks(
        width=line_width(drawing),
        darkness=float(np.quantile(ink, 0.99)),
        solid=float((lightest > _GREYS[1]).sum() / inked),
        greys=mid_greys(drawing),
        soft=float((is_grey(ink) & (darkest - lightest < 0.15)).sum() / inked),
        shading=float(np.median(blur(face, 1))),
        grain=float(np.median((coarse - directed) / (coarse + 0.3 * finest + 2e-5))),
    )
