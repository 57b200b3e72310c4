"""Encoding a view, once for every style of a base."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.devices import compute_dtype, fast_precision
from ctlgan_hub.faces.exposure import face_highlights, highlights, lifted_if_dim, toned_if_grey
from ctlgan_hub.faces.masks import blanked, sure_background
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.ctlgan.folded import folded
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.geometry import Size, resize, size_of
from ctlgan_hub.pictures.tensors import from_bytes
from ctlgan_hub.pipelines.groups import Group, group_masks
from ctlgan_hub.pipelines.views import View

_MULTIPLE = 32  # of the sides that the encoder reads
_MARGIN = 8  # pixels that are painted around a view and cut off, since a style marks the edge of what it paints


class Code(NamedTuple):
    """
    Attributes:
        kept: On a lite base, the codes that styles have asked for so far.
        photo: The view at its first pass's size.
        level: The highlights that its exposure is judged by, if it has a face.
        masks: Of each `Group`, at the size of `photo`.
        structure, z_plus: The aligned face's, on any other base.
    """

    view: View
    kept: dict[Any, Any]
    photo: Tensor
    level: Tensor | None = None
    masks: Tensor | None = None
    structure: Tensor | None = None
    z_plus: Tensor | None = None

    def to(self, device: torch.device) -> "Code":
        return Code(self.view, self.kept, *(x if x is None else x.to(device) for x in self[2:]))  # type: ignore[arg-type]

    def picture(self, size: Size) -> Tensor:
        """The view at any size."""
        if size == size_of(self.photo):
            return self.photo
        return resize(from_bytes(self.view.pixels.to(self.photo.device)), size)

    def lit(self, pictures: Tensor) -> Tensor:
        return pictures if self.level is None else lifted_if_dim(pictures, self.level)

    def expected(self, pictures: Tensor) -> Tensor:
        """A style paints a dim face as a silhouette, and grey skin blue."""
        return toned_if_grey(self.lit(pictures), self.photo)

    @property
    def background(self) -> Tensor:
        """Where a style's canvas shows. A whole photo keeps its own surroundings."""
        if self.masks is None or self.view.frame == "photo":
            return torch.zeros_like(self.photo[:, :1])
        return sure_background(self.masks[:, [Group.BACKGROUND]])


def encode_view(view: View, decoder: Decoder, search: Callable[[Tensor], Tensor] | None = None) -> Code:
    """For a base that has no encoder, `search` finds the z+ of aligned faces."""
    traits, pixels = decoder.traits, from_bytes(view.pixels.to(decoder.device))
    face = None if view.face is None else aligned_face(view, decoder)
    photo = face if face is not None and view.frame == "face" and traits.lite else resize(pixels, view.passes[0])
    if search is not None:
        return Code(view, {}, photo, z_plus=search(resized(pixels, traits.input_size)))
    code = Code(view, {}, photo)
    if face is not None:
        code = Code(view, {}, photo, highlights(photo) if view.frame == "photo" else face_highlights(face))
        code = code._replace(
            masks=group_masks(code.lit(photo), view) if traits.faces and traits.has_structure else None
        )
    if traits.lite:
        return code
    assert face is not None
    face = face if decoder.adapter is None else code.expected(face)
    with fast_precision(decoder.device):
        z_plus, structure = ready_encoder(decoder)(face)
    return code._replace(structure=structure if traits.has_structure else None, z_plus=z_plus)


def sitter_code(code: Code, decoder: Decoder, size: Size) -> Tensor:
    """The structure code of the sitter on a blank background, which styles with a canvas paint from."""
    if (key := ("sitter", decoder.device, size)) not in code.kept:
        sitter = padded(blanked(code.expected(code.picture(size)), code.background), code.view)
        with fast_precision(decoder.device):
            code.kept[key] = ready_encoder(decoder).extract(sitter)[1]
    return code.kept[key]


def aligned_face(view: View, decoder: Decoder) -> Tensor:
    assert view.face is not None
    return resized(from_bytes(view.face.to(decoder.device)), decoder.traits.input_size)


def ready_encoder(decoder: Decoder) -> Encoder:
    """The decoder's own, on its device and made ready for inference."""
    assert decoder.encoder is not None
    if torch.compiler.is_exporting():
        return decoder.encoder
    if decoder.encoder.device != decoder.device:  # diffusers' `to` searches every layer, even with nothing to do
        decoder.encoder.to(decoder.device)
    with fast_precision(decoder.device):
        return folded(decoder.encoder, compute_dtype(decoder.constant))


def padding(view: View, size: Size) -> tuple[int, ...]:
    """Left, right, top and bottom. Styles are learned on the aligned frame with its edge, so that has none."""
    if view.frame == "face":
        return 0, 0, 0, 0
    spare = (2 * _MARGIN + -(side + 2 * _MARGIN) % _MULTIPLE for side in size)
    return tuple(part for total in spare for part in (total // 2, total - total // 2))


def padded(picture: Tensor, view: View) -> Tensor:
    return F.pad(picture, padding(view, size_of(picture)), "replicate")


def unpadded(maps: Tensor, view: View, size: Size) -> Tensor:
    left, _, top, _ = padding(view, size)
    return maps[:, :, top : top + size[1], left : left + size[0]]
