"""StyleGAN2's layers (Karras et al. 2020) in plain torch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.filters import blur, blur_kernel, upsample

SLOPE = 0.2
GAIN = math.sqrt(2)
_LARGE_WEIGHT = 2**20  # values
_LARGE_MAP = 2**21


def one_at_a_time(batch: Tensor, values: int) -> bool:
    """Whether a batch is faster picture by picture, where one picture's feature map holds so many `values`."""
    return batch.is_cpu and len(batch) > 1 and values > _LARGE_MAP


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None, dilation: int = 1) -> Tensor:
    """A convolution that keeps the size, whose weights are stored at unit variance."""
    scaled = (weight * (GAIN / weight[0].numel() ** 0.5)).to(x.dtype, memory_format=torch.channels_last)
    padding = dilation * (weight.shape[2] // 2)
    return F.conv2d(x, scaled, bias if bias is None else bias.to(x.dtype), padding=padding, dilation=dilation)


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

    The activation's gain is already in the result, which saves a pass over the feature map. With
    `shared_noise`, all channels have one noise strength, as in StyleGAN2.
    """

    blur: Tensor
    spread: Tensor

    def __init__(
        self, inputs: int, outputs: int, latent_size: int, upsample: bool = False, shared_noise: bool = False
    ) -> None:
        super().__init__()
        self.affine = EqualisedLinear(latent_size, inputs, bias=1.0)
        weight = torch.randn(outputs, inputs, 3, 3)
        large = weight.numel() > _LARGE_WEIGHT
        self.outer_axis = int(large and upsample)  # the weight's slowest axis in memory
        if large:
            # Stored in the order that the convolution reads: up to 16 px, reordering takes about as long as convolving.
            weight = self._swap(self._swap(weight).contiguous(memory_format=torch.channels_last))
        self.weight = nn.Parameter(weight)
        self.noise_strength = nn.Parameter(torch.zeros(1 if shared_noise else outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.upsample = upsample
        self.register_buffer("blur", blur_kernel(4), persistent=False)
        self.register_buffer("spread", F.conv2d(torch.eye(9).view(9, 1, 3, 3), self.blur, padding=3).flatten(1), False)

    def forward(self, x: Tensor, w: Tensor, noise: Tensor | None) -> Tensor:
        style = self.affine(w)
        energy = style.square() @ self._swap(self._swap(self.weight).square().sum((2, 3))).T
        gain = GAIN * (energy + 1e-8 * self.weight[0].numel()).rsqrt()
        if len(style) == 1:
            scales = self._swap(self._swap(gain.T) * self._swap(style))
            y = self._convolve(x, self.weight * scales[:, :, None, None])
        else:
            # Scaling the features in place of the weights keeps one dense convolution for the whole batch.
            y = self._convolve(x * style.to(x.dtype)[:, :, None, None], self.weight)
            y = y * gain.to(x.dtype)[:, :, None, None]
        if noise is None:
            noise = torch.randn(len(y), 1, *y.shape[2:], device=y.device, dtype=y.dtype)
        strength, bias = ((GAIN * p).to(y.dtype)[:, None, None] for p in (self.noise_strength, self.bias))
        if y.is_cpu and len(y) == 1 and y.numel() >= _LARGE_MAP // 4 and not torch.is_grad_enabled():
            # As a matrix product, noise and bias take one pass in place of two.
            terms = torch.stack([noise.to(y.dtype).flatten(), y.new_ones(noise.numel())]).T
            y[0].flatten(1).T.addmm_(terms, torch.stack([strength.expand_as(bias), bias]).flatten(1))
            return y
        return y.addcmul_(noise.to(y.dtype), strength).add_(bias)

    def _swap(self, x: Tensor) -> Tensor:
        """Between [outputs, inputs, ...] and the order of the weight in memory, in which passes over it are fast."""
        return x.transpose(0, 1) if self.outer_axis else x

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        if not self.upsample:
            return F.conv2d(x, weight.to(x.dtype, memory_format=torch.channels_last), padding=1)
        weight = weight.transpose(0, 1)
        if x.is_cuda:
            # Tensor cores make one dense 6x6 kernel, the 3x3 one already blurred, cheaper than a depthwise pass.
            weight = (weight.flatten(2) @ self.spread).unflatten(2, (6, 6))
            return F.conv_transpose2d(x, weight.to(x.dtype, memory_format=torch.channels_last), stride=2, padding=2)
        y = F.conv_transpose2d(x, weight.to(x.dtype, memory_format=torch.channels_last), stride=2)
        return blur(y, self.blur, padding=1)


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
