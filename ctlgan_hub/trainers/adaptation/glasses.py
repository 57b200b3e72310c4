"""The exemplars' glasses, put on the faces that a style practises on.

No part of a bare face resembles a lens, so stroke matching would never ask for one. They are matched by place.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.masks import parse, snapped
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.models.landmarker import EYE, SIDE
from ctlgan_hub.pictures.geometry import places, sample, size_of
from ctlgan_hub.pictures.tensors import luminance, ramp
from ctlgan_hub.trainers.adaptation.exemplars import Exemplar, views

_LEAST = 0.01  # of the aligned frame
_OUTLINE = (0.15, 0.5)  # of the chance of glasses


class Glasses:
    """The pair that is darkest where they all are. An average of them all would have no edges."""

    def __init__(self, exemplars: Sequence[Exemplar], device: torch.device) -> None:
        faces = views(exemplars, device, 2 * INPUT_SIZE)[0][: len(exemplars)]
        masks = torch.cat([*map(_glasses_on, faces.split(1))])
        if not (worn := masks.mean((1, 2, 3)) > _LEAST).any():
            raise CtlganError("--glasses needs exemplars that wear glasses, and none was found on these")
        faces, masks = faces[worn], masks[worn]
        typical = int((masks.mean(0) * masks * -luminance(faces)).sum((1, 2, 3)).argmax())
        self.pair, self.eyes = torch.cat([faces, masks], 1)[typical, None], _eyes(faces[typical, None])[0]

    def put_on(self, faces: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """Aligned faces and their regions, with the pair's eyes where theirs are."""
        grids = []
        for left, right in _eyes(faces):
            turn = (self.eyes[1] - self.eyes[0]) / (right - left)
            shift = self.eyes[0] - turn * left
            transform = [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]]
            grids.append(places(faces.new_tensor(transform), size_of(faces)))
        pair, mask = sample(self.pair.expand(len(faces), -1, -1, -1), torch.cat(grids)).split(3, 1)
        only_glasses = F.one_hot(torch.tensor(Region.GLASSES), len(Region)).to(regions)[:, None, None]
        return faces.lerp(pair, mask), regions.lerp(only_glasses, resized(mask, regions.shape[2]))


def _glasses_on(face: Tensor) -> Tensor:
    chance = parse(face, face.shape[2], (INPUT_SIZE,))[:, [Region.GLASSES]]
    return ramp(snapped(torch.cat([chance, 1 - chance], 1).clamp(min=0), face)[:, :1], *_OUTLINE)


def _eyes(faces: Tensor) -> list[list[complex]]:
    points = find_points(faces)[0][..., :2].float()
    sides = torch.stack([points[:, [start + x for x in EYE]].mean(1) for start in (0, SIDE)], 1)
    return [[complex(*eye) for eye in eyes] for eyes in sides.tolist()]
