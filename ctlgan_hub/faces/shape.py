"""A style's face shape, as a warp from the typical face to the exemplars'."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.faces.regions import Region

REACH = 0.16  # of one point's pull, in a frame that runs from -1 to 1
_FACE = (Region.SKIN, Region.NOSE, Region.MOUTH, Region.LIPS)


def _places(size: int, device: torch.device) -> Tensor:
    axis = (torch.arange(size, device=device) + 0.5) * 2 / size - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), 2)


def outline_points(regions: Tensor) -> Tensor:
    """Points on the outlines of the eyes, nose, mouth and jaw, [batch, points, 2]; NaN for a part that is not seen."""
    places = _places(regions.shape[2], regions.device)
    x, y = places.unbind(2)
    eyes = area(regions, Region.EYES)
    around = ((-1, 0), (1, 0), (0, -1), (0, 1))
    parts = (
        (eyes * (x < 0), around),
        (eyes * (x > 0), around),
        (area(regions, Region.NOSE), ((-1, 0.5), (1, 0.5), (0, 1))),
        (area(regions, Region.MOUTH, Region.LIPS), around[:2]),  # its height is the expression's, not the style's
        (area(regions, *_FACE) * (y > 0.2), ((-1, -0.3), (1, -0.3), (0, 1.15))),
    )
    points = []
    for mask, steps in parts:
        weights = (mask * (mask > 0.3))[:, 0, :, :, None]
        total = weights.sum((1, 2))
        total = total.where(total > 2, torch.nan)
        centre = (weights * places).sum((1, 2)) / total
        radius = 2 * ((weights * (places - centre[:, None, None]).square()).sum((1, 2)) / total).sqrt()
        points.append(centre[:, None] + radius[:, None] * places.new_tensor(steps))
    return torch.cat(points, 1)


def learn_warp(exemplars: Tensor, photos: Tensor, grid: int) -> Tensor:
    """Offsets, [1, 2, grid, grid], from outline points of exemplars and of photos, mirror images included.

    A difference that so few sitters could show by chance is not the style's, and is left out.
    """
    typical = photos.nanmedian(0).values
    chance = 1.5 * (photos - typical).abs().nanmedian(0).values * (2 / len(exemplars)) ** 0.5
    change = exemplars.nanmedian(0).values - typical
    change = (change * (change.abs() / (2 * chance + 0.004) - 1).clamp(0, 1)).nan_to_num().clamp(-0.1, 0.1)
    targets = (typical + change).nan_to_num()

    def pull(places: Tensor) -> Tensor:
        return (-torch.cdist(places, targets).square() / (2 * REACH**2)).exp()

    weights = torch.linalg.solve(pull(targets) + 0.01 * torch.eye(len(targets), device=targets.device), -change)
    return (pull(_places(grid, targets.device).flatten(0, 1)) @ weights).T.reshape(1, 2, grid, grid)


def reshape(pictures: Tensor, warp: Tensor) -> Tensor:
    """Apply a warp to aligned pictures."""
    offsets = F.interpolate(warp, pictures.shape[2:], mode="bilinear").permute(0, 2, 3, 1)
    grid = (_places(pictures.shape[2], pictures.device) + offsets).expand(len(pictures), -1, -1, -1)
    return F.grid_sample(pictures, grid, "bicubic", "border", align_corners=False)
