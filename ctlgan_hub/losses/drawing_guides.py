"""Direct targets, which are not in the paper, that bring a generator near each reference's style in few steps.

Tones are pictures in [-1, 1] with one channel. `regions` are the parser's probabilities, at a quarter of their size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import enlarge
from ctlgan_hub.losses.groups import SKIN, group_shares, weighted_area
from ctlgan_hub.losses.matching import cell_means
from ctlgan_hub.losses.texture import leaky_clamp
from ctlgan_hub.losses.underdrawing import hinge_loss
from ctlgan_hub.models.ctlgan.regions import Region

_DRAWN_BACKGROUND = 0.1  # the mean ink above which a background is not plain paper
_SOLID_WEIGHT = 3.0
_FOLLOWED = {Region.MOUTH: 1.0, Region.LIPS: 0.4, Region.EYES: 0.4}
_PAST_WHITE = 1.1


def far_from_sitter(regions: Tensor, reach: int) -> Tensor:
    """A mask of the background that is more than `reach` cells of the parsing from the sitter."""
    return enlarge(1 - F.max_pool2d((regions[:, Region.BACKGROUND, None] < 0.7).float(), 2 * reach + 1, 1, reach))


def clear_background(drawings: Tensor, regions: Tensor) -> Tensor:
    """Erase signatures and scenery. A drawn background is cut close; plain paper leaves room for stray hairs."""
    far, near = far_from_sitter(regions, 4), far_from_sitter(regions, 1)
    ink = (far * (1 - drawings)).sum((2, 3), keepdim=True) / (far.sum((2, 3), keepdim=True) + 1)
    return drawings.lerp(torch.ones_like(drawings), torch.where(ink > _DRAWN_BACKGROUND, near, far))


def underdrawing_loss(drawings: Tensor, targets: Tensor, solid: Tensor) -> Tensor:
    """Solid styles follow their target pixel by pixel, and may overshoot it. Others follow its mean in each cell."""
    coarse = cell_means(drawings.clamp(-1, 1) - targets).abs().mean((1, 2))
    return coarse.lerp(_SOLID_WEIGHT * hinge_loss(drawings, targets), solid).mean()


def mouth_and_eyes_loss(drawings: Tensor, targets: Tensor, regions: Tensor) -> Tensor:
    """Few drawings smile, so teeth, lips and eyes follow the target pixel by pixel."""
    mask = enlarge(weighted_area(regions, _FOLLOWED))
    return (mask * (leaky_clamp(drawings) - targets).abs()).mean()


def around_face(regions: Tensor) -> Tensor:
    """A mask of the face and its outline."""
    return enlarge(F.max_pool2d(group_shares(regions)[:, SKIN, None], 3, 1, 1))


def background_loss(drawings: Tensor, regions: Tensor) -> Tensor:
    """A hinge that puts the background a little past white, so that it is flat once clamped."""
    return (far_from_sitter(regions, 1) * (_PAST_WHITE - drawings).relu()).mean()


def coverage_loss(drawings: Tensor, targets: Tensor) -> Tensor:
    """The log ratio between the amounts of ink."""
    return ((1.02 - drawings.mean((1, 2, 3))) / (1.02 - targets.mean((1, 2, 3)))).log().abs().mean()
