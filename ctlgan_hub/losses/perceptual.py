"""LPIPS (Zhang et al. 2018) on VGG features that the caller has already computed."""

from collections.abc import Sequence

import torch
from torch import Tensor


def unit(features: Tensor) -> Tensor:
    """Scale each pixel's vector to length 1. The epsilon sits under the root, so a zero vector has a gradient."""
    length = (features * features).sum(1, keepdim=True).float().add(1e-8).rsqrt()
    return features * length.to(features.dtype)


def lpips(first: Sequence[Tensor], second: Sequence[Tensor], calibration: Sequence[Tensor]) -> Tensor:
    """The distance of each pair of pictures, [batch], summed over the layers that are given."""
    terms = [
        ((unit(a) - unit(b)).square().mean((2, 3), dtype=torch.float32) * weights).sum(1)
        for a, b, weights in zip(first, second, calibration, strict=False)
    ]
    return torch.stack(terms).sum(0)


def lpips_vectors(features: Sequence[Tensor], calibration: Sequence[Tensor]) -> list[Tensor]:
    """For each layer, one vector a picture; squared distances between them add up to LPIPS."""
    return [
        (unit(x).permute(0, 2, 3, 1) * (weights / x[0, 0].numel()).sqrt().to(x.dtype)).flatten(1)
        for x, weights in zip(features, calibration, strict=True)
    ]
