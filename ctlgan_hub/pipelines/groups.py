"""The parts of a view that are coloured alike."""

from enum import IntEnum

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.masks import CAREFUL, joined_to, parse, snapped
from ctlgan_hub.faces.parsing import area, beardedness
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.geometry import places, resize, size_of
from ctlgan_hub.pictures.tensors import ramp
from ctlgan_hub.pipelines.views import View


class Group(IntEnum):
    SKIN = 0
    BEARD = 1
    NECK = 2
    LIPS = 3
    HAIR = 4
    EYES_AND_TEETH = 5
    CLOTHES = 6  # and hats, hands and other people: whatever has no one colour
    BACKGROUND = 7


# The parts whose outlines are moved onto the photo's edges: flesh, which is every other region, and these.
_HAIR, _CLOTHES, _BACKGROUND = (Region.HAIR,), (Region.CLOTHES, Region.HAT), (Region.BACKGROUND,)
_FLESH = tuple(region for region in Region if region not in (*_HAIR, *_CLOTHES, *_BACKGROUND))
# Places are in the aligned frame, from -1 to 1, and each pair is where something starts and where it is whole.
_OWN_SKIN = (1.05, 0.85)  # across; further out, skin is a hand or a neighbour's
_SHOULDERS = 1.05  # down
_SURE_BODY = (0.85, 0.98)  # of the chance of a person


def mean_in(pictures: Tensor, masks: Tensor) -> Tensor:
    """[masks, channels, 1, 1]: one picture's mean in each mask."""
    weights = masks[0].flatten(1)
    return (weights @ pictures[0].flatten(1).T / (weights.sum(1, keepdim=True) + 1e-3))[:, :, None, None]


def view_regions(photo: Tensor, view: View) -> Tensor:
    """The parser's chance of each `Region`."""
    return parse(photo, view.face_side(size_of(photo)), CAREFUL[:1] if view.frame == "face" else CAREFUL)


def group_masks(photo: Tensor, view: View, regions: Tensor | None = None) -> Tensor:
    """A mask of each `Group`, at the size of `photo`. In a whole photo, people are all `CLOTHES`."""
    size, regions = size_of(photo), view_regions(photo, view) if regions is None else regions
    outlined = torch.cat([area(regions, *names) for names in (_FLESH, _HAIR, _CLOTHES, _BACKGROUND)], 1)
    if view.frame == "portrait":
        outlined = _one_whole_sitter(outlined, places(photo.new_tensor(view.to_face), size_of(outlined)))
    flesh, hair, clothes, background = snapped(outlined, photo).split(1, 1)
    if view.frame == "photo":
        return F.pad(torch.cat([1 - background, background], 1), (0, 0, 0, 0, Group.CLOTHES, 0))
    across, down = places(photo.new_tensor(view.to_face), size).unbind(3)
    own = ramp(across.abs(), *_OWN_SKIN)
    flesh, clothes = own * flesh, clothes + (1 - own) * flesh

    parts = [area(regions, Region.NECK), area(regions, Region.LIPS), area(regions, Region.EYES, Region.MOUTH)]
    shares = torch.cat(parts, 1) / (area(regions, *_FLESH) + 1e-4)
    neck, lips, eyes = (flesh * resize(shares, size)).split(1, 1)
    skin = flesh - neck - lips - eyes
    beard = skin * beardedness(photo, skin, down)
    return torch.cat([skin - beard, beard, neck, lips, hair, eyes, clothes, background], 1)


def _one_whole_sitter(outlined: Tensor, in_face: Tensor) -> Tensor:
    """Without people who stand apart, and with no holes in the body: what is under a shoulder is clothes."""
    sitter = joined_to(1 - outlined[:, -1:], in_face.norm(dim=3)[None] < 0.5)
    flesh, hair, clothes = (sitter * outlined[:, :-1]).split(1, 1)
    person = flesh + hair + clothes
    body = (ramp(person, *_SURE_BODY) * (in_face[..., 1] > _SHOULDERS)).cpu().cummax(2).values.to(person)
    whole = person.maximum(body)
    return torch.cat([flesh, hair, clothes + whole - person, 1 - whole], 1)
