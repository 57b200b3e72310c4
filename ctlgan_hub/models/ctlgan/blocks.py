"""The decoder's layers of one resolution, run whole or a strip at a time."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.filters import upsample
from ctlgan_hub.models.layers import SLOPE, StyledConv, ToRGB

LARGEST_WHOLE = 2**24  # bytes in a feature map
STRIP = 2**22  # values in a strip of one
_HALO = 2  # rows of the input, beyond a strip's own, that reach it


class Block(nn.Module):
    """Each method takes the w of `up`, `conv` and `rgb`, and the noise of `up` and `conv`."""

    def __init__(self, inputs: int | None, width: int, latent_size: int, has_rgb: bool, shared_noise: bool) -> None:
        super().__init__()
        self.width = width
        self.up = StyledConv(inputs, width, latent_size, True, shared_noise) if inputs else None
        self.conv = StyledConv(width, width, latent_size, False, shared_noise)
        self.rgb = ToRGB(width, latent_size) if has_rgb else None

    def forward(
        self, x: Tensor, w: Sequence[Tensor], noise: Sequence[Tensor | None], picture: Tensor | None, keep: bool
    ) -> tuple[Tensor | None, Tensor | None]:
        """The features, if `keep`, and the picture so far."""
        size = 4 * self.width * x.shape[2] * x.shape[3] * x.itemsize
        if x.is_cpu and len(x) == 1 and size > LARGEST_WHOLE and self.rgb is not None and not torch.is_grad_enabled():
            return self._in_strips(x, w, noise, picture, keep)
        x, picture = self.emit(self.convolve(x, w, noise), w, picture)
        return x if keep else None, picture

    def convolve(self, x: Tensor, w: Sequence[Tensor], noise: Sequence[Tensor | None]) -> Tensor:
        """The features, before their last activation."""
        if self.up is not None:
            x = F.leaky_relu_(self.up(x, w[0], noise[0]), SLOPE)
        return self.conv(x, w[1], noise[1])

    def emit(self, x: Tensor, w: Sequence[Tensor], picture: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The activated features, and the picture with their share added."""
        x = F.leaky_relu_(x, SLOPE)
        return x, None if self.rgb is None else self.rgb(x, w[2], picture)

    def _in_strips(
        self, x: Tensor, w: Sequence[Tensor], noise: Sequence[Tensor | None], picture: Tensor | None, keep: bool
    ) -> tuple[Tensor | None, Tensor]:
        """A CPU spends longer allocating and fetching a large map than convolving it. A strip stays in its cache."""
        assert self.up is not None and self.rgb is not None
        height, width = x.shape[2:]
        shape, step = (2 * height, 2 * width), max(STRIP // (4 * self.width * width), 1)
        first, second = (x.new_empty(1, 1, *shape).normal_() if given is None else given for given in noise)
        features = x.new_empty(1, *shape, self.width).permute(0, 3, 1, 2) if keep else None
        result = self.rgb.bias.new_zeros(1, 3, *shape) if picture is None else upsample(picture)
        for start in range(0, height, step):
            low, high = max(start - _HALO, 0), min(start + step + _HALO, height)
            top, bottom = 2 * start, 2 * min(start + step, height)
            above = max(top - 1, 0)
            y = self.up(x[:, :, low:high], w[0], first[:, :, 2 * low : 2 * high])
            y = F.leaky_relu_(y[:, :, above - 2 * low : bottom + 1 - 2 * low], SLOPE)
            y = self.conv(y, w[1], second[:, :, above : bottom + 1])
            y = F.leaky_relu_(y[:, :, top - above : bottom - above], SLOPE)
            result[:, :, top:bottom] += self.rgb(y, w[2], None)
            if features is not None:
                features[:, :, top:bottom] = y
        return features, result
