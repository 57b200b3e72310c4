"""Masks of a photo's regions: the parser's, moved onto the picture's edges."""

import math
from collections.abc import Sequence

import cv2
import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.models.built_in import parser_for
from ctlgan_hub.models.parser import probabilities
from ctlgan_hub.pictures.geometry import resize, scaled, size_of
from ctlgan_hub.pictures.tensors import blur, ramp

CAREFUL = (192, 144)
_BENEFIT_OF_DOUBT = 0.5  # a logit: losing part of a sitter is worse than keeping some background
_SURE_BACKGROUND = (0.7, 0.98)  # a doubtful hat is better painted than lost
_SHORTEST, _LONGEST = 64, 768  # of what the parser is given
_MULTIPLE = 16  # of its sides; at others, its coarse maps are stretched, and the masks shift by up to 2%
_SAMPLED = 4  # the regions' own colours are estimated at every so many pixels
_COLOUR_SPREAD = 0.12  # of one region's colour in one place
_LEAST_ODDS = 0.02  # that a colour leaves to a region which it does not suit


def parse(photo: Tensor, face_side: float, looks: Sequence[int] = CAREFUL) -> Tensor:
    """The chance of each `Region`. `face_side` is that of the main face's aligned frame in the photo.

    The parser looks once for each of `looks`, with that side reduced to so many pixels. Looks after the first are in
    a mirror, and give a second opinion on the person's outline.
    """
    face_side = min(face_side, math.sqrt(math.prod(size_of(photo))))  # it loses a cheek in a smaller picture
    logits = _logits(photo, looks[0] / face_side)
    others = (resize(_logits(photo.flip(3), side / face_side)[:, :1].flip(3), size_of(logits)) for side in looks[1:])
    background = sum(others, logits[:, :1]) / len(looks) - _BENEFIT_OF_DOUBT
    return probabilities(torch.cat([background, logits[:, 1:]], 1))


def _logits(photo: Tensor, scale: float) -> Tensor:
    size = scaled(size_of(photo), min(scale, _LONGEST / max(size_of(photo))))
    width, height = (max(round(side / _MULTIPLE) * _MULTIPLE, _SHORTEST) for side in size)
    small = resize(photo, (width, height))
    with fast_precision(photo.device):
        return parser_for(small)(small)


def sure_background(chance: Tensor) -> Tensor:
    """A mask of where a style may paint a background of its own."""
    return ramp(chance, *_SURE_BACKGROUND)


def blanked(pictures: Tensor, background: Tensor) -> Tensor:
    """With mid grey for a background, as a style with a canvas is shown its sitters."""
    return pictures * (1 - resize(background, size_of(pictures)))


def snapped(masks: Tensor, photo: Tensor) -> Tensor:
    """Masks that add up to 1, at the photo's size. A doubtful pixel joins the region whose colour nearby it has."""
    size = size_of(photo)
    coarse = scaled(size, 1 / _SAMPLED)
    sure, small = resize(masks, coarse)[0, :, None] ** 3 + 1e-6, resize(photo, coarse)
    totals = blur(torch.cat([sure * small, sure], 1), 1.5)
    distances = (resize(totals[:, :3] / totals[:, 3:], size) - photo).square_().sum(1)
    odds = resize(masks, size).square() * (_LEAST_ODDS + 1 / (1 + distances / (3 * _COLOUR_SPREAD**2)).square())
    return odds / odds.sum(1, keepdim=True)


def joined_to(person: Tensor, seed: Tensor) -> Tensor:
    """1 on the parts of a `person` mask that touch the boolean `seed`, and a little way around them."""
    parts = torch.from_numpy(cv2.connectedComponents((person[0, 0] > 0.5).byte().cpu().numpy(), connectivity=4)[1]).to(
        person.device
    )
    touching = parts[seed[0, 0] & (parts > 0)].unique()
    return F.max_pool2d(torch.isin(parts, touching).float()[None, None], 9, 1, 4)
