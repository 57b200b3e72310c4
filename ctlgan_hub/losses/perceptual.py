"""LPIPS (Zhang et al. 2018) on VGG features that the caller has already computed."""

from collections.abc import Sequence

import torch
from torch import Tensor


def unit(features: Tensor) -> Tensor:
    """Scale each pixel's vector to length 1. The epsilon sits under the root, so a zero vector has a gradient."""
    length = features.square().sum(1, keepdim=True, dtype=torch.float32).add(1e-8).rsqrt()
    return features * length.to(features.dtype)


def lpips(first: Sequence[Tensor], second: Sequence[Tensor], calibration: Sequence[Tensor]) -> Tensor:
    """The distance of each pair of pictures, [batch], summed over the layers that are given."""
    terms = [
        ((unit(a) - unit(b)).square().mean((2, 3), dtype=torch.float32) * weights).sum(1)
        for a, b, weights in zip(first, second, calibration, strict=False)
    ]
    return torch.stack(terms).sum(0)
