"""From a painting as its last pass left it to the result: its shape, size, share of the photo and background."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.faces.masks import parse, snapped
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.geometry import places, resize, scaled, size_of, warped
from ctlgan_hub.pictures.tensors import blur, from_bytes, luminance, ramp, to_bytes
from ctlgan_hub.pipelines.codes import Code
from ctlgan_hub.pipelines.colouring import with_colouring
from ctlgan_hub.pipelines.groups import Group, group_masks
from ctlgan_hub.pipelines.look import Look
from ctlgan_hub.pipelines.painting import paint_view
from ctlgan_hub.pipelines.tiles import enlarged, strip_of, strips_of
from ctlgan_hub.pipelines.views import View

_LARGEST_WARPED = 2048  # of a photo that shows through a reshaped painting
_LARGEST_OUTLINE = 1024  # the long side at which the sitter's outline is moved onto the painted one
_GRAIN = 1.5  # pixels at that size, which would make the outline ragged
_HEAD_FADE = (1.0, 0.7)  # from the face's centre, in the aligned frame
_RIMS = (0.08, 0.3)  # of the chance of glasses; this outline lies a little outside
_OUTLINE = (0.35, 0.75)  # of the chance of a person; the outline lies a little inside, clear of the background's paint


def render_view(code: Code, first: Decoder, look: Look, strength: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
    """uint8 [1, height, width, 3], and the masks as the face shape has moved them.

    `strength` stands in for the look's in a graph that takes it as an input.
    """
    view, amount = code.view, look.strength if strength is None else strength
    if strength is None and look.strength == 0 and not (look.background and code.masks is None):
        return resize(view.pixels.permute(0, 3, 1, 2), view.size, "bicubic").permute(0, 2, 3, 1), code.masks
    painting, masks = _coloured(code, first, look)
    glasses = _glasses(painting, code) if first.facts.get("glasses") else None
    mixed = strength is not None or look.strength < 1 or look.keep_colours or glasses is not None
    photo = _photo(view, view.size[0]).to(first.device) if mixed else None
    if view.frame != "photo" and (warp := look.warp(first)) is not None:
        painting = warped(painting, amount * warp, view.to_face)
        photo = _photo(view, min(view.size[0], _LARGEST_WARPED)).to(first.device) if mixed else None
        photo, masks = (x if x is None else warped(x, amount * warp, view.to_face) for x in (photo, masks))

    if photo is None and size_of(painting) == view.size:
        return to_bytes(painting), masks
    grey = luminance(painting)
    tint, grey, strips = painting - grey, enlarged(grey, view.size), []
    for rows in strips_of(view.size):
        strip = strip_of(tint, view.size, rows) + grey[:, :, rows]
        share = amount if glasses is None else amount * strip_of(glasses, view.size, rows)
        strips.append(to_bytes(strip if photo is None else look.mix(strip_of(photo, view.size, rows), strip, share)))
    return torch.cat(strips, 1), masks


def _glasses(painting: Tensor, code: Code) -> Tensor:
    """Where a style has painted glasses. A whole photo's are in its heads."""
    if code.view.frame == "photo":
        return torch.zeros_like(code.photo[:, :1])
    size = min(size_of(painting), scaled(size_of(code.photo), 2))
    chance = parse(resize(painting, size), code.view.face_side(size), (INPUT_SIZE,))[:, [Region.GLASSES]]
    return ramp(resize(blur(chance, 1.5), size, "bicubic"), *_RIMS)


def _photo(view: View, width: int) -> Tensor:
    """What the view shows, no wider than `width`."""
    photo = from_bytes(view.pixels)
    return resize(photo, scaled(view.size, width / view.size[0])) if width < photo.shape[3] else photo


def _coloured(code: Code, first: Decoder, look: Look) -> tuple[Tensor, Tensor | None]:
    """The styles' paintings, each in the sitter's colouring as far as it is asked, blended; and their masks."""
    layers, masks = [], code.masks
    for style, share in look.shares(first):
        layer = paint_view(code, style, look.seed, look.w_scale)
        if not first.traits.has_structure and first.traits.faces and (look.tone(style) or look.background):
            masks = group_masks(layer, code.view)  # without a structure code, its outlines are not the photo's
        if masks is not None and look.tone(style):
            layer = with_colouring(layer, code.photo, masks, look.tone(style))
        layers.append(share * layer)
    layers = [resize(x, max(map(size_of, layers)), "bicubic") for x in layers]  # one may have had more passes
    return sum(layers[1:], layers[0]), masks


def render_result(codes: Sequence[Code], first: Decoder, look: Look) -> Tensor:
    """One result, from its view and then any heads to blend into it: uint8 [1, height, width, 3 or 4]."""
    whole, *heads = codes
    if look.background and (whole.view.face is None or not first.traits.faces):
        raise NoFaceError("there is no person in this picture to keep, so its background cannot be replaced")
    picture, masks = render_view(whole, first, look)
    person = None if look.background is None or masks is None else _person(picture, masks)
    for head in reversed(heads) if look.strength else ():
        _blend_in(picture, person, head.view, *render_view(head, first, look))
    return picture if person is None else _on_background(picture, person, look.background_colour)


def _person(picture: Tensor, masks: Tensor) -> Tensor:
    """The chance of a person, following the painted edges, so that none of the background's paint stays as a halo."""
    painting = picture.permute(0, 3, 1, 2)
    size = scaled(size_of(painting), min(_LARGEST_OUTLINE / max(size_of(painting)), 1))
    guide, background = resize(painting.cpu(), size).to(masks) / 127.5 - 1, masks[:, [Group.BACKGROUND]]
    both = torch.cat([background, 1 - background], 1).clamp(min=0)
    return blur(snapped(both, blur(guide, _GRAIN))[:, 1:], _GRAIN)


def _blend_in(picture: Tensor, person: Tensor | None, view: View, head: Tensor, masks: Tensor | None) -> None:
    """Add a head to the picture and to its mask. It fades out before its view's edge, so that no seam shows."""
    assert masks is not None
    radius = places(masks.new_tensor(view.to_face), size_of(masks)).norm(dim=3)
    alpha = (1 - masks[:, [Group.BACKGROUND]]) * ramp(radius, *_HEAD_FADE)
    (left, top), (width, height) = view.corner, view.size
    window = picture[:, top : top + height, left : left + width]
    window[:] = window.to(alpha).lerp_(head.to(alpha), resize(alpha, view.size).permute(0, 2, 3, 1)).round_()
    if person is not None:
        scale = person.shape[3] / picture.shape[2]
        (left, top), (width, height) = (int(scale * x) for x in view.corner), scaled(view.size, scale)
        window = person[:, :, top : top + height, left : left + width]
        window[:] = window.maximum(resize(alpha, size_of(window)))


def _on_background(picture: Tensor, chance: Tensor, colour: tuple[int, ...]) -> Tensor:
    """Over an RGBA `colour`. The result has an alpha channel unless that is opaque."""
    size = picture.shape[2], picture.shape[1]
    behind, opacity = chance.new_tensor(colour[:3]), colour[3] / 255
    strips = []
    for rows in strips_of(size):
        person = ramp(strip_of(chance, size, rows), *_OUTLINE).permute(0, 2, 3, 1)
        alpha = person + (1 - person) * opacity
        strip = behind.lerp(picture[:, rows].to(person), person / alpha.clamp(min=1e-6))
        strips.append((strip if opacity == 1 else torch.cat([strip, 255 * alpha], 3)).round_().byte())
    return torch.cat(strips, 1)
