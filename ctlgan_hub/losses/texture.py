"""Statistics of a style as a whole."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def grams(features: Tensor, weights: Tensor | None = None) -> Tensor:
    """Each picture's Gram matrix, flattened to a unit vector. `weights` is a mask at any larger size."""
    if weights is not None:
        features = features * F.adaptive_avg_pool2d(weights, features.shape[2]).sqrt().to(features.dtype)
    pixels = features.permute(0, 2, 3, 1).flatten(1, 2)
    matrices = (pixels.detach().mT @ pixels).float()
    # The matrices are symmetric, so twice the gradient through one factor is the gradient through both.
    return F.normalize((2 * matrices - matrices.detach()).flatten(1), dim=1)


def gram_loss(output: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    """The squared distance between `grams`, averaged over pictures and layers."""
    return torch.stack([(a - b).square().sum(1).mean() for a, b in zip(output, wanted, strict=True)]).mean()


def range_loss(pictures: Tensor) -> Tensor:
    """A little overshoot makes paper and ink flat once clamped; more than that is penalised."""
    return (pictures.abs() - 1.05).relu().square().mean()


def ink_loss(pictures: Tensor) -> Tensor:
    """Zero where a pixel is black or white."""
    return (1 - pictures.abs()).mean()
