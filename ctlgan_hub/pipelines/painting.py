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
from ctlgan_hub.pipelines.codes import Code, padded, sitter_code, unpadded
from ctlgan_hub.pipelines.passes import merged
from ctlgan_hub.pipelines.plain import paint_without_canvas
from ctlgan_hub.pipelines.tiles import PLAIN_ENLARGEMENT


def paint_view(code: Code, style: Decoder, seed: int, w_scale: float) -> Tensor:
    """At a pass's size or, with the finish, as near to the result's as two or four times the first allows."""
    if style.canvas is None:
        return merged(code, paint_without_canvas(code, style, seed, w_scale))
    if style.finish is None:
        return merged(code, (_on_canvas(code, style, size, seed)[0] for size in code.view.passes))
    view, size = code.view, size_of(code.photo)
    painting, features = _on_canvas(code, style, size, seed)
    if view.size[0] <= size[0]:
        return painting
    scale = 2 if view.size[0] <= 2 * PLAIN_ENLARGEMENT * size[0] else style.config.finish_scale
    brightness = resize(luminance(from_bytes(view.pixels.to(style.device))), scaled(size, 2))
    guide = blanked(code.lit(brightness), code.background)
    grain, wanted = _grain(seed, size_of(guide), style.device), min(view.size, scaled(size, scale))
    with fast_precision(style.device):
        return style.finish(painting, features, guide, scale, grain, wanted)


def _on_canvas(code: Code, style: Decoder, size: Size, seed: int) -> tuple[Tensor, Tensor]:
    """One pass, and the decoder's last features."""
    structure, behind = sitter_code(code, style, size), padded(resize(code.background, size), code.view)
    with fast_precision(style.device):
        painting, maps = style.underpaint(structure, behind, style.make_noise(seed, structure.shape[2:]))
    painting, features = (unpadded(x, code.view, size) for x in (painting, maps[-1]))
    return painting.clamp(-1, 1).contiguous(), features  # with three channels, channels-last is the slower layout


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def _grain(seed: int, size: Size, device: torch.device) -> Tensor:
    return torch.randn(1, NOISE_MAPS, *size[::-1], generator=torch.Generator().manual_seed(seed)).to(device)
