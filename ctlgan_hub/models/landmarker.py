"""Dense landmarks, from the built-in encoder's features. Like the parser, the model serves every style."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.pictures.geometry import places, size_of

# The points are those of the picture's left side, their mirror images on the right, and those of the middle line.
SIDE = 32
OUTLINE = range(10)  # from the temple down to beside the chin
EYE = range(10, 18)  # the outer corner, the upper lid, the inner corner and the lower lid
BROW = range(18, 23)
NOSE = range(23, 25)  # the widest point of a wing, and its base
MOUTH = range(25, 32)  # the corner; two on the upper lip's outside; each lip's inside; two on the lower lip's outside
FOREHEAD, BRIDGE, RIDGE, NOSE_TIP, NOSE_BASE, LIP_TOP, MOUTH_TOP, MOUTH_BOTTOM, LIP_BOTTOM, CHIN = range(64, 74)
POINTS = 74
LIPS = [*MOUTH, *(point + SIDE for point in MOUTH), LIP_TOP, MOUTH_TOP, MOUTH_BOTTOM, LIP_BOTTOM]

# It reads a square of the aligned frame, from the forehead down: its side in pixels, half its side, and its middle's y.
WINDOW, WINDOW_HALF, WINDOW_DROP = 128, 0.8, 0.2

_KERNELS = ((3, 3), (3, 3, 3), (3, 3), (1,))  # of each level's convolutions, coarsest first
_USAGE = "from ctlgan_hub.models.landmarker import Landmarker\n\nmodel = Landmarker.from_pretrained({source})"
_BASIS = (
    "It reads the built-in encoder's backbone. Its faces were model-labelled by MediaPipe's face mesh (Apache-2.0), "
    "and include drawings from Minivision's photo2cartoon."
)


def both(points: Sequence[int]) -> list[int]:
    """Points of the left side, and then their mirror images."""
    return [*points, *(point + SIDE for point in points)]


def mirrored(points: Tensor) -> Tensor:
    """The landmarks of the same faces in a mirror."""
    return points[:, [*range(SIDE, 2 * SIDE), *range(SIDE), *range(2 * SIDE, POINTS)]] * points.new_tensor([-1, 1, 1])


class Landmarks(NamedTuple):
    """
    Attributes:
        points: [batch, points, 3]: x and y in a picture that runs from -1 to 1, and depth away from the viewer.
        maps: The log of the chance that each point is in each cell, [batch, points, height, width].
    """

    points: Tensor
    maps: Tensor


class Landmarker(HubModel):
    """A feature pyramid that gives each point a heat map. A point is its map's centre of mass.

    Example:
        >>> stages = [torch.zeros(1, width, 32 >> n, 32 >> n) for n, width in enumerate((64, 128, 256, 256))]
        >>> Landmarker()(stages).points.shape
        torch.Size([1, 74, 3])
    """

    card = Card("Finds 74 points of a face in three dimensions, in photos, paintings and cartoons.", _BASIS, _USAGE)

    @register_to_config
    def __init__(
        self, widths: Sequence[int] = (64, 128, 256, 256), width: int = 96, format_version: int = FORMAT_VERSION
    ) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(_layer(inputs, width, 1) for inputs in reversed(widths))
        self.levels = nn.ModuleList(
            nn.Sequential(*(_layer(width, width, kernel) for kernel in kernels)) for kernels in _KERNELS
        )
        self.output = nn.Conv2d(width, 2 * POINTS, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, stages: Sequence[Tensor]) -> Landmarks:
        """From a backbone's features, finest first."""
        x = None
        for stage, lateral, level in zip(reversed(stages), self.laterals, self.levels, strict=True):
            own = lateral(stage)
            x = own if x is None else own + F.interpolate(x, own.shape[2:], mode="bilinear").to(own.dtype)
            x = x + level(x)
        logits, depths = self.output(x).float().flatten(2).chunk(2, 1)
        with torch.autocast(logits.device.type, enabled=False):
            maps = logits.log_softmax(2)
            chances, cells = maps.exp(), places(torch.eye(2, 3, device=maps.device), size_of(stages[0])).flatten(1, 2)
            points = torch.cat([chances @ cells, (chances * depths).sum(2, keepdim=True)], 2)
        return Landmarks(points, maps.unflatten(2, stages[0].shape[2:]))


def _layer(inputs: int, width: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, width, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU())
