"""From a photo and its faces to views: the pictures that get painted, and the sizes of their passes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.faces.frame import USUAL, Box, Sitter, cut_box, portrait_box
from ctlgan_hub.faces.sitters import FoundFace
from ctlgan_hub.models.ctlgan.decoder import Traits
from ctlgan_hub.pictures.geometry import SAME, Size, scaled
from ctlgan_hub.pictures.read import Picture
from ctlgan_hub.pipelines.framing import LARGEST_OWN_SIZE, USUAL_SIZE, Frame, Framing

# The passes' sizes depend on the frame and never on `size`, so that a print has the strokes of its preview.
_FACE_PASSES = (256, 512, 1152)  # the side of the aligned frame
_PORTRAIT_PASSES = (230, 320, 800)  # the same, where the frame is the usual one
_PHOTO_PASSES = (512, 896, 1792)  # the square root of the area
_ENLARGEMENTS = (1.0, 2.5)  # of a pass, past which the next one is painted too
_LONGEST_PASS = 3072
_SMALLEST_HEAD = 16  # pixels of the result
_HEAD = Box(-0.55, -0.55, 0.55, 0.55)  # that a whole photo's faces are painted in


class View(NamedTuple):
    """
    Attributes:
        frame: `portrait` for the heads of a whole photo too.
        pixels: uint8 [1, height, width, 3], as large as the result or the photo allows, and no smaller than a pass.
        size: Of the result.
        passes: The sizes that it is painted at, coarsest first.
        face: The aligned crop of the sitter, or of a whole photo's largest face, at a multiple of the encoder's size.
        to_face: 2x3, from the view to that face's aligned frame, where both run from -1 to 1.
        corner: Of a head, in its whole photo's result.
    """

    frame: Frame
    pixels: Tensor
    size: Size
    passes: tuple[Size, ...]
    face: Tensor | None = None
    to_face: np.ndarray = SAME
    corner: tuple[int, int] = (0, 0)

    def face_side(self, size: Size) -> float:
        """Of the aligned frame, in the view at `size`."""
        return size[0] / math.hypot(*self.to_face[:, 0])

    def photo(self) -> Image.Image:
        """What it shows of the photo, at the result's size."""
        return Image.fromarray(self.pixels[0].numpy()).resize(self.size)


def face_view(picture: Picture, face: FoundFace, framing: Framing, traits: Traits) -> View:
    side = framing.size or (USUAL_SIZE if traits.paints_scenes else traits.size)
    held = max(min(side, max(picture.size)), _face_passes(side, traits)[-1][0])
    return aligned_view(_as_tensor(face.crop(picture, input_side(held, traits))), side, traits)


def input_side(side: int, traits: Traits) -> int:
    """The least multiple of what the encoder reads that holds `side` pixels."""
    return math.ceil(side / traits.input_size) * traits.input_size


def aligned_view(pixels: Tensor, side: int, traits: Traits) -> View:
    return View("face", pixels, (side, side), _face_passes(side, traits), pixels)


def _face_passes(side: int, traits: Traits) -> tuple[Size, ...]:
    return _passes((1, 1), _FACE_PASSES if traits.lite else [traits.size], (side, side))


def portrait_view(picture: Picture, face: FoundFace, framing: Framing, traits: Traits) -> View:
    assert face.landmarks is not None
    sitter = Sitter.of(face.landmarks)
    box = portrait_box(picture, sitter, framing.ratio)
    size = scaled((framing.ratio, 1), (framing.size or USUAL_SIZE) / max(framing.ratio, 1))
    return _box_view("portrait", picture, face, sitter, box, size, _portrait_passes(box, size), traits)


def window_view(picture: Picture, face: FoundFace, box: Box, size: Size, traits: Traits) -> View:
    """A clip's portrait. Its passes are the usual frame's whatever the `box`, so that strokes keep their places."""
    scale = max(USUAL.size[0] / size[0], USUAL.size[1] / size[1])
    passes = _portrait_passes(Box(0, 0, scale * size[0], scale * size[1]), size)
    return _box_view("portrait", picture, face, Sitter(0, 1), box, size, passes, traits)


def _portrait_passes(box: Box, size: Size) -> tuple[Size, ...]:
    usual = min(box.size[0] / USUAL.size[0], box.size[1] / USUAL.size[1])
    # A close frame's first pass stays nearer to the size of face that styles are learned on.
    first, *finer = _PORTRAIT_PASSES
    return _passes(box.size, [first / max(usual, usual**0.5), *(side / usual for side in finer)], size)


def photo_views(picture: Picture, faces: Sequence[FoundFace], framing: Framing, traits: Traits) -> list[View]:
    """The whole picture, and then each head, which is painted as a portrait and blended in."""
    scale = (framing.size or min(max(picture.size), LARGEST_OWN_SIZE)) / max(picture.size)
    size, whole = scaled(picture.size, scale), Sitter(0, 1)
    root = max(math.sqrt(math.prod(picture.size)), max(picture.size) * _PHOTO_PASSES[-1] / _LONGEST_PASS)
    passes = _passes(picture.size, [side / root for side in _PHOTO_PASSES], size)
    views = [_box_view("photo", picture, next(iter(faces), None), whole, whole.bounds(picture), size, passes, traits)]
    for face in faces:
        centre, side = face.square(picture)
        edges = np.array(Sitter(centre, side).in_picture(_HEAD)) * scale
        left, top, right, bottom = edges.clip(0, size * 2).round().astype(int).tolist()
        if min(own := (right - left, bottom - top)) >= _SMALLEST_HEAD:
            box = Box(left / scale, top / scale, right / scale, bottom / scale)
            passes = _passes(box.size, [length / side for length in _PORTRAIT_PASSES], own)
            head = _box_view("portrait", picture, face, whole, box, own, passes, traits)
            views.append(head._replace(corner=(left, top)))
    return views


def _box_view(
    frame: Frame,
    picture: Picture,
    face: FoundFace | None,
    axes: Sitter,
    box: Box,
    size: Size,
    passes: tuple[Size, ...],
    traits: Traits,
) -> View:
    held = max(min(size, scaled(box.size, abs(axes.unit)), key=math.prod), passes[-1], key=math.prod)
    view = View(frame, _as_tensor(cut_box(picture, axes, box, held)), size, passes)
    if face is None:
        return view
    aligned = face.aligned(picture, traits.input_size)
    to_face = 2 / traits.input_size * (np.linalg.inv(aligned.transform) @ axes.transform(box))[:2] - [0, 0, 1]
    return view._replace(face=_as_tensor(aligned.crop), to_face=to_face)


def _passes(shape: tuple[float, float], scales: Sequence[float], size: Size) -> tuple[Size, ...]:
    """`shape` at the first of `scales`, and at as many more as `size` would show."""
    passes = [scaled(shape, scales[0])]
    for scale, most in zip(scales[1:], _ENLARGEMENTS, strict=False):
        if max(size) > most * max(passes[-1]):
            passes.append(scaled(shape, scale))
    return tuple(passes)


def _as_tensor(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(picture))[None]
