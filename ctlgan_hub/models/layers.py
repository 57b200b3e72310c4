"""StyleGAN2's layers (Karras et al. 2020) in plain torch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SLOPE = 0.2
GAIN = math.sqrt(2)


class EqualisedLinear(nn.Module):
    """A linear layer that stores unit-variance weights and scales them at run time."""

    def __init__(self, inputs: int, outputs: int, bias: float = 0.0, rate: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), bias))
        self.scale = rate / math.sqrt(inputs)
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        rows = torch.addmm(self.bias, x.flatten(0, -2), self.weight.T, beta=self.rate, alpha=self.scale)
        return rows.unflatten(0, x.shape[:-1])


class Mapping(nn.Module):
    """Z to W, applied to the last axis."""

    def __init__(self, size: int, depth: int, rate: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EqualisedLinear(size, size, rate=rate) for _ in range(depth))

    def forward(self, z: Tensor) -> Tensor:
        x = z * (z.square().mean(-1, keepdim=True) + 1e-8).rsqrt()
        for layer in self.layers:
            x = F.leaky_relu(layer(x), SLOPE) * GAIN
        return x


class StyledConv(nn.Module):
    """A modulated, demodulated 3x3 convolution with noise and bias, up to its leaky ReLU.

    The activation's gain is already in the result, which saves a pass over the feature map.
    """

    blur: Tensor
    spread: Tensor

    def __init__(self, inputs: int, outputs: int, latent_size: int, upsample: bool = False) -> None:
        super().__init__()
        self.affine = EqualisedLinear(latent_size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(outputs, inputs, 3, 3))
        self.noise_strength = nn.Parameter(torch.zeros(outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.upsample = upsample
        taps = torch.tensor([1.0, 3.0, 3.0, 1.0]) / 4
        blur = torch.outer(taps, taps)[None, None]
        self.register_buffer("blur", blur, persistent=False)
        self.register_buffer("spread", F.conv2d(torch.eye(9).view(9, 1, 3, 3), blur, padding=3).flatten(1), False)

    def forward(self, x: Tensor, w: Tensor, noise: Tensor | None) -> Tensor:
        style = self.affine(w)
        energy = style.square() @ self.weight.square().sum((2, 3)).T
        gain = GAIN * (energy + 1e-8 * self.weight[0].numel()).rsqrt()
        if len(style) == 1:
            y = self._convolve(x, self.weight * (gain.T * style)[:, :, None, None])
        else:
            # Scaling the features in place of the weights keeps one dense convolution for the whole batch.
            y = self._convolve(x * style.to(x.dtype)[:, :, None, None], self.weight)
            y = y * gain.to(x.dtype)[:, :, None, None]
        if noise is None:
            noise = torch.randn(len(y), 1, *y.shape[2:], device=y.device, dtype=y.dtype)
        strength, bias = ((GAIN * p).to(y.dtype)[:, None, None] for p in (self.noise_strength, self.bias))
        return y.addcmul_(noise.to(y.dtype), strength).add_(bias)

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        if not self.upsample:
            return F.conv2d(x, weight.to(x.dtype, memory_format=torch.channels_last), padding=1)
        weight = weight.transpose(0, 1)
        if x.is_cuda:
            # Tensor cores make one dense 6x6 kernel, the 3x3 one already blurred, cheaper than a depthwise pass.
            weight = (weight.flatten(2) @ self.spread).unflatten(2, (6, 6))
            return F.conv_transpose2d(x, weight.to(x.dtype, memory_format=torch.channels_last), stride=2, padding=2)
        y = F.conv_transpose2d(x, weight.to(x.dtype, memory_format=torch.channels_last), stride=2)
        return F.conv2d(y, self.blur.to(y.dtype).repeat(y.shape[1], 1, 1, 1), padding=1, groups=y.shape[1])


class ToRGB(nn.Module):
    """A modulated 1x1 convolution that adds to the picture made so far."""

    def __init__(self, inputs: int, latent_size: int) -> None:
        super().__init__()
        self.affine = EqualisedLinear(latent_size, inputs, bias=1.0)
        self.weight = nn.Parameter(torch.randn(3, inputs))
        self.bias = nn.Parameter(torch.zeros(3))

    def forward(self, x: Tensor, w: Tensor, picture: Tensor | None) -> Tensor:
        style, weight = self.affine(w)[:, :, None, None], self.weight[:, :, None, None] / math.sqrt(x.shape[1])
        if len(style) == 1:
            y = F.conv2d(x, (weight * style).to(x.dtype))
        else:
            y = F.conv2d(x * style.to(x.dtype), weight.to(x.dtype))
        y = y + self.bias[:, None, None]
        return y if picture is None else y + upsample(picture)


def upsample(x: Tensor) -> Tensor:
    """StyleGAN2's 2x upsampling: its [1, 3, 3, 1] filter is bilinear interpolation with zeros outside."""
    return F.interpolate(F.pad(x, (1, 1, 1, 1)), scale_factor=2, mode="bilinear")[:, :, 2:-2, 2:-2]
