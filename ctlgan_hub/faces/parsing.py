"""Reading a face parsing: maps of each `Region`'s probability, [batch, regions, 64, 64] for an aligned face."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import luminance


def area(regions: Tensor, *names: Region) -> Tensor:
    """The share of each pixel that belongs to any of the named regions, [batch, 1, height, width]."""
    return torch.stack([regions[:, name] for name in names], 1).sum(1, keepdim=True)


def enlarge(masks: Tensor) -> Tensor:
    """From the size of a parsing to its picture's."""
    return F.interpolate(masks, scale_factor=4, mode="bilinear")


def soften(x: Tensor, side: int = 3) -> Tensor:
    return F.avg_pool2d(x, side, 1, side // 2, count_include_pad=False)


def with_beards(pictures: Tensor, regions: Tensor) -> Tensor:
    """Move beards, which the parser calls skin, to hair: the lower face where it is both dark and rough."""
    size = regions.shape[2]
    grey, skin = luminance(pictures) / 2 + 0.5, area(regions, Region.SKIN)
    height = torch.linspace(0, 1, size, device=grey.device)[:, None]
    tone = F.adaptive_avg_pool2d(grey, size)
    cheeks = skin * ((height > 0.52) & (height < 0.6))
    complexion = (tone * cheeks).sum((2, 3), keepdim=True) / (cheeks.sum((2, 3), keepdim=True) + 1e-3)

    inner = skin.square().square() + 1e-3
    grain = F.adaptive_avg_pool2d((grey - soften(grey)).abs(), size) / (tone + 0.1)
    darkness, grain = (soften(x * inner, 7) / soften(inner, 7) for x in (tone / (complexion + 1e-3), grain))
    beard = torch.sigmoid((0.76 - darkness) * 25) * torch.sigmoid((grain - 0.031) * 300)
    beard = (skin * beard * torch.sigmoid((height - 0.62) * 60))[:, 0]
    regions = regions.clone()
    regions[:, Region.SKIN] -= beard
    regions[:, Region.HAIR] += beard
    return regions
