"""Reading a face parsing: maps of each `Region`'s probability, [batch, regions, 64, 64] for an aligned face."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import blur, luminance, ramp

# Each pair is where something starts and where it is whole.
_CHEEKS = (0.05, 0.3)  # down
_BEARD_LINE = (0.22, 0.36)  # down
_BEARD_DARKNESS = (0.62, 0.45)  # as a share of the cheeks' brightness
_BEARD_COLOUR = (0.38, 0.58)  # how much greyer or redder than the cheeks, as a share of their warmth
_BEARD_GRAIN = (0.02, 0.035)  # a grey beard has it, and a highlight on skin has not


def area(regions: Tensor, *names: Region) -> Tensor:
    """The share of each pixel that belongs to any of the named regions, [batch, 1, height, width]."""
    return torch.stack([regions[:, name] for name in names], 1).sum(1, keepdim=True)


def enlarge(masks: Tensor) -> Tensor:
    """From the size of a parsing to its picture's."""
    return F.interpolate(masks, scale_factor=4, mode="bilinear")


def beardedness(photos: Tensor, skin: Tensor, down: Tensor) -> Tensor:
    """The parser calls a beard skin. It is the lower face where that is dark, or rough and oddly coloured.

    `down` is each pixel's height in the aligned frame, from -1 to 1.
    """
    brightness, warmth = luminance(photos) + 1.05, photos[:, :1] - photos[:, 2:] + 0.05
    grain = (brightness - blur(brightness, 1.0)).abs()
    both, grain = blur(torch.cat([brightness, warmth, grain], 1), 2.0).split(2, 1)
    cheeks = skin * ((down > _CHEEKS[0]) & (down < _CHEEKS[1]))
    usual = (both * cheeks).sum((2, 3), keepdim=True) / (cheeks.sum((2, 3), keepdim=True) + 1e-3)
    brightness, warmth = (both / usual.clamp(min=0.01)).split(1, 1)
    odd_colour = ramp((warmth - 1).abs(), *_BEARD_COLOUR)
    unlike = ramp(brightness, *_BEARD_DARKNESS).maximum(odd_colour * ramp(grain, *_BEARD_GRAIN))
    return unlike * ramp(down, *_BEARD_LINE)


def with_beards(faces: Tensor, regions: Tensor) -> Tensor:
    """The `regions` of aligned faces, with beards moved from skin to hair."""
    down, skin = torch.linspace(-1, 1, faces.shape[2], device=faces.device)[:, None], area(regions, Region.SKIN)
    with torch.autocast(faces.device.type, enabled=False):
        beard = (skin * F.avg_pool2d(beardedness(faces, enlarge(skin), down), 4))[:, 0]
    regions = regions.clone()
    regions[:, Region.SKIN] -= beard
    regions[:, Region.HAIR] += beard
    return regions
