"""The non-saturating logistic loss, averaged over a discriminator's heads."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def generator_loss(fake: Sequence[Tensor]) -> Tensor:
    return torch.stack([F.softplus(-logits).mean() for logits in fake]).mean()


def discriminator_loss(real: Sequence[Tensor], fake: Sequence[Tensor], valid: Tensor | None = None) -> Tensor:
    """`valid` masks the padding out of the real pictures."""
    terms = []
    for logits in real:
        weights = torch.ones_like(logits) if valid is None else F.adaptive_avg_pool2d(valid, logits.shape[2])
        terms.append((weights * F.softplus(-logits)).sum() / weights.sum().clamp(min=1e-6))
    return torch.stack(terms).mean() + generator_loss([-logits for logits in fake])
