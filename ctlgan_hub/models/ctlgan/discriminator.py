"""StyleGAN2's residual discriminator (Karras et al. 2020), which a converted base may bring."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.devices import compute_dtype
from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.filters import blur, blur_kernel
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import GAIN, SLOPE, EqualisedLinear, one_at_a_time

GROUP = 4  # pictures that share a minibatch deviation
_BATCHED_FROM = 64  # px; from there down, the weights outweigh one picture's features


class EqualisedConv(nn.Module):
    """A convolution that stores unit-variance weights. `gain` scales its result at no cost."""

    def __init__(
        self, inputs: int, outputs: int, side: int, stride: int = 1, gain: float = GAIN, bias: bool = True
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, side, side))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.gain, self.scale = gain, gain / math.sqrt(inputs * side**2)
        self.stride, self.padding = stride, side // 2 if stride == 1 else 0

    def forward(self, x: Tensor) -> Tensor:
        weight = (self.weight * self.scale).to(x.dtype, memory_format=torch.channels_last)
        bias = None if self.bias is None else (self.bias * self.gain).to(x.dtype)
        return F.conv2d(x, weight, bias, self.stride, self.padding)


class ResidualBlock(nn.Module):
    """Halves the resolution. The sum's 1 / sqrt(2) is in the gains of its two branches."""

    kernel: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = EqualisedConv(inputs, inputs, 3)
        self.down = EqualisedConv(inputs, outputs, 3, stride=2, gain=1)
        self.skip = EqualisedConv(inputs, outputs, 1, gain=1 / GAIN, bias=False)
        self.register_buffer("kernel", blur_kernel(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        y = F.leaky_relu_(self.down(blur(F.leaky_relu_(self.conv(x), SLOPE), self.kernel, padding=2)), SLOPE)
        return self.skip(blur(x, self.kernel, padding=1, stride=2)).add_(y)


class Discriminator(HubModel):
    """From pictures in [-1, 1] to one logit each.

    Args:
        resolution: Side of a picture.
        widths: Channels at 4, 8, ... `resolution` px.

    Example:
        >>> Discriminator(64, (8, 8, 8, 4, 4))(torch.zeros(2, 3, 64, 64)).shape
        torch.Size([2, 1])
    """

    card = Card("Judges a generator's pictures while a style is learned.")

    @register_to_config
    def __init__(
        self,
        resolution: int = 256,
        widths: Sequence[int] = (512, 512, 512, 512, 512, 256, 128),
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        if resolution != 2 << len(widths):
            raise ModelError(f"{len(widths)} widths make a {2 << len(widths)} px discriminator, not {resolution} px")
        self.from_rgb = EqualisedConv(3, widths[-1], 1)
        self.blocks = nn.ModuleList(ResidualBlock(*pair) for pair in pairwise(reversed(widths)))
        self.last = EqualisedConv(widths[0] + 1, widths[0], 3)
        self.hidden = EqualisedLinear(16 * widths[0], widths[0])
        self.output = EqualisedLinear(widths[0], 1)

    def forward(self, pictures: Tensor) -> Tensor:
        x = self.features(pictures, 4).float()
        with torch.autocast(x.device.type, enabled=False):
            x = F.leaky_relu(self.last(torch.cat([x, minibatch_deviation(x)], 1)), SLOPE)
            return self.output(F.leaky_relu(self.hidden(x.flatten(1)), SLOPE) * GAIN)

    def features(self, pictures: Tensor, side: int) -> Tensor:
        """The feature map of `side` px. The blocks under it are not run."""
        x = pictures.to(compute_dtype(self.from_rgb.weight), memory_format=torch.channels_last)
        if one_at_a_time(x, self.config.widths[-1] * self.config.resolution**2):
            x = torch.cat([self.features(picture, max(side, _BATCHED_FROM)) for picture in x.split(1)])
        else:
            x = F.leaky_relu_(self.from_rgb(x), SLOPE)
        for index, block in enumerate(self.blocks):
            if self.config.resolution >> index == x.shape[2] > side:
                x = block(x)
        return x


def minibatch_deviation(x: Tensor) -> Tensor:
    """One channel that tells each picture how much the pictures of its group differ."""
    size = max(size for size in range(1, GROUP + 1) if len(x) % size == 0)
    deviation = (x.unflatten(0, (size, -1)).var(0, correction=0) + 1e-8).sqrt().mean((1, 2, 3), keepdim=True)
    return deviation.repeat(size, 1, *x.shape[2:])
