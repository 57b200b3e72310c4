"""A style's face shape, as a warp from the typical face to the exemplars'."""

import torch
from torch import Tensor

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures import geometry

REACH = 0.16  # of one point's pull, in a frame that runs from -1 to 1
FEWEST_FACES = 3  # facing the viewer; with fewer, a shape is the sitter's or the pose's
_NOSE_TIP = 10
_MOST_TURN = 0.07
_FACE = (Region.SKIN, Region.NOSE, Region.MOUTH, Region.LIPS)


def _places(side: int, device: torch.device) -> Tensor:
    return geometry.places(torch.eye(2, 3, device=device), (side, side))[0]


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


def _framed_like(points: Tensor, typical: Tensor) -> Tensor:
    """Shift and scale each face so that its eyes are where the typical one's are: framing is not shape."""
    eyes, wanted = points[:, :8].unflatten(1, (2, 4)).mean(2), typical[:8].unflatten(0, (2, 4)).mean(1)
    scale = (wanted[1] - wanted[0]).norm() / (eyes[:, 1] - eyes[:, 0]).norm(dim=1)
    return (points - eyes.mean(1, keepdim=True)) * scale[:, None, None] + wanted.mean(0)


def learn_warp(exemplars: Tensor, photos: Tensor, grid: int) -> Tensor:
    """Offsets, [1, 2, grid, grid], from outline points of exemplars and of photos, mirror images included.

    A difference that real faces could show, or so few sitters by chance, is not the style's, and is left out.
    """
    typical = photos.nanquantile(0.5, 0)
    exemplars, photos = _framed_like(exemplars, typical), _framed_like(photos, typical)
    exemplars = exemplars[~((exemplars[:, _NOSE_TIP, 0] - typical[_NOSE_TIP, 0]).abs() > _MOST_TURN)]
    if len(exemplars) < 2 * FEWEST_FACES:
        return photos.new_zeros(1, 2, grid, grid)
    deviation = 1.5 * (photos - typical).abs().nanmedian(0).values
    ordinary = deviation * (1.2 + 2 / len(exemplars) ** 0.5) + 0.004
    change = exemplars.nanquantile(0.5, 0) - typical
    change = (change * (2 * change.abs() / ordinary - 2).clamp(0, 1)).nan_to_num().clamp(-0.07, 0.07)
    targets = (typical + change).nan_to_num()

    def pull(places: Tensor) -> Tensor:
        return (-torch.cdist(places, targets).square() / (2 * REACH**2)).exp()

    weights = torch.linalg.solve(pull(targets) + 0.03 * torch.eye(len(targets), device=targets.device), -change)
    warp = (pull(_places(grid, targets.device).flatten(0, 1)) @ weights).T.reshape(1, 2, grid, grid)
    return (warp + warp.flip(3) * warp.new_tensor([-1, 1])[:, None, None]) / 2
