"""What the pen reads from a photo before it draws, whatever the style."""

import math
from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor

from ctlgan_hub.pen.flow import Flow, orientation, slopes, smooth
from ctlgan_hub.pictures.geometry import resize, scaled, size_of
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
_OUTLINE_FLOW = 0.05  # what an outline counts for in the flow, beside the photo's own edges


class Part(IntEnum):
    FACE = 0
    LIPS = 1
    NECK = 2
    HAIR = 3
    CLOTHES = 4
    BACKGROUND = 5


class Masks(NamedTuple):
    """Where things are, at any one size. `parts` has a channel for each `Part`, and the others lie in the face."""

    parts: Tensor
    eyes: Tensor
    mouth: Tensor
    nose: Tensor
    brows: Tensor
    beard: Tensor


class Study(NamedTuple):
    """`light`, `edges` and `locks` have the drawing's size, and the other maps half of it.

    Attributes:
        unit: Pixels to one of the pen's lengths. Marks shrink more slowly than the face does, to stay visible.
        light: Logarithmic, and about 0 on skin of any tone, in any light.
        half_light: The same, with less grain.
        depth: How dark the photo itself is, from 0 to 1.
        parts: A mask of each `Part`, with smooth edges.
        eyes: A mask, as are `nose`, `brows` and `beard`.
        features: One of the eyes and the inside of the mouth, and a little around them.
        outlines: About 1 between two parts, and less between hair and the face, which blend.
        edges: The flow that lines follow.
        locks: The calmer one that strands follow.
        half_locks: The same, for maps of half the size.
    """

    unit: float
    light: Tensor
    half_light: Tensor
    depth: Tensor
    parts: Tensor
    eyes: Tensor
    nose: Tensor
    brows: Tensor
    beard: Tensor
    features: Tensor
    outlines: Tensor
    edges: Flow
    locks: Flow
    half_locks: Flow

    def mask(self, *parts: Part) -> Tensor:
        return self.parts[:, parts].sum(1, keepdim=True)

    def whole(self, maps: Tensor) -> Tensor:
        """At the drawing's size."""
        return resize(maps, size_of(self.light))


def mean_in(maps: Tensor, mask: Tensor) -> Tensor:
    return (maps * mask).sum() / (mask.sum() + 1e-3)


def on_film(photo: Tensor) -> Tensor:
    """In grey, mostly from green, to which lips are darker than skin."""
    return 0.2 * photo[:, 0:1] + 0.7 * photo[:, 1:2] + 0.1 * photo[:, 2:3]


def study_of(grey: Tensor, masks: Masks, face_side: float) -> Study:
    """`grey` is the photo `on_film`, in [-1, 1] and at the drawing's size."""
    size, unit, grey = size_of(grey), math.sqrt(face_side / FACE_SIDE), (grey + 1) / 2
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    parts = resize(_MASK_SHARPNESS * smooth(masks.parts, 1.6 * unit), half).softmax(1)
    light = _light(grey, masks.parts[:, [Part.FACE]] - masks.beard, unit)
    halved = resize(light, half)
    half_light = smooth(halved, 0.7)

    beard = _beard(masks, (halved - half_light).abs(), unit)
    hang = torch.cat([_HANG * beard, _SLANT * parts[:, [Part.CLOTHES]]], 1)  # where the photo shows no direction
    outlines = _outlines(parts)
    seen = orientation(half_light) * (1 - parts[:, [Part.BACKGROUND]]) + _OUTLINE_FLOW * orientation(outlines)
    edges, locks = _calmed(seen, unit)
    return Study(
        unit=unit,
        light=light,
        half_light=half_light,
        depth=ramp(resize(grey, half), *_DEPTH),
        parts=parts,
        eyes=resize(masks.eyes, half),
        nose=resize(ramp(smooth(masks.nose, 3 * unit), 0.05, 0.4), half),
        brows=resize(ramp(smooth(masks.brows, unit), 0.15, 0.6), half),
        beard=beard,
        features=(2 * resize(smooth(masks.eyes + masks.mouth, 1.5 * unit), half)).clamp_(max=1),
        outlines=outlines,
        edges=Flow(edges, size),
        locks=Flow(locks + hang, size),
        half_locks=Flow(locks + hang, half),
    )


def _light(grey: Tensor, skin: Tensor, unit: float) -> Tensor:
    """Against the skin's own brightness, and with its contrast brought most of the way to the usual one."""
    small = resize(grey, scaled(size_of(grey), 0.5))
    skin = resize(skin, size_of(small))
    level = mean_in(small, skin).clamp(min=0.02)
    small, grey = (((x / level + _FOG) / (1 + _FOG)).log_() for x in (small, grey))
    contrast = mean_in((smooth(small, 1.0) - smooth(small, 10 * unit**2)).abs(), skin)
    return grey * (_USUAL_CONTRAST / contrast.clamp(min=_USUAL_CONTRAST / 3)) ** _EVENING


def _beard(masks: Masks, grain: Tensor, unit: float) -> Tensor:
    """The mask may be of a shadow. But a shadow is smooth, or small, or lies on one side of the mouth."""
    beard = ramp(resize(smooth(masks.beard, 2 * unit), size_of(grain)), 0.1, 0.5) * ramp(smooth(grain, 6), *_ROUGH)
    lips = resize(masks.parts[:, [Part.LIPS]], size_of(grain)).sum((0, 1, 2)).cumsum(0)
    left, total = beard[..., lips < lips[-1] / 2].sum(), beard.sum()
    share = beard.mean() / (masks.parts[:, Part.FACE].mean() + 1e-3)
    return beard * ramp(left.minimum(total - left) / (total + 1e-3), *_BOTH_SIDES) * ramp(share, *_LEAST_BEARD)


def _outlines(parts: Tensor) -> Tensor:
    across, down = slopes(parts)
    steepness = (across.square_() + down.square_()).sum(1, keepdim=True).sqrt_()
    face = smooth(parts[:, [Part.FACE]] - parts[:, [Part.NECK]], 2).relu_()
    blending = smooth(parts[:, [Part.HAIR]], 2)
    return 3 * smooth(steepness, 1.0) * (1 - _BLENDED * 4 * face * blending)


def _calmed(seen: Tensor, unit: float) -> tuple[Tensor, Tensor]:
    """Orientations for edges and, over a wider area, for locks."""
    seen = smooth(seen, 1.5)
    seen *= (torch.hypot(*seen.split(1, 1)) + 1e-5).rsqrt_()  # or one strong edge would turn all that is near it
    return smooth(seen, 2 * unit), smooth(seen, 5 * unit) + 0.7 * smooth(seen, 16 * unit)
