"""The Cross-Domain Triplet loss: CtlGAN equations 2 to 4, and 15."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ctlgan_hub.losses.perceptual import unit
from ctlgan_hub.models.filters import resized

OMITTED_LAYER = 3


def embed(features: Sequence[Tensor], calibration: Sequence[Tensor]) -> list[Tensor]:
    """Maps whose squared distances add up to the paper's modified LPIPS, which omits VGG's fourth stage."""
    layers = enumerate(zip(features, calibration, strict=False))
    return [unit(x) * weights.sqrt().to(x.dtype)[:, None, None] for i, (x, weights) in layers if i != OMITTED_LAYER]


def distance(first: Sequence[Tensor], second: Sequence[Tensor], weights: Tensor | None = None) -> Tensor:
    """Equation 3: L_d between embedded pictures, row by row. `weights` is a map of how much each place counts."""
    return _total([_squared(a - b) for a, b in zip(first, second, strict=True)], weights)


def negative_distance(anchors: Sequence[Tensor], targets: Sequence[Tensor], weights: Tensor | None = None) -> Tensor:
    """Equation 4: each target's mean distance to every anchor but its own, which is in the same row.

    Anchors past the last target come from earlier steps, so that a batch of one still has negatives.
    """

    def others(x: Tensor) -> Tensor:
        return (x.sum(0) - x[: len(targets[0])]) / (len(x) - 1)

    # The mean squared distance to some points is that to their centre plus their variance: one pass, not many.
    centres = [others(x) for x in anchors]
    variances = [others(_squared(x)) - _squared(centre) for x, centre in zip(anchors, centres, strict=True)]
    return distance(centres, targets, weights) + _total(variances, weights)


def _squared(x: Tensor) -> Tensor:
    return (x * x).sum(1, keepdim=True).float()


def _total(maps: Sequence[Tensor], weights: Tensor | None) -> Tensor:
    maps = [x if weights is None else x * resized(weights, x.shape[2]) for x in maps]
    return torch.stack([x.mean((1, 2, 3)) for x in maps]).sum(0)


def triplet_loss(positive: Tensor, negative: Tensor, weight: float, margin: float) -> Tensor:
    """Equation 15, which is equation 2 when `weight` is 1."""
    return (weight * positive - negative + margin).relu().mean()
