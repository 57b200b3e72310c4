"""The layers that take a painting to two and four times its size, with the lines and the grain of its medium."""

import math
import os

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.layers import SLOPE, convolve
from ctlgan_hub.pictures.tensors import clamped

NOISE_MAPS = 4
_GUIDE_GAIN = 8.0
_OUTPUT_GAIN = 0.25
WAVES = int(os.environ.get("WAVES", 0))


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
        shapes = [(width, channels), (width, width), (half + WAVES, width), (half, 1 + NOISE_MAPS + 3 + WAVES), (half, half), (half, half)]
        self.weights = nn.ParameterList(torch.randn(*shape, 3, 3) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(outputs) for outputs, _ in shapes)
        self.colour = nn.Parameter(torch.zeros(3, half, 3, 3))
        self.grain = nn.Parameter(torch.zeros(4, half, 3, 3))

    def forward(self, painting: Tensor, features: Tensor, guide: Tensor, scale: int, noise: Tensor | None = None) -> Tensor:
        """`scale` is 2 or 4. `guide` is the photo's brightness and, like `noise`, twice the size of the painting."""
        if noise is None:
            noise = torch.randn(len(guide), NOISE_MAPS, *guide.shape[2:], device=guide.device)
        x = F.leaky_relu_(self._layer(0, features), SLOPE)
        x = x + F.leaky_relu_(self._layer(1, x, dilation=2), SLOPE)
        enlarged, detail = _doubled(painting), _GUIDE_GAIN * (guide - _doubled(F.avg_pool2d(guide, 2)))
        given = torch.cat([detail, noise.expand(len(detail), -1, -1, -1), enlarged], 1)
        x = _doubled(self._layer(2, x))
        if WAVES:
            x, phase = x[:, WAVES:], x[:, :WAVES]
            k = torch.arange(WAVES, device=x.device)
            angle, pitch = k * math.pi / WAVES, 2 * math.pi / (3.2 + 1.8 * (k % 2))
            rows, cols = (torch.arange(n, device=x.device) for n in x.shape[2:])
            ramp = (pitch * angle.cos())[:, None, None] * rows[:, None] + (pitch * angle.sin())[:, None, None] * cols
            given = torch.cat([given, (ramp + phase).sin()], 1)
        x = x.to(features.dtype)
        x = F.leaky_relu_(x + self._layer(3, given.to(x.dtype, memory_format=torch.channels_last)), SLOPE)
        x = F.leaky_relu_(self._layer(5, F.leaky_relu_(self._layer(4, x), SLOPE)) + x, SLOPE)
        colour, grain = convolve(x, _OUTPUT_GAIN * torch.cat([self.colour, self.grain])).float().split([3, 4], 1)
        twice = _agreeing(enlarged + colour, painting)
        return twice if scale == 2 else _agreeing(_doubled(twice) + F.pixel_shuffle(grain, 2), twice)

    def _layer(self, index: int, x: Tensor, dilation: int = 1) -> Tensor:
        return convolve(x, self.weights[index], self.biases[index], dilation)


def _doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return F.interpolate(x, scale_factor=2, mode="bilinear")


def _agreeing(fine: Tensor, coarse: Tensor) -> Tensor:
    """One step of back-projection: `fine`, less what sets it apart from `coarse` at that one's size."""
    return clamped(fine + _doubled(coarse - F.avg_pool2d(clamped(fine), 2)))
