"""Keeping a clip's painting from shimmering: its paint moves with the picture, and is renewed only where it must be.

Between paintings, the last one is carried along the optical flow. A frame is painted once enough has changed that the
flow does not explain, and that painting replaces only the paint that is out of date.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ctlgan_hub.pictures.tensors import ramp

_JUDGED = 288  # the square root of the area at which movement and change are judged
# Each pair is where something starts and where it is whole. Colours run to 255, and lengths are at that size.
_STIRRING = (4.0, 8.0)  # a change from the last frame; under it is a sensor's noise, and nothing moves
_CHANGED = (8.0, 18.0)  # a change from what the paint was painted from
_WRONG = (12.0, 28.0)  # the paint's difference from a new painting, without the grain of either
_WEAR = 0.3  # the share of stirred paint that any new painting replaces, so that resampling never dulls it
_DAB = 6  # a length
_SETTLING = 0.7  # how much of a place's stirring is still remembered after each painting
# The changed share of the picture, added up over frames, that calls for a painting; and that does so without a wait.
_DUE, _OVERDUE = 0.003, 0.18
_WAIT = 0.09  # seconds between paintings
_HIDDEN = 0.25  # how much a change counts behind a style's own background, where someone may be coming into view


class Painting(NamedTuple):
    """RGB pixels and, from 0 to 1 at any size, where they show the picture and not a style's own background."""

    pixels: np.ndarray
    shown: np.ndarray


class Steadier:
    """Takes a clip's frames in order, each at `judged_size`, and gives paintings of `size`."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, scale = size, min(_JUDGED / (size[0] * size[1]) ** 0.5, 1)
        self.judged_size = width, height = max(round(size[0] * scale), 32), max(round(size[1] * scale), 32)
        self._flows = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flows.setFinestScale(0)
        self._random = np.random.default_rng(0)
        # As the last painting left them: its pixels, where they show the picture, and what they were painted from.
        self._pixels: np.ndarray = np.zeros((size[1], size[0], 3), np.uint8)
        self._shown, self._source = np.zeros((height, width), np.float32), np.zeros((height, width, 3), np.float32)
        # Since then: how far back each pixel's paint lies, where there was movement, and how much has changed.
        self._travel, self._stirred, self._owed = np.zeros((height, width, 2), np.float32), self._shown, 0.0
        self._last, self._painted_at = self._source, -np.inf

    def __call__(self, frame: np.ndarray, seconds: float, paint: Callable[[], Painting], anew: bool) -> np.ndarray:
        """`paint` is called only if the frame needs it. `anew` is for the first frame of a shot."""
        seen = _blurred(frame, 1.0)
        self._follow(seen)
        source = moved(self._source, self._travel)
        shown = np.maximum(moved(self._shown, self._travel), self._shown)  # where the sitter is, and where they were
        changed = ramp(_blurred(_distance(seen, source), 1.5), *_CHANGED)
        self._owed += float((changed * shown.clip(_HIDDEN)).mean())
        pixels = self._carried(self._travel * shown[..., None])
        if not anew and self._owed < (_OVERDUE if seconds < self._painted_at + _WAIT else _DUE):
            return pixels

        new = paint()
        share = np.ones_like(changed) if anew else self._renewed(pixels, new, changed)
        weights = cv2.resize(share, self.size)
        self._pixels = cv2.blendLinear(new.pixels, pixels, weights, 1 - weights)
        self._shown, self._source = _spread(self._judged(new.shown)), source + share[..., None] * (seen - source)
        self._travel, self._owed, self._painted_at = 0 * self._travel, 0.0, seconds
        self._stirred = self._stirred * (0 if anew else _SETTLING)
        return self._pixels

    def _follow(self, seen: np.ndarray) -> None:
        before, self._last = self._last, seen
        stirring = _spread(ramp(_distance(before, seen), *_STIRRING), 15)
        if stirring.any():
            now, then = (cv2.cvtColor(x, cv2.COLOR_RGB2GRAY).astype(np.uint8) for x in (seen, before))
            step = self._flows.calc(now, then, None) * stirring[..., None]  # type: ignore[call-overload]
            self._travel, self._stirred = step + moved(self._travel, step), np.maximum(self._stirred, stirring)

    def _carried(self, travel: np.ndarray) -> np.ndarray:
        offsets = cv2.resize(travel * np.divide(self.size, self.judged_size, dtype=np.float32), self.size)
        return moved(self._pixels, offsets, cv2.INTER_CUBIC)

    def _renewed(self, carried: np.ndarray, new: Painting, changed: np.ndarray) -> np.ndarray:
        """The new painting's share of each place. Where nothing has stirred, it has none, however it differs."""
        difference = _distance(*(_blurred(self._judged(x), 1.5) for x in (carried, new.pixels)))
        wrong = np.maximum(_spread(ramp(difference, *_WRONG)), 1 - self._judged(new.shown))
        share = np.maximum(_spread(changed), ramp(self._stirred, 0.1, 0.5) * wrong.clip(_WEAR))
        # A part share is laid in dabs, since an even mix of two paintings has the strokes of neither.
        dabs = self._random.random([side // _DAB for side in share.shape], np.float32)
        return ramp(share - 0.8 * cv2.resize(dabs, self.judged_size), 0, 0.2)

    def _judged(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, self.judged_size, interpolation=cv2.INTER_AREA)


def moved(values: np.ndarray, offsets: np.ndarray, kind: int = cv2.INTER_LINEAR) -> np.ndarray:
    """With each pixel read from further on by its (x, y) offset."""
    if not offsets.any():
        return values
    return cv2.remap(values, offsets, None, kind | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REFLECT)  # type: ignore[call-overload]


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.absdiff(first, second), cv2.COLOR_RGB2GRAY)


def _blurred(x: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(x.astype(np.float32), (0, 0), sigma)


def _spread(mask: np.ndarray, side: int = 7) -> np.ndarray:
    """A little wider, with a soft edge, since a stroke reaches beyond what it shows."""
    return cv2.blur(cv2.dilate(mask, np.ones((side, side), np.uint8)), (side - 2, side - 2))
