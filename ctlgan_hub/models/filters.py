"""Fixed filters: StyleGAN2's [1, 3, 3, 1] blur, changes of size, and warps."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def blur_kernel(gain: float = 1.0) -> Tensor:
    """[1, 1, 4, 4], summing to `gain`."""
    taps = torch.tensor([1.0, 3.0, 3.0, 1.0])
    return torch.outer(taps, taps)[None, None] * (gain / 64)


class _Depthwise(torch.autograd.Function):
    """A fixed filter, whose gradient is the same filter transposed.

    Torch's own second derivative, which R1 and path length take, goes through the channels one at a time.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, kernel: Tensor, padding: int, stride: int, transposed: bool) -> Tensor:
        context.adjoint = (kernel, padding, stride, not transposed)
        # oneDNN has no fast bf16 kernel for the strided transpose.
        dtype = torch.float32 if transposed and stride > 1 and x.is_cpu and x.itemsize < 4 else x.dtype
        convolve, kernels = F.conv_transpose2d if transposed else F.conv2d, kernel.to(dtype).repeat(x.shape[1], 1, 1, 1)
        with torch.autocast(x.device.type, enabled=False):
            y = convolve(x.to(dtype), kernels, None, stride, padding, groups=len(kernels))
        return y if dtype == x.dtype else y.to(x.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _Depthwise.apply(gradient, *context.adjoint), None, None, None, None


def blur(x: Tensor, kernel: Tensor, padding: int, stride: int = 1) -> Tensor:
    """Filter each channel with one `blur_kernel`. With a stride of 2, the sides must be even."""
    return _Depthwise.apply(x, kernel, padding, stride, False)


def upsample(x: Tensor) -> Tensor:
    """StyleGAN2's 2x upsampling: its [1, 3, 3, 1] filter is bilinear interpolation with zeros outside."""
    padded = F.pad(x, (1, 1, 1, 1)).contiguous()  # with three channels, channels-last is the slower layout
    return F.interpolate(padded, scale_factor=2, mode="bilinear")[:, :, 2:-2, 2:-2]


def resized(pictures: Tensor, side: int) -> Tensor:
    """Square pictures at another size: averaged down, or interpolated up."""
    if pictures.shape[2] % side == 0:
        return pictures if pictures.shape[2] == side else F.adaptive_avg_pool2d(pictures, side)
    # MPS pools only by whole numbers.
    return F.interpolate(pictures, side, mode="bilinear", antialias=pictures.shape[2] > side)
