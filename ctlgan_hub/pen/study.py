"""What the pen reads from a photo before it draws, whatever the style."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ctlgan_hub.pen.flow import orientation
from ctlgan_hub.pen.maps import Box, Map, halved, mean_within, resized, slopes, smooth
from ctlgan_hub.pictures.tensors import ramp

FACE_SIDE = 1024  # of the aligned frame, at which the pen's lengths are given in pixels
_FOG = 0.3  # of the skin's brightness; it keeps the noise of the shadows out of the logarithm
_USUAL_CONTRAST, _EVENING = 0.075, 0.7
_DEPTH = (0.8, 0.08)  # the greys that are taken for white and for black
_ROUGH = (0.004, 0.01)
_BOTH_SIDES = (0.15, 0.3)  # the share of a beard that is on its lesser side
_LEAST_BEARD = (0.04, 0.08)  # of the face
_MASK_SHARPNESS = 8
_BLENDED = 0.55  # the share of an outline that is lost where parts blend
_HANG, _SLANT = 0.012, 0.03  # how firmly a beard hangs down, and strokes on clothes slant
_MARGIN = 12  # pixels at half size, around a part that is drawn by itself
_OUTLINE_FLOW = 0.05  # what an outline counts for in the flow, beside the photo's own edges


class Masks(NamedTuple):
    """Where things are, at any one size. The first six add up to 1, and the others lie in the face."""

    face: Map
    lips: Map
    neck: Map
    hair: Map
    clothes: Map
    background: Map
    eyes: Map
    mouth: Map
    nose: Map
    brows: Map
    beard: Map


class Study(NamedTuple):
    """`light` has the drawing's size, which is even, and the other maps half of it.

    Attributes:
        unit: Pixels to one of the pen's lengths. Marks shrink more slowly than the face does, to stay visible.
        light: Logarithmic, and about 0 on skin of any tone, in any light.
        half_light: The same, with less grain.
        depth: How dark the photo itself is, from 0 to 1.
        features: A mask of the eyes and the inside of the mouth, and a little around them.
        outlines: About 1 between two parts, and less between hair and the face, which blend.
        edges: The orientation that lines follow.
        locks: The calmer one that strands follow.
        masks: With smooth edges.
    """

    unit: float
    light: Map
    half_light: Map
    depth: Map
    features: Map
    outlines: Map
    edges: Map
    locks: Map
    masks: Masks

    @property
    def bare_skin(self) -> Map:
        return (self.masks.face + self.masks.lips + self.masks.neck) * (1 - 0.9 * self.masks.beard)

    def around(self, mask: Map) -> tuple["Study", Box]:
        """That of the box around a boolean mask, and the box at the drawing's size. An empty mask has a corner."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        rows, columns = (
            slice(2 * max(x - _MARGIN, 0), 2 * (x + n + _MARGIN)) for x, n in ((top, height), (left, width))
        )
        half = half_of((rows, columns))
        half_light, depth, features, outlines, edges, locks = (x[half] for x in self[2:-1])
        light, masks = self.light[rows, columns], Masks(*(x[half] for x in self.masks))
        return Study(self.unit, light, half_light, depth, features, outlines, edges, locks, masks), (rows, columns)


def half_of(box: Box) -> Box:
    rows, columns = (slice(x.start // 2, x.stop // 2) for x in box)
    return rows, columns


def photo_in_grey(pixels: np.ndarray, size: tuple[int, int]) -> Map:
    """From RGB bytes, mostly from green, to which lips are darker than skin. Odd sides gain a pixel."""
    grey = cv2.transform(pixels, np.array([[0.2, 0.7, 0.1]])).astype(np.float32) / 255
    return resized(grey, [side + side % 2 for side in size[::-1]], cv2.INTER_CUBIC).clip(0, 1)


def study_of(grey: Map, masks: Masks, face_side: float) -> Study:
    """`grey` is the `photo_in_grey`, from 0 to 1."""
    unit, small = math.sqrt(face_side / FACE_SIDE), halved(grey)
    half = small.shape
    parts = [np.exp(resized(_MASK_SHARPNESS * smooth(x, 1.6 * unit), half)) for x in masks[:6]]
    total = sum(parts)
    face, lips, neck, hair, clothes, background = parts = [x / total for x in parts]
    light = _light(grey, resized(masks.face - masks.beard, half), unit)
    half_light = smooth(small_light := halved(light), 0.7)

    beard = _beard(masks, abs(small_light - half_light), unit)
    hang = cv2.merge([_HANG * beard, _SLANT * clothes])  # where the photo shows no direction
    outlines = _outlines(parts, smooth(face - neck, 2).clip(0, 1) * smooth(hair, 2))
    seen = orientation(half_light) * cv2.merge([1 - background] * 2) + _OUTLINE_FLOW * orientation(outlines)
    edges, locks = _calmed(seen, unit)
    features = (2 * resized(smooth(masks.eyes + masks.mouth, 1.5 * unit), half)).clip(0, 1)
    nose = resized(ramp(smooth(masks.nose, 3 * unit), 0.05, 0.4), half)
    brows = resized(ramp(smooth(masks.brows, unit), 0.15, 0.6), half)
    eyes, mouth = resized(masks.eyes, half), resized(masks.mouth, half)
    masks = Masks(face, lips, neck, hair, clothes, background, eyes, mouth, nose, brows, beard)
    return Study(unit, light, half_light, ramp(small, *_DEPTH), features, outlines, edges, locks + hang, masks)


def _light(grey: Map, skin: Map, unit: float) -> Map:
    """Against the skin's own brightness, and with its contrast brought most of the way to the usual one."""
    level = max(mean_within(halved(grey), skin), 0.02)
    light = np.log((grey / level + _FOG) / (1 + _FOG))
    small = halved(light)
    contrast = mean_within(abs(smooth(small, 1.0) - smooth(small, 10 * unit**2)), skin)
    return light * (_USUAL_CONTRAST / max(contrast, _USUAL_CONTRAST / 3)) ** _EVENING


def _beard(masks: Masks, grain: Map, unit: float) -> Map:
    """The mask may be of a shadow. But a shadow is smooth, or small, or lies on one side of the mouth."""
    beard = ramp(resized(smooth(masks.beard, 2 * unit), grain.shape), 0.1, 0.5) * ramp(smooth(grain, 6), *_ROUGH)
    lips = resized(masks.lips, grain.shape).sum(0).cumsum()
    left, total = beard.sum(0)[lips < lips[-1] / 2].sum(), beard.sum()
    share = beard.mean() / (masks.face.mean() + 1e-3)
    return beard * ramp(min(left, total - left) / (total + 1e-3), *_BOTH_SIDES) * ramp(share, *_LEAST_BEARD)


def _outlines(parts: list[Map], hairline: Map) -> Map:
    steepness = np.sqrt(sum((x * x for part in parts for x in slopes(part)), np.zeros_like(hairline)))
    return 3 * smooth(steepness, 1.0) * (1 - _BLENDED * 4 * hairline)


def _calmed(seen: Map, unit: float) -> tuple[Map, Map]:
    """Orientations for edges and, over a wider area, for locks."""
    seen = smooth(seen, 1.5)
    strength = np.sqrt(cv2.magnitude(*cv2.split(seen)) + 1e-5)
    seen /= cv2.merge([strength] * 2)  # or one strong edge would turn all that is near it
    return smooth(seen, 2 * unit), smooth(seen, 5 * unit) + 0.7 * smooth(seen, 16 * unit)
