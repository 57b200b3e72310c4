"""Statistics of a style as a whole."""

import torch.nn.functional as F
from torch import Tensor


def gram(features: Tensor, weights: Tensor | None = None) -> Tensor:
    """The Gram matrix of a whole batch, scaled to unit norm. `weights` is a mask at any larger size."""
    if weights is not None:
        features = features * F.adaptive_avg_pool2d(weights, features.shape[2]).sqrt().to(features.dtype)
    pixels = features.permute(0, 2, 3, 1).flatten(0, 2)
    matrix = (pixels.T @ pixels).float()
    return matrix / matrix.norm().clamp(min=1e-8)


def range_loss(pictures: Tensor) -> Tensor:
    """A little overshoot makes paper and ink flat once clamped; more than that is penalised."""
    return (pictures.abs() - 1.05).relu().square().mean()


def ink_loss(pictures: Tensor) -> Tensor:
    """Zero where a pixel is black or white."""
    return (1 - pictures.abs()).mean()
