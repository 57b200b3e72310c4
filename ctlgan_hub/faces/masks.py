"""Masks of a photo's regions: the parser's, moved onto the picture's edges."""

import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.models.built_in import parser_for
from ctlgan_hub.models.parser import probabilities
from ctlgan_hub.pictures.geometry import resize, scaled, size_of
from ctlgan_hub.pictures.tensors import blur

PARSED_FACE = 192  # the side of a face's aligned frame that the parser reads best
_SHORTEST, _LONGEST = 64, 768  # of what the parser is given
_SAMPLED = 4  # the regions' own colours are estimated at every so many pixels
_COLOUR_SPREAD = 0.12  # of one region's colour in one place
_LEAST_ODDS = 0.02  # that a colour leaves to a region which it does not suit


def parse(photo: Tensor, face_side: float, parsed_side: int = PARSED_FACE) -> Tensor:
    """The chance of each `Region`. The photo is read with its main face's aligned frame reduced to `parsed_side`."""
    size = size_of(photo)
    width, height = scaled(size, min(parsed_side / face_side, _LONGEST / max(size)))
    small = resize(photo, (max(width // 2 * 2, _SHORTEST), max(height // 2 * 2, _SHORTEST)))
    with fast_precision(photo.device):
        logits = parser_for(small)(small)
    return probabilities(logits)


def snapped(masks: Tensor, photo: Tensor, firmness: int = 2) -> Tensor:
    """Masks that add up to 1, at the photo's size. A doubtful pixel joins the region whose colour nearby it has.

    `firmness` is the power of the given chances, against that of the colours.
    """
    size = size_of(photo)
    coarse = scaled(size, 1 / _SAMPLED)
    sure, small = resize(masks, coarse)[0, :, None] ** 3 + 1e-6, resize(photo, coarse)
    totals = blur(torch.cat([sure * small, sure], 1), 1.5)
    distances = (resize(totals[:, :3] / totals[:, 3:], size) - photo).square_().sum(1)
    odds = resize(masks, size) ** firmness * (_LEAST_ODDS + 1 / (1 + distances / (3 * _COLOUR_SPREAD**2)).square())
    return odds / odds.sum(1, keepdim=True)


def joined_to(person: Tensor, seed: Tensor) -> Tensor:
    """1 on the parts of a `person` mask that touch the boolean `seed`, and a little way around them."""
    parts = torch.from_numpy(ndimage.label((person[0, 0] > 0.5).cpu().numpy())[0]).to(person.device)
    touching = parts[seed[0, 0] & (parts > 0)].unique()
    return F.max_pool2d(torch.isin(parts, touching).float()[None, None], 9, 1, 4)
