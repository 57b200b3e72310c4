"""The Cross-Domain Triplet loss: CtlGAN equations 2 to 4, and 15."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ctlgan_hub.losses.perceptual import lpips_vectors

OMITTED_LAYER = 3


def embed(features: Sequence[Tensor], calibration: Sequence[Tensor]) -> list[Tensor]:
    """Vectors whose squared distances add up to the paper's modified LPIPS, which omits VGG's fourth stage."""
    kept = [layer for layer in range(len(features)) if layer != OMITTED_LAYER]
    return lpips_vectors([features[layer] for layer in kept], [calibration[layer] for layer in kept])


def distance(first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
    """Equation 3: L_d between embedded pictures, row by row."""
    return squared_length([a - b for a, b in zip(first, second, strict=True)])


def negative_distance(anchors: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    """Equation 4: each target's mean distance to every anchor but its own, which is in the same row.

    Anchors past the last target come from earlier steps, so that a batch of one still has negatives.
    """
    count, total = len(targets[0]), len(anchors[0])
    # The mean squared distance to some points is that to their centre plus their variance: one pass, not many.
    centres = [(x.sum(0) - x[:count]) / (total - 1) for x in anchors]
    lengths = squared_length(anchors)
    variance = (lengths.sum() - lengths[:count]) / (total - 1) - squared_length(centres)
    return distance(centres, targets) + variance


def squared_length(parts: Sequence[Tensor]) -> Tensor:
    return torch.stack([(x * x).sum(1).float() for x in parts]).sum(0)


def triplet_loss(positive: Tensor, negative: Tensor, weight: float, margin: float) -> Tensor:
    """Equation 15, which is equation 2 when `weight` is 1."""
    return (weight * positive - negative + margin).relu().mean()
