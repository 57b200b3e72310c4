"""The non-saturating logistic loss, averaged over a discriminator's heads."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def generator_loss(fake: Sequence[Tensor]) -> Tensor:
    return torch.stack([F.softplus(-logits).mean() for logits in fake]).mean()


def discriminator_loss(real: Sequence[Tensor], fake: Sequence[Tensor]) -> Tensor:
    return generator_loss(real) + generator_loss([-logits for logits in fake])
