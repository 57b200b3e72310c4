"""The parser's regions in four groups, each of which a style paints in its own way."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.models.ctlgan.regions import Region

SKIN, HAIR, CLOTHES, BACKGROUND = range(4)
_MEMBERS = (
    (Region.SKIN, Region.NOSE, Region.EARS, Region.NECK, Region.BROWS, Region.LIPS),
    (Region.HAIR,),
    (Region.CLOTHES, Region.HAT),
    (Region.BACKGROUND,),
)


def weighted_area(regions: Tensor, weights: Mapping[Region, float]) -> Tensor:
    """A mask in which each of some regions has its own weight, [batch, 1, height, width]."""
    return torch.stack([weight * regions[:, region] for region, weight in weights.items()], 1).sum(1, keepdim=True)


def group_masks(regions: Tensor) -> Tensor:
    """[batch, groups, height, width]. Eyes, mouth and glasses are in none."""
    return torch.cat([area(regions, *members) for members in _MEMBERS], 1)


def group_shares(regions: Tensor) -> Tensor:
    """`group_masks`, with eyes, mouth and glasses counted as skin, so that the masks add up to 1."""
    others = group_masks(regions)[:, SKIN + 1 :]
    return torch.cat([(1 - others.sum(1, keepdim=True)).clamp(min=0), others], 1)
