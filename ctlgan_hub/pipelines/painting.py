"""Painting a view in one style."""

from functools import lru_cache

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.faces.masks import blanked
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.finish import NOISE_MAPS
from ctlgan_hub.pictures.geometry import Size, resize, scaled, size_of
from ctlgan_hub.pictures.tensors import from_bytes, luminance
from ctlgan_hub.pipelines.codes import Code, padded, padding, sitter_code
from ctlgan_hub.pipelines.passes import paint_in_passes
from ctlgan_hub.pipelines.tiles import PLAIN_ENLARGEMENT


def paint_view(code: Code, style: Decoder, seed: int, w_scale: float) -> Tensor:
    """At its first pass's size or, with the finish, as near to the result's as two or four times that allows."""
    if style.finish is None:
        return paint_in_passes(code, style, seed, w_scale)
    structure = sitter_code(code, style)
    view, size, background = code.view, size_of(code.photo), code.background
    left, _, top, _ = padding(view, size)
    noise, behind = style.make_noise(seed, structure.shape[2:]), padded(background, view)
    with fast_precision(style.device):
        painting, maps = style.underpaint(structure, behind, noise)
    painting, features = (x[:, :, top : top + size[1], left : left + size[0]] for x in (painting, maps[-1]))
    painting = painting.clamp(-1, 1).contiguous()  # with three channels, channels-last is the slower layout
    if view.size[0] <= size[0]:
        return painting
    scale = 2 if view.size[0] <= 2 * PLAIN_ENLARGEMENT * size[0] else style.config.finish_scale
    brightness = resize(luminance(from_bytes(view.pixels.to(style.device))), scaled(size, 2))
    guide = blanked(code.lit(brightness), background)
    grain, wanted = _grain(seed, size_of(guide), style.device), min(view.size, scaled(size, scale))
    with fast_precision(style.device):
        return style.finish(painting, features, guide, scale, grain, wanted)


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def _grain(seed: int, size: Size, device: torch.device) -> Tensor:
    return torch.randn(1, NOISE_MAPS, *size[::-1], generator=torch.Generator().manual_seed(seed)).to(device)
