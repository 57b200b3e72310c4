"""The layers that take a painting to two and four times its size, with the lines and the grain of its medium."""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.layers import SLOPE, convolve
from ctlgan_hub.pictures.geometry import Size, resize, scaled, size_of
from ctlgan_hub.pictures.tensors import clamped, luminance

NOISE_MAPS = 4
WAVES = 8  # ruled patterns, each in its own direction
_PERIODS = (3.2, 5.0)  # theirs in turn, in pixels at twice the painting's size
_GUIDE_GAIN = 8.0
_OUTPUT_GAIN = 0.25


class Finish(nn.Module):
    """It works from the decoder's last features and the photo's finest detail, and adds only what is too fine for
    the painting: reduced again, its result is nearly that painting.

    Example:
        >>> Finish(32, 32)(torch.zeros(1, 3, 64, 48), torch.zeros(1, 32, 64, 48), torch.zeros(1, 1, 128, 96), 4).shape
        torch.Size([1, 3, 256, 192])
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        half = width // 2
        given = 1 + NOISE_MAPS + 3 + WAVES
        shapes = [(width, channels), (width, width), (half + WAVES, width), (half, given), (half, half), (half, half)]
        self.weights = nn.ParameterList(torch.randn(*shape, 3, 3) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(outputs) for outputs, _ in shapes)
        self.colour = nn.Parameter(torch.zeros(3, half, 3, 3))
        self.grain = nn.Parameter(torch.zeros(4, half, 3, 3))

    def forward(
        self,
        painting: Tensor,
        features: Tensor,
        guide: Tensor,
        scale: int,
        noise: Tensor | None = None,
        size: Size | None = None,
    ) -> Tensor:
        """`scale` is 2 or 4. `guide` is the photo's brightness and, like `noise`, twice the size of the painting.

        `size` is the result's, if not `scale` times the painting's.
        """
        size = size or scaled(size_of(painting), scale)
        if noise is None:
            noise = torch.randn(len(guide), NOISE_MAPS, *guide.shape[2:], device=guide.device)
        x = F.leaky_relu_(self._layer(0, features), SLOPE)
        x = x + F.leaky_relu_(self._layer(1, x, dilation=2), SLOPE)
        enlarged, detail = _doubled(painting), _GUIDE_GAIN * (guide - _doubled(F.avg_pool2d(guide, 2)))
        coarse = self._layer(2, x).split([WAVES, self.colour.shape[1]], 1)
        phases, x = (_doubled_features(y) for y in coarse)
        given = torch.cat([y.to(x.dtype) for y in (detail, noise.expand(len(detail), -1, -1, -1), enlarged)], 1)
        stacked = torch.cat([given.contiguous(memory_format=torch.channels_last), _waves(phases)], 1)
        x = F.leaky_relu_(self._layer(3, stacked).add_(x), SLOPE)
        x = F.leaky_relu_(self._layer(5, F.leaky_relu_(self._layer(4, x), SLOPE)).add_(x), SLOPE)
        colour, grain = convolve(x, _OUTPUT_GAIN * torch.cat([self.colour, self.grain])).contiguous().split([3, 4], 1)
        twice = _agreeing(enlarged + colour, painting)
        if scale == 2:
            return clamped(resize(twice, size, "bicubic"))
        grey = luminance(twice)
        finest = _agreeing(_doubled(grey) + F.pixel_shuffle(grain, 2), grey)
        return clamped(resize(twice - grey, size) + resize(finest, size, "bicubic"))

    def _layer(self, index: int, x: Tensor, dilation: int = 1) -> Tensor:
        return convolve(x, self.weights[index], self.biases[index], dilation)


def _waves(phases: Tensor) -> Tensor:
    """Parallel lines, bent by the `phases`. Convolutions alone cannot keep an engraver's lines unbroken."""
    return (phases + _straight(size_of(phases), phases.device, phases.dtype)).sin()


@lru_cache(maxsize=3)
@torch.inference_mode(False)
def _straight(size: Size, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The phases of unbent lines, within half a turn of zero so that half precision holds them."""
    angles = torch.arange(WAVES) * math.pi / WAVES
    columns, rows = (torch.arange(side)[:, None] / angles.new_tensor(_PERIODS).repeat(WAVES // 2) for side in size)
    turns = (rows * angles.cos())[:, None] + columns * angles.sin()
    return turns.sub_(turns.round()).mul_(2 * math.pi).to(device, dtype)[None].permute(0, 3, 1, 2)


def _doubled(pictures: Tensor) -> Tensor:
    return resize(pictures, scaled(size_of(pictures), 2))


def _doubled_features(x: Tensor) -> Tensor:
    """In their own layout and precision."""
    with torch.autocast(x.device.type, enabled=False):
        return F.interpolate(x.contiguous(memory_format=torch.channels_last), scale_factor=2, mode="bilinear")


def _agreeing(fine: Tensor, coarse: Tensor) -> Tensor:
    """One step of back-projection: `fine`, less what sets it apart from `coarse` at that one's size."""
    return clamped(fine + _doubled(coarse - F.avg_pool2d(clamped(fine), 2)))
