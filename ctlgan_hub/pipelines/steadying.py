"""Keeping a clip's painting from shimmering: its paint moves with the picture, and is renewed only where it must be."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

SIDE = 288  # the square root of the area at which movement and change are judged
# Each pair is where something starts and where it is whole. Colours run to 255, and lengths are at that size.
_STIRRING = (3.0, 6.0)  # a change from the last frame; under it is a sensor's noise, and nothing moves
_CHANGED = (7.0, 16.0)  # from what the paint was painted from
_WRONG = (8.0, 20.0)  # the paint's own difference from a new painting, once both are blurred
_TRAVELLED = (0.3, 3.0)
_WEAR = 0.4  # the share of paint that has travelled which a new painting replaces, so that resampling never dulls it
_DUE = 0.02  # the changed share of the picture, added up over frames, that calls for a new painting
_OVERDUE = 0.2  # and that cannot wait
_UNSHOWN = 0.25  # how much a change counts behind a style's own background, where someone may be coming into view
_ALL_NEW = 0.5  # a changed share
_LEAST_WAIT = 0.09  # seconds between paintings


class Painting(NamedTuple):
    """RGB pixels, and from 0 to 1 where they show the picture and not a style's own background, at any size."""

    pixels: np.ndarray
    shown: np.ndarray


class Steadier:
    """Takes a clip's frames in order, each at `judged_size`."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, scale = size, min(SIDE / (size[0] * size[1]) ** 0.5, 1)
        self.judged_size = width, height = tuple(max(round(side * scale), 32) for side in size)
        self._grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
        self._flows = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flows.setFinestScale(1)
        self._painted_at = -np.inf
        # As the last painting left them: its pixels, what they show, and what that was painted from.
        self._pixels = np.zeros((*size[::-1], 3), np.uint8)
        self._shown, self._source = np.zeros((height, width), np.float32), np.zeros((height, width, 3), np.float32)
        self._last, self._travel, self._owed = self._source, np.zeros_like(self._grid), 0.0

    def __call__(self, frame: np.ndarray, seconds: float, paint: Callable[[], Painting], anew: bool) -> np.ndarray:
        """`paint` is called only if the frame needs it. `anew` is for the first frame of a shot."""
        seen = _blurred(frame.astype(np.float32), 1.0)
        step = self._step(self._last, seen)
        self._last, self._travel = seen, step + self._moved(self._travel, step)
        shown, source = (self._moved(x, self._travel) for x in (self._shown, self._source))
        shown = np.maximum(shown, self._shown)  # where the sitter is, and where they were
        changed = _ramp(_blurred(_distance(seen, source), 1.5), *_CHANGED)
        anew, self._owed = anew or changed.mean() > _ALL_NEW, self._owed + float((changed * shown.clip(_UNSHOWN)).mean())
        pixels = self._carried(self._pixels, self._travel * shown[..., None])
        if not anew and self._owed < (_OVERDUE if seconds < self._painted_at + _LEAST_WAIT else _DUE):
            return pixels

        new = paint()
        old, fresh = (_blurred(self._judged(x).astype(np.float32), 1.5) for x in (pixels, new.pixels))
        renewed = _spread(np.maximum(changed, _ramp(_distance(old, fresh), *_WRONG)))
        worn = _WEAR * _ramp(np.linalg.norm(self._travel, axis=2), *_TRAVELLED)
        share = np.ones_like(worn) if anew else np.maximum(np.maximum(renewed, worn), 1 - self._judged(new.shown))
        weights = cv2.resize(share, self.size)
        self._pixels = cv2.blendLinear(new.pixels, pixels, weights, 1 - weights)
        self._shown, self._source = _spread(self._judged(new.shown)), source + share[..., None] * (seen - source)
        self._travel, self._owed, self._painted_at = np.zeros_like(step), 0.0, seconds
        return self._pixels

    def _step(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """From each pixel of a frame to where it was in the one before."""
        stirring = _spread(_ramp(_distance(before, after), *_STIRRING), 15)
        if not stirring.any():
            return np.zeros_like(self._grid)
        greys = (cv2.cvtColor(x, cv2.COLOR_RGB2GRAY).astype(np.uint8) for x in (after, before))
        return self._flows.calc(*greys, None) * stirring[..., None]  # type: ignore[call-overload]

    def _moved(self, values: np.ndarray, travel: np.ndarray) -> np.ndarray:
        return cv2.remap(values, self._grid + travel, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]

    def _carried(self, pixels: np.ndarray, travel: np.ndarray) -> np.ndarray:
        offsets = cv2.resize(travel * np.divide(self.size, self.judged_size, dtype=np.float32), self.size)
        kind = cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP
        return cv2.remap(pixels, offsets, None, kind, borderMode=cv2.BORDER_REPLICATE) if travel.any() else pixels  # type: ignore[call-overload]

    def _judged(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, self.judged_size, interpolation=cv2.INTER_AREA)


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_RGB2GRAY)


def _ramp(x: np.ndarray, start: float, whole: float) -> np.ndarray:
    return ((x - start) / (whole - start)).clip(0, 1)


def _blurred(x: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(x, (0, 0), sigma)


def _spread(mask: np.ndarray, side: int = 7) -> np.ndarray:
    """A little wider, with a soft edge, since a stroke reaches beyond what it shows."""
    return cv2.blur(cv2.dilate(mask, np.ones((side, side), np.uint8)), (side - 2, side - 2))
