"""How a base paints, and a style that has no canvas: from each face's own w, with the photo's background."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.masks import sure_background
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.pictures.geometry import Size, places, resize, scaled, size_of
from ctlgan_hub.pictures.tensors import blur
from ctlgan_hub.pipelines.codes import Code, aligned_face, padded, padding, ready_encoder, unpadded
from ctlgan_hub.pipelines.groups import Group
from ctlgan_hub.pipelines.views import View

_INNER_FRAME = 0.8  # of the aligned frame; a style's map of the rest is mostly of that edge
_BACKGROUND_SIDE = 24  # a portrait's background keeps the detail of a picture of this side


def paint_without_canvas(code: Code, decoder: Decoder, seed: int, w_scale: float) -> Iterator[Tensor]:
    """Each of the view's passes, as it is needed."""
    z_plus, structures = (code.z_plus, iter([code.structure])) if code.z_plus is not None else _encode(code, decoder)
    w = w_scale * decoder.to_w_plus(z_plus, decoder.space)
    for size, structure in zip(code.view.passes, structures, strict=True):
        yield _paint_pass(decoder, w, structure, code.view, size, seed)


def _encode(code: Code, decoder: Decoder) -> tuple[Tensor, Iterator[Tensor | None]]:
    """z+, and a structure code for each pass as it is needed."""
    view, encoder, styled = code.view, ready_encoder(decoder), decoder.adapter is not None

    def seen(size: Size) -> Tensor:
        picture = code.picture(size)
        if view.frame == "portrait" and code.masks is not None and styled:
            picture = _with_soft_background(picture, code.photo, code.masks[:, [Group.BACKGROUND]])
        return padded(code.expected(picture) if styled else picture, view)

    def structure(size: Size) -> Tensor:
        if (key := (styled, decoder.device, size)) not in code.kept:
            picture = seen(size)
            with fast_precision(decoder.device):
                code.kept[key] = encoder.extract(picture)[1]
        return code.kept[key]

    if (key := (styled, decoder.device)) not in code.kept:
        aligned = aligned_face(view, decoder) if view.frame == "portrait" else None
        aligned = seen(view.passes[0]) if aligned is None else code.expected(aligned) if styled else aligned
        with fast_precision(decoder.device):
            code.kept[key], first = encoder(aligned)
        if view.frame != "portrait":
            code.kept[*key, view.passes[0]] = first
    return code.kept[key], map(structure, view.passes)


def _paint_pass(decoder: Decoder, w: Tensor, structure: Tensor | None, view: View, size: Size, seed: int) -> Tensor:
    left, right, top, bottom = padding(view, size)
    cells = None
    if view.frame == "portrait" and structure is not None:
        stretch = [1 + (left + right) / size[0], 1 + (top + bottom) / size[1], 1]
        cells = places(w.new_tensor(view.to_face * stretch), size_of(structure)).clamp(-_INNER_FRAME, _INNER_FRAME)
    noise = decoder.make_noise(seed) if structure is None else decoder.make_noise(seed, structure.shape[2:])
    with fast_precision(w.device):
        painted = decoder(w, structure, space="w", noise=noise, scene=view.frame == "photo", places=cells)
    return unpadded(painted, view, size).clamp(-1, 1)


def _with_soft_background(picture: Tensor, photo: Tensor, background: Tensor) -> Tensor:
    """A style would draw every leaf and shelf. Out of focus, they leave room for its own background."""
    small = scaled(size_of(background), 2 * _BACKGROUND_SIDE / min(size_of(background)))
    weights = background**4 + 1e-4
    totals = blur(resize(torch.cat([weights * photo, weights], 1), small), 2.0)
    soft, sure = (resize(x, size_of(picture)) for x in (totals[:, :3] / totals[:, 3:], sure_background(background)))
    return picture.lerp(soft, sure)
