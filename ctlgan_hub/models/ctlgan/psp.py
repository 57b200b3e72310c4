"""The feature extractor that CtlGAN takes from pSp (Richardson et al. 2021), and a structure code read from it."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.ctlgan.irse import IrSe
from ctlgan_hub.models.layers import SLOPE

SIDE = 256  # of the pictures that the extractor reads
_GRIDS = (64, 32, 16)  # of the pyramid's levels
_FIRST_LATENTS = (7, 3, 0)  # that each level gives: the coarsest level gives the decoder's first layers


class Pyramid(nn.Module):
    """An FPN on an IR-SE network, as wide as its last stage."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.stages = IrSe(widths, depths)
        self.laterals = nn.ModuleList(nn.Conv2d(width, widths[3], 1) for width in widths[1:3])

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Features at strides 4, 8 and 16."""
        _, *levels = self.stages(pictures)
        for level in (1, 0):
            lateral = self.laterals[level](levels[level])
            above = F.interpolate(levels[level + 1], lateral.shape[2:], mode="bilinear", align_corners=True)
            levels[level] = lateral + above.to(lateral.dtype)
        return levels


class Tokens(nn.Module):
    """One vector for each decoder layer: convolutions of its own halve a level of the pyramid down to one cell."""

    def __init__(self, channels: int, count: int, size: int) -> None:
        super().__init__()
        self.levels = [sum(index < first for first in _FIRST_LATENTS) for index in range(count)]
        self.funnels = nn.ModuleList(self._funnel(channels, size, _GRIDS[level]) for level in self.levels)

    @staticmethod
    def _funnel(channels: int, size: int, grid: int) -> nn.Sequential:
        layers = nn.Sequential()
        for index in range(int(math.log2(grid))):
            layers.append(nn.Conv2d(size if index else channels, size, 3, 2, 1)).append(nn.LeakyReLU())
        return layers

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        cells = [funnel(pyramid[level]) for funnel, level in zip(self.funnels, self.levels, strict=True)]
        return torch.stack(cells, 1).flatten(2)


class StructureHead(nn.Module):
    """A structure code from the pyramid and the pixels.

    A StyleGAN2's channels have scales of their own, so `mean` and `deviation` hold those of its 32 px features.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        self.pixels = nn.Conv2d(3, size, 8, 8)
        self.detail = nn.Conv2d(channels, size, 2, 2)
        self.context = nn.Conv2d(channels, size, 1)
        self.merge = nn.Sequential(
            nn.GroupNorm(1, size),
            nn.Conv2d(size, size, 3, padding=1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(size, size, 3, padding=1),
        )
        self.register_buffer("mean", torch.zeros(size, 1, 1))
        self.register_buffer("deviation", torch.ones(size, 1, 1))

    def forward(self, pictures: Tensor, pyramid: Sequence[Tensor]) -> Tensor:
        code = self.pixels(pictures) + self.merge(self.detail(pyramid[0]) + self.context(pyramid[1]))
        return self.mean + self.deviation * code
