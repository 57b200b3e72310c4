"""MTCNN's cascade (Zhang et al. 2016), on facenet-pytorch's three networks.

That package's own cascade cuts out candidates one by one and runs each network on everything at once, which takes a
CPU three times as long as this.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from facenet_pytorch import ONet, PNet, RNet
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import nms

from ctlgan_hub.models.features.weights import package_weights

SMALLEST_FACE = 20  # pixels
WINDOW, MIDDLE, PATCH = 12, 24, 48  # what the three networks read
_STEP = 0.709  # from one level of the pyramid to the next
_CACHED = 40_000  # pixels that a network reads at once, so that its features stay in the CPU's cache


class Found(NamedTuple):
    """A box (left, top, right, bottom), its score, and five rough (x, y) landmarks."""

    box: np.ndarray
    score: float
    points: np.ndarray


@cache
def networks() -> tuple[nn.Module, ...]:
    with torch.random.fork_rng(devices=[]):
        stages = {"pnet": PNet(pretrained=False), "rnet": RNet(pretrained=False), "onet": ONet(pretrained=False)}
    for name, network in stages.items():
        network.load_state_dict(package_weights("facenet_pytorch", f"data/{name}.pt"))
    return tuple(network.eval().to(memory_format=torch.channels_last) for network in stages.values())


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def find_boxes(
    picture: Image.Image, odds_needed: Sequence[float] = (0.6, 0.7, 0.7), smallest: float = SMALLEST_FACE
) -> list[Found]:
    """Every face of an RGB picture, largest first. `odds_needed` are the scores that pass each network.

    Most of the work is for the `smallest` faces, in pixels.
    """
    levels, size = _pyramid(picture), torch.tensor(picture.size)
    skipped = min(max(int(math.log(SMALLEST_FACE / smallest, _STEP)), 0), len(levels) - 2)
    proposals = (_propose(level, size, odds_needed[0]) for level in levels[1:][skipped:])
    boxes, scores = map(torch.cat, zip(*proposals, strict=True))
    boxes = boxes[nms(boxes, scores, 0.7)]
    for network, side, needed in zip(networks()[1:], (MIDDLE, PATCH), odds_needed[1:], strict=True):
        if not len(boxes):
            return []
        squares = _squared(boxes)
        batches = _patches(levels, squares, side).split(_CACHED // side**2)
        shifts, *marks, odds = map(torch.cat, zip(*map(network, batches), strict=True))
        kept = (odds[:, 1] > needed).nonzero()[:, 0]
        if side == MIDDLE:
            kept = kept[nms(squares[kept], odds[kept, 1], 0.7)]
        squares, scores = squares[kept], odds[kept, 1]
        boxes = _shifted(squares, shifts[kept])
    points = squares[:, None, :2] + marks[0][kept].view(-1, 2, 5).mT * _sides(squares)[:, None]
    found = [
        Found(boxes[i].double().numpy(), float(scores[i]), points[i].double().numpy()) for i in _apart(boxes, scores)
    ]
    return sorted(found, key=lambda face: -np.prod(face.box[2:] - face.box[:2]))


def _pyramid(picture: Image.Image) -> list[Tensor]:
    """The picture, then each size at which a window holds a face, as [1, 3, height, width] in about [-1, 1]."""
    levels, scale = [torch.from_numpy(np.array(picture))[None].permute(0, 3, 1, 2)], WINDOW / SMALLEST_FACE
    while min(picture.size) * scale >= WINDOW:
        shape = [int(side * scale + 1) for side in picture.size[::-1]]
        levels.append(F.interpolate(levels[max(len(levels) - 3, 0)], shape, mode="bilinear", antialias=True))
        scale *= _STEP
    return [level.float().sub_(127.5).div_(128) for level in levels]


def _propose(level: Tensor, size: Tensor, needed: float) -> tuple[Tensor, Tensor]:
    """The boxes and scores of the windows, every second pixel, that may hold a face."""
    height, width = level.shape[2:]
    rows = 2 * max(2 * _CACHED // width // 2, WINDOW)
    strips = [level[:, :, top : top + rows + WINDOW - 2] for top in range(0, height - WINDOW + 2, rows)]
    shifts, odds = (torch.cat(x, 2)[0] for x in zip(*map(networks()[0], strips), strict=True))
    y, x = (odds[1] >= needed).nonzero().T
    corners, scores = 2 * torch.stack([x, y], 1), odds[1, y, x]
    windows = torch.cat([corners, corners + WINDOW], 1) * (size / torch.tensor([width, height])).repeat(2)
    kept = nms(windows, scores, 0.5)
    return _shifted(windows, shifts[:, y, x].T)[kept], scores[kept]


def _patches(levels: Sequence[Tensor], squares: Tensor, side: int) -> Tensor:
    """Each square at `side` px, read from the smallest level that has as much detail, and cut to the picture."""
    height, width = levels[0].shape[2:]
    scales = torch.tensor([level.shape[3] / width for level in levels[1:]])
    chosen = (_sides(squares)[:, :1] * scales >= side).sum(1)
    edges = (2 * squares / torch.tensor([width, height] * 2) - 1).clamp(-1, 1)
    x, y = edges[:, :2, None].lerp(edges[:, 2:, None], (torch.arange(side) + 0.5) / side).unbind(1)
    grids = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), 3)
    patches = torch.empty(len(squares), 3, side, side, memory_format=torch.channels_last)
    for index in chosen.unique().tolist():
        grid = grids[rows := chosen == index]
        patches[rows] = F.grid_sample(levels[index].expand(len(grid), -1, -1, -1), grid, "bilinear", "border", False)
    return patches


def _sides(boxes: Tensor) -> Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def _shifted(boxes: Tensor, shifts: Tensor) -> Tensor:
    return boxes + shifts * _sides(boxes).repeat(1, 2)


def _squared(boxes: Tensor) -> Tensor:
    centres, half = (boxes[:, :2] + boxes[:, 2:]) / 2, _sides(boxes).amax(1, keepdim=True) / 2
    return torch.cat([centres - half, centres + half], 1)


def _apart(boxes: Tensor, scores: Tensor) -> list[int]:
    """The best boxes of which none lies mostly inside another."""
    shared = (boxes[:, None, 2:].minimum(boxes[:, 2:]) - boxes[:, None, :2].maximum(boxes[:, :2])).relu().prod(2)
    areas = _sides(boxes).prod(1)
    clash = shared > 0.7 * areas[:, None].minimum(areas)
    kept: list[int] = []
    for index in scores.argsort(descending=True, stable=True).tolist():
        if not clash[index, kept].any():
            kept.append(index)
    return kept
