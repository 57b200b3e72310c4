"""What the pen reads from a photo before it draws, whatever the style."""

import math
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor

from ctlgan_hub.pen.flow import Flow, orientation, slopes, smooth
from ctlgan_hub.pictures.geometry import resize, size_of

FACE_SIDE = 1024  # of the aligned frame, at which the pen's lengths are given in pixels
_FILM = (0.2, 0.7, 0.1)  # mostly green, to which lips are darker than skin
_FOG = 0.3  # of the skin's brightness; it keeps the noise of the shadows out of the logarithm
_USUAL_CONTRAST, _EVENING = 0.075, 0.7
_MASK_SHARPNESS = 8
_OUTLINE_FLOW = 0.03  # what an outline counts for in the flow, beside the photo's own edges


class Part(IntEnum):
    FACE = 0
    LIPS = 1
    NECK = 2
    HAIR = 3
    CLOTHES = 4
    BACKGROUND = 5


class Study(NamedTuple):
    """`light` and the flows have the drawing's size, and the other maps half of it.

    Attributes:
        unit: Pixels to one of the pen's lengths. Marks shrink more slowly than the face does, to stay visible.
        light: Logarithmic, and about 0 on skin of any tone, in any light.
        half_light: The same, with less grain.
        parts: A mask of each `Part`, with smooth edges.
        eyes: A mask of them.
        features: One of the eyes and the inside of the mouth, and a little around them.
        outlines: About 1 between two parts.
        edges: The flow that lines follow.
        locks: The calmer one that hair follows.
    """

    unit: float
    light: Tensor
    half_light: Tensor
    parts: Tensor
    eyes: Tensor
    features: Tensor
    outlines: Tensor
    edges: Flow
    locks: Flow

    def mask(self, *parts: Part) -> Tensor:
        return self.parts[:, parts].sum(1, keepdim=True)

    def whole(self, maps: Tensor) -> Tensor:
        """At the drawing's size."""
        return resize(maps, size_of(self.light))


def mean_in(maps: Tensor, mask: Tensor) -> Tensor:
    return (maps * mask).sum() / (mask.sum() + 1e-3)


def study_of(photo: Tensor, parts: Tensor, eyes: Tensor, mouth: Tensor, face_side: float) -> Study:
    """`photo` is in [-1, 1], at the drawing's size. The masks are smaller."""
    size, unit = size_of(photo), math.sqrt(face_side / FACE_SIDE)
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    parts = (_MASK_SHARPNESS * resize(smooth(parts, 1.6 * unit), half)).softmax(1)
    light = _light(photo, parts[:, [Part.FACE]], unit)
    half_light = smooth(resize(light, half), 0.7)

    across, down = slopes(parts)
    outlines = 3 * smooth((across.square() + down.square()).sum(1, keepdim=True).sqrt(), 1.0)
    seen = orientation(half_light) * (1 - parts[:, [Part.BACKGROUND]]) + _OUTLINE_FLOW * orientation(parts)
    seen = smooth(seen, 1.5)
    seen = seen * (torch.hypot(*seen.split(1, 1)) + 1e-5).rsqrt()  # or one strong edge would turn all that is near it
    edges, locks = smooth(seen, 2 * unit), smooth(seen, 5 * unit) + 0.7 * smooth(seen, 16 * unit)
    features = (2 * resize(smooth(eyes + mouth, 1.5 * unit), half)).clamp(max=1)
    eyes = resize(eyes, half)
    return Study(unit, light, half_light, parts, eyes, features, outlines, Flow(edges, size), Flow(locks, size))


def _light(photo: Tensor, face: Tensor, unit: float) -> Tensor:
    """Against the face's own brightness, and with its contrast brought most of the way to the usual one."""
    red, green, blue = (weight * channel for weight, channel in zip(_FILM, photo.split(1, 1), strict=True))
    grey = ((red + green + blue + 1) / 2).clamp_(0, 1)
    small = resize(grey, size_of(face))
    skin = mean_in(small, face).clamp(min=0.02)
    small, grey = (((x / skin + _FOG) / (1 + _FOG)).log() for x in (small, grey))
    contrast = mean_in((smooth(small, 1.0) - smooth(small, 10 * unit**2)).abs(), face)
    return grey * (_USUAL_CONTRAST / contrast.clamp(min=_USUAL_CONTRAST / 3)) ** _EVENING
