"""Windows on the exemplars at one scale, which are all that a style is shown of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.align import cut
from ctlgan_hub.faces.masks import parse
from ctlgan_hub.faces.parsing import area, beardedness
from ctlgan_hub.losses.strokes import PARTS, STRIDE, parts_of
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.adaptation.exemplars import Exemplar

WIDE = 384  # the side of the frame that windows are cut from, where the aligned one's is 256
_LEFT, _TOP = 64, 48  # of the aligned frame in it
MOST_ENLARGEMENT = 1.3  # of an artwork's own pixels; beyond it, a style would learn to blur
_BACKGROUND_ODDS = 15  # against the parser, which takes brushwork beside a head for hair
_BEARD_REACH = 5  # places
_PADDING_REACH = 2  # places
_PADDING_WEIGHT = 0.02  # it stands in for the background of artworks that show none
_SHARES = (0.3, 0.07, 0.03, 0.05, 0.22, 0.11, 0.22)  # of the windows that are centred on each of the `PARTS`


class Windows(NamedTuple):
    """`parts` and `weights`, of how much a place counts, have a pixel for each `STRIDE` of the pictures'."""

    pictures: Tensor
    parts: Tensor
    weights: Tensor


class Surroundings:
    """An exemplar's head with its hat, its shoulders and the background around them."""

    def __init__(self, exemplar: Exemplar, faces: bool, device: torch.device) -> None:
        self.exemplar, self.device = exemplar, device
        self.parts = torch.full((1, len(PARTS), 1, 1), 1 / len(PARTS), device=device)
        self.plain = torch.ones(1, 1, 1, 1, device=device)  # where it is not bearded, which no sitter should be made
        if faces:
            picture = self._cut(WIDE)[0]
            regions = resized(parse(picture, INPUT_SIZE, (192, 256)), WIDE // STRIDE)
            regions[:, Region.BACKGROUND] *= _BACKGROUND_ODDS
            self.parts = parts_of(regions / regions.sum(1, keepdim=True))
            down = 2 * (torch.arange(WIDE, device=device)[:, None] - _TOP) / INPUT_SIZE - 1
            skin = area(regions, Region.SKIN)
            beard = skin * resized(beardedness(picture, resized(skin, WIDE), down), WIDE // STRIDE)
            self.plain = 1 - skin.round() * F.max_pool2d(beard, _BEARD_REACH, 1, _BEARD_REACH // 2).round()

    def _cut(self, side: int) -> tuple[Tensor, Tensor]:
        face = self.exemplar.face
        to_face = np.array([[WIDE / side, 0, -_LEFT], [0, WIDE / side, -_TOP], [0, 0, 1]])
        shrink = face.crop.width / INPUT_SIZE
        wide = cut(self.exemplar.picture, face.transform @ np.diag([shrink, shrink, 1]) @ to_face, side)
        return to_tensor([wide.crop], self.device), to_tensor([wide.valid.convert("RGB")], self.device)[:, :1] / 2 + 0.5

    def at(self, scale: float) -> Windows:
        """The whole of it, at `scale` times the size that faces are painted at, or as near to that as it bears."""
        bearable = max(MOST_ENLARGEMENT * self.exemplar.side / INPUT_SIZE, 1)
        cells = round(WIDE / STRIDE * min(scale, bearable))
        picture, valid = self._cut(cells * STRIDE)
        valid = resized(valid, cells)
        inside, outside = (1 - F.max_pool2d(x, 2 * _PADDING_REACH + 1, 1, _PADDING_REACH) for x in (1 - valid, valid))
        parts = resized(self.parts, cells).lerp(torch.eye(len(PARTS), device=self.device)[-1, :, None, None], outside)
        return Windows(picture, parts, inside.floor() * resized(self.plain, cells) + _PADDING_WEIGHT * outside.floor())


def cut_windows(exemplars: Sequence[Surroundings], scale: float, count: int, side: int) -> Windows:
    """Every exemplar and every part has its share of them, and half are mirrored."""
    wholes, windows, cells = [x.at(scale) for x in exemplars], [], side // STRIDE
    wanted = np.searchsorted(np.cumsum(_SHARES), np.arange(count) * 0.618 % 1)  # evenly spread, however few
    for index, part in enumerate(wanted.tolist()):
        whole = wholes[index % len(wholes)]
        size = whole.parts.shape[2]
        odds = (whole.parts[0, part].square() + 1e-4) * whole.weights[0, 0] + 1e-9
        centre = divmod(int(odds.flatten().cpu().multinomial(1)), size)
        top, left = (min(max(x - cells // 2, 0), size - cells) for x in centre)
        window = [
            x[:, :, top * n : (top + cells) * n, left * n : (left + cells) * n]
            for x, n in zip(whole, (STRIDE, 1, 1), strict=True)
        ]
        windows.append([x.flip(3) for x in window] if torch.rand(()) < 0.5 else window)
    return Windows(*map(torch.cat, zip(*windows, strict=True)))
