"""Maps of a drawing: float32 arrays, [height, width] or with channels last. The pen always works on the CPU."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

Map = np.ndarray
Box = tuple[slice, slice]

_WIDEST_BLUR = 2.4  # a wider one is made at half the size


def lerp(start: Map, end: Map, share: Map | float) -> Map:
    return start + (end - start) * share


def resized(maps: Map, shape: Sequence[int], enlarging: int = cv2.INTER_LINEAR) -> Map:
    return cv2.resize(maps, (shape[1], shape[0]), interpolation=cv2.INTER_AREA if shape[0] < len(maps) else enlarging)


def doubled(maps: Map) -> Map:
    return cv2.resize(maps, None, fx=2, fy=2)


def halved(maps: Map) -> Map:
    return cv2.resize(maps, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def smooth(maps: Map, sigma: float) -> Map:
    """A Gaussian. A step down the pyramid and back has a variance of 2."""
    if sigma > _WIDEST_BLUR:
        return cv2.pyrUp(smooth(cv2.pyrDown(maps), math.sqrt(sigma**2 - 2) / 2), dstsize=maps.shape[1::-1])
    side = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(maps, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def smooth_within(maps: Map, mask: Map, sigma: float) -> Map:
    """The local mean of what the mask holds, which reaches a little beyond it."""
    return smooth(maps * mask, sigma) / (smooth(mask, sigma) + 1e-3)


def mean_within(maps: Map, mask: Map) -> float:
    return float(np.vdot(maps, mask) / (mask.sum() + 1e-3))


def ridges(ink: Map, scale: float) -> Map:
    """A difference of Gaussians."""
    near = smooth(ink, scale)
    return near - smooth(near, 1.5 * scale)


def slopes(maps: Map) -> tuple[Map, Map]:
    """Across and down."""
    across, down = (cv2.Sobel(maps, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    return across, down


def without_specks(ink: Map, weights: Map, least: float) -> Map:
    """Without the marks whose `weights` add up to less than `least`. So a faint stretch of a firm line stays."""
    inked = ink > 0.03
    labels = cv2.connectedComponents(inked.view(np.uint8))[1][inked].astype(int)
    inked[inked] = (np.bincount(labels, weights[inked]) > least)[labels]
    return ink * inked
