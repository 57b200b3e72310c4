"""The neck, which has no landmarks: its width is read from the parser, and its sides are placed from the jaw's."""

import torch
from torch import Tensor

from ctlgan_hub.faces.masks import CAREFUL, parse
from ctlgan_hub.faces.parsing import area
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.landmarker import CHIN, OUTLINE, both
from ctlgan_hub.pictures.geometry import sample

_EARS = both(OUTLINE[3:4])
_ACROSS = 64  # samples
_UNDER_CHIN = 0.06  # of the width between the ears, as are the next two
_LEAST_SEEN = 0.25
_HALF_NECK = 0.36


def _axis(points: Tensor) -> tuple[Tensor, Tensor]:
    """[faces, 1, 2]: the middle of the neck just under the chin, and the width between the ears, level."""
    left, right = points[:, _EARS].split(1, 1)
    span = (right - left).norm(dim=2)
    middle = torch.stack([(left + right)[:, :, 0] / 2, points[:, [CHIN], 1] + _UNDER_CHIN * span], 2)
    return middle, torch.stack([span, torch.zeros_like(span)], 2)


def neck_widths(faces: Tensor, points: Tensor) -> Tensor:
    """Logs, against the width between the ears. NaN where a collar, a beard or the frame hides the neck."""
    middle, across = _axis(points)
    row = middle + across * torch.linspace(-0.5, 0.5, _ACROSS).to(points)[:, None]
    necks = area(parse(faces, faces.shape[3], CAREFUL[:1]), Region.NECK)
    widths = (sample(necks, row[:, None]) > 0.5).float().mean((1, 2, 3))
    return widths.log().where((widths > _LEAST_SEEN) & (middle[:, 0, 1] < 1), torch.nan)


def neck_sides(points: Tensor, change: Tensor) -> Tensor:
    """[faces, 2, 2]: where a usual neck's sides would be, with `change` added to the log of its width."""
    middle, across = _axis(points)
    return middle + across * change.exp()[:, None, None] * points.new_tensor([[-_HALF_NECK], [_HALF_NECK]])
