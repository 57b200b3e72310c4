"""The non-saturating logistic loss, averaged over a discriminator's heads, and StyleGAN2's regularisers."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def generator_loss(fake: Sequence[Tensor]) -> Tensor:
    return torch.stack([F.softplus(-logits).mean() for logits in fake]).mean()


def unpadded(x: Tensor, valid: Tensor) -> Tensor:
    """Zero where an exemplar has padding. A judge of whole pictures sees real and drawn ones through the same mask."""
    return x * F.adaptive_avg_pool2d(valid, x.shape[2]).to(x.dtype)


def discriminator_loss(real: Sequence[Tensor], fake: Sequence[Tensor], valid: Tensor | None = None) -> Tensor:
    """`valid` masks the padding out of the real pictures."""
    terms = []
    for logits in real:
        weights = torch.ones_like(logits) if valid is None else F.adaptive_avg_pool2d(valid, logits.shape[2])
        terms.append((weights * F.softplus(-logits)).sum() / weights.sum().clamp(min=1e-6))
    return torch.stack(terms).mean() + generator_loss([-logits for logits in fake])


def r1_penalty(gradient: Tensor) -> Tensor:
    """R1 (Mescheder et al. 2018), from the gradient of the real pictures' logits."""
    return gradient.square().sum((1, 2, 3)).mean() / 2


def path_lengths(gradient: Tensor) -> Tensor:
    """StyleGAN2's path length of each w+, from the gradient of its picture along a random direction."""
    return (gradient.square().sum(2).mean(1) + 1e-12).sqrt()
