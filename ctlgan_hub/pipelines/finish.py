"""From a painting as its last pass left it to the result: its shape, size, share of the photo and background."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.pictures.geometry import places, resize, size_of
from ctlgan_hub.pictures.tensors import from_bytes, luminance, to_bytes
from ctlgan_hub.pipelines.colouring import with_colouring
from ctlgan_hub.pipelines.groups import Group, group_masks, ramp
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.passes import Code, paint_view
from ctlgan_hub.pipelines.tiles import enlarged, strip_of, strips_of
from ctlgan_hub.pipelines.views import View

_WARP_FADE = (1.25, 1.0)  # beyond the aligned frame
_HEAD_FADE = (1.0, 0.7)  # from the face's centre, in the aligned frame
_OUTLINE = (0.35, 0.75)  # of the chance of a person; the outline lies a little inside, clear of the background's paint


def render_view(code: Code, first: Decoder, look: Look, strength: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
    """uint8 [1, height, width, 3], and the masks as the face shape has moved them.

    `strength` stands in for the look's in a graph that takes it as an input.
    """
    view, amount = code.view, look.strength if strength is None else strength
    if strength is None and look.strength == 0 and not (look.background and code.masks is None):
        return resize(view.pixels.permute(0, 3, 1, 2), view.size, "bicubic").permute(0, 2, 3, 1), code.masks
    painting, masks = _coloured(code, first, look)
    mixed = strength is not None or look.strength < 1 or look.keep_colours
    photo = from_bytes(view.pixels.to(first.device)) if mixed else None
    if view.frame != "photo" and (warp := look.warp(first)) is not None:
        painting = _reshaped(painting, amount * warp, view)
        photo, masks = (x if x is None else _reshaped(x, amount * warp, view) for x in (photo, masks))

    grey = luminance(painting)
    tint, grey, strips = painting - grey, enlarged(grey, view.size), []
    for rows in strips_of(view.size):
        strip = strip_of(tint, view.size, rows) + grey[:, :, rows]
        strips.append(to_bytes(strip if photo is None else look.mix(strip_of(photo, view.size, rows), strip, amount)))
    return torch.cat(strips, 1), masks


def _coloured(code: Code, first: Decoder, look: Look) -> tuple[Tensor, Tensor | None]:
    """The styles' paintings, each in the sitter's colouring as far as it is asked, blended; and their masks."""
    layers, masks = [], code.masks
    for style, share in look.shares(first):
        layer = paint_view(code, style, look.w_scale * style.to_w_plus(code.z_plus, first.space), look.seed)
        if code.structures[0] is None and first.traits.faces and (look.tone(style) or look.background):
            masks = group_masks(layer, code.view)  # without a structure code, its outlines are not the photo's
        if masks is not None and look.tone(style):
            layer = with_colouring(layer, code.photo, masks, look.tone(style))
        layers.append(share * layer)
    return sum(layers[1:], layers[0]), masks


def _reshaped(picture: Tensor, warp: Tensor, view: View) -> Tensor:
    """A face shape, which is of the aligned frame, applied wherever the face is in the view."""
    to_face, size = picture.new_tensor(view.to_face), size_of(picture)
    in_face = places(to_face, size)
    offsets = F.grid_sample(warp, in_face, padding_mode="border", align_corners=False).permute(0, 2, 3, 1)
    offsets = offsets * ramp(in_face.abs().amax(3, keepdim=True), *_WARP_FADE)
    grid = (
        places(torch.eye(2, 3).to(picture), size) + offsets @ picture.new_tensor(np.linalg.inv(view.to_face[:, :2])).T
    )
    return F.grid_sample(picture, grid, "bilinear" if picture.is_mps else "bicubic", "border", align_corners=False)


def render_result(codes: Sequence[Code], first: Decoder, look: Look) -> Tensor:
    """One result, from its view and then any heads to blend into it: uint8 [1, height, width, 3 or 4]."""
    whole, *heads = codes
    if look.background and (whole.view.face is None or not first.traits.faces):
        raise NoFaceError("there is no person in this picture to keep, so its background cannot be replaced")
    picture, masks = render_view(whole, first, look)
    for head in reversed(heads) if look.strength else ():
        _blend_in(picture, head.view, *render_view(head, first, look))
    if look.background is None or masks is None:
        return picture
    return _on_background(picture, masks[:, [Group.BACKGROUND]], look.background_colour)


def _blend_in(picture: Tensor, view: View, head: Tensor, masks: Tensor | None) -> None:
    """The head fades out before its view's edge, so that no seam shows."""
    assert masks is not None
    radius = places(masks.new_tensor(view.to_face), size_of(masks)).norm(dim=3)
    alpha = (1 - masks[:, [Group.BACKGROUND]]) * ramp(radius, *_HEAD_FADE)
    (left, top), (width, height) = view.corner, view.size
    window = picture[:, top : top + height, left : left + width]
    window[:] = window.float().lerp_(head.float(), resize(alpha, view.size).permute(0, 2, 3, 1)).round_()


def _on_background(picture: Tensor, background: Tensor, colour: tuple[int, ...]) -> Tensor:
    """Over an RGBA `colour`. The result has an alpha channel unless that is opaque."""
    size = picture.shape[2], picture.shape[1]
    behind, opacity = background.new_tensor(colour[:3]), colour[3] / 255
    strips = []
    for rows in strips_of(size):
        person = ramp(1 - strip_of(background, size, rows), *_OUTLINE).permute(0, 2, 3, 1)
        alpha = person + (1 - person) * opacity
        strip = behind.lerp(picture[:, rows].to(person), person / alpha.clamp(min=1e-6))
        strips.append((strip if opacity == 1 else torch.cat([strip, 255 * alpha], 3)).round_().byte())
    return torch.cat(strips, 1)
