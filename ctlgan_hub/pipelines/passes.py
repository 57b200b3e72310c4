"""Encoding a view at the size of each pass, and painting it from coarse to fine."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.exposure import face_highlights, highlights, lifted_if_dim, toned_if_grey
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.geometry import Size, places, resize, scaled, size_of
from ctlgan_hub.pictures.tensors import blur, from_bytes, ramp
from ctlgan_hub.pipelines.groups import Group, group_masks
from ctlgan_hub.pipelines.medium import has_grain, inkiness
from ctlgan_hub.pipelines.views import View

_MULTIPLE = 32  # of the sides that the encoder reads
_MARGIN = 8  # pixels that are painted around a view and cut off, since a style marks the edge of what it paints
_INNER_FRAME = 0.8  # of the aligned frame; a style's map of the rest is mostly of that edge
_KEPT = (2.5, 1.5)  # a finer pass leaves to the one before what that holds at so many times smaller
_SURE_BACKGROUND = (0.7, 0.98)  # a doubtful hat is better painted than lost
_BACKGROUND_SIDE = 24  # a portrait's background keeps the detail of a picture of this side


class Code(NamedTuple):
    """A view as any style of one base reads it. `photo` and each `Group`'s mask have the first pass's size."""

    view: View
    z_plus: Tensor
    structures: tuple[Tensor | None, ...]
    photo: Tensor
    masks: Tensor | None

    def to(self, device: torch.device) -> "Code":
        structures = tuple(x if x is None else x.to(device) for x in self.structures)
        masks = None if self.masks is None else self.masks.to(device)
        return Code(self.view, self.z_plus.to(device), structures, self.photo.to(device), masks)


def encode_view(view: View, decoder: Decoder, reader: Encoder | Callable[[Tensor], Tensor]) -> Code:
    """`reader` is the base's encoder or, if it has none, a search for the z+ of aligned faces."""
    traits, styled = decoder.traits, decoder.adapter is not None
    pixels = from_bytes(view.pixels.to(decoder.device))
    face = None if view.face is None else resized(from_bytes(view.face.to(decoder.device)), traits.input_size)
    photo = face if face is not None and view.frame == "face" and traits.lite else resize(pixels, view.passes[0])
    if not isinstance(reader, Encoder):
        return Code(view, reader(resized(pixels, traits.input_size)), (None,), photo, None)

    level = None if face is None else highlights(photo) if view.frame == "photo" else face_highlights(face)

    def lit(pictures: Tensor) -> Tensor:
        return pictures if level is None else lifted_if_dim(pictures, level)

    def expected(pictures: Tensor) -> Tensor:
        """A style paints a dim face as a silhouette, and grey skin blue."""
        return toned_if_grey(lit(pictures), photo) if styled else pictures

    masks = group_masks(lit(photo), view) if face is not None and traits.faces and traits.has_structure else None
    pictures = [photo, *(resize(pixels, size) for size in view.passes[1:])]
    if view.frame == "portrait" and masks is not None and styled:
        pictures = _with_soft_background(pictures, masks[:, [Group.BACKGROUND]])
    first, *finer = (F.pad(expected(x), _padding(view, size_of(x)), "replicate") for x in pictures)
    aligned = first if face is None or view.frame == "photo" else expected(face)
    with fast_precision(decoder.device):
        z_plus, structure = reader(aligned)
        structure = reader.extract(first)[1] if view.frame == "portrait" else structure
        return Code(view, z_plus, (structure, *(reader.extract(x)[1] for x in finer)), photo, masks)


def paint_view(code: Code, decoder: Decoder, w: Tensor, seed: int) -> Tensor:
    """At the size of the last pass. Each pass adds only the detail that is too fine for the one before."""
    passes = zip(code.view.passes, code.structures, strict=True)
    layers = (_paint_pass(decoder, w, structure, code.view, size, seed) for size, structure in passes)
    painting = next(layers)
    if len(code.structures) > 1:
        # Two patterns of flat ink would add up to greys, so there the finer pass stands alone.
        fine, ink = next(layers), inkiness(painting, code.masks)
        painting = _refined(painting, fine, _KEPT[0]).lerp(fine, ink)
    # A third pass gives a print its grain. It would only fray lines on flat colour, which the enlarger keeps clean.
    if len(code.structures) > 2 and has_grain(painting, code.masks):
        painting = _refined(painting, next(layers), _KEPT[1])
    return painting


def _refined(coarse: Tensor, fine: Tensor, kept: float) -> Tensor:
    small = scaled(size_of(coarse), 1 / kept)
    return (fine + resize(resize(coarse, small) - resize(fine, small), size_of(fine))).clamp_(-1, 1)


def _paint_pass(decoder: Decoder, w: Tensor, structure: Tensor | None, view: View, size: Size, seed: int) -> Tensor:
    left, right, top, bottom = _padding(view, size)
    cells = None
    if view.frame == "portrait" and structure is not None:
        stretch = [1 + (left + right) / size[0], 1 + (top + bottom) / size[1], 1]
        cells = places(w.new_tensor(view.to_face * stretch), size_of(structure)).clamp(-_INNER_FRAME, _INNER_FRAME)
    noise = decoder.make_noise(seed) if structure is None else decoder.make_noise(seed, structure.shape[2:])
    with fast_precision(w.device):
        painted = decoder(w, structure, space="w", noise=noise, scene=view.frame == "photo", places=cells)
    return painted[:, :, top : top + size[1], left : left + size[0]].clamp(-1, 1)


def _padding(view: View, size: Size) -> tuple[int, ...]:
    """Left, right, top and bottom. Styles are learned on the aligned frame with its edge, so that has none."""
    if view.frame == "face":
        return 0, 0, 0, 0
    spare = (2 * _MARGIN + -(side + 2 * _MARGIN) % _MULTIPLE for side in size)
    return tuple(part for total in spare for part in (total // 2, total - total // 2))


def _with_soft_background(pictures: list[Tensor], background: Tensor) -> list[Tensor]:
    """A style would draw every leaf and shelf. Out of focus, they leave room for its own background."""
    small = scaled(size_of(background), 2 * _BACKGROUND_SIDE / min(size_of(background)))
    weights = background**4 + 1e-4
    totals = blur(resize(torch.cat([weights * pictures[0], weights], 1), small), 2.0)
    soft = totals[:, :3] / totals[:, 3:]
    sure = ramp(background, *_SURE_BACKGROUND)
    return [x.lerp(resize(soft, size_of(x)), resize(sure, size_of(x))) for x in pictures]
