"""The non-saturating logistic loss, averaged over a discriminator's heads, and StyleGAN2's regularisers."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.features.discriminators import frozen


def masked_mean(x: Tensor, mask: Tensor | None) -> Tensor:
    """Of a one-channel map. The mask may be larger."""
    if mask is None:
        return x.mean()
    weights = F.adaptive_avg_pool2d(mask, x.shape[2]).expand_as(x)
    return (weights * x).sum() / weights.sum().clamp(min=1e-6)


def generator_loss(fake: Sequence[Tensor], judged: Tensor | None = None) -> Tensor:
    """`judged` masks the pictures."""
    return torch.stack([masked_mean(F.softplus(-logits), judged) for logits in fake]).mean()


def unpadded(x: Tensor, valid: Tensor) -> Tensor:
    """Zero where an exemplar has padding. A judge of whole pictures sees real and drawn ones through the same mask."""
    return x * F.adaptive_avg_pool2d(valid, x.shape[2]).to(x.dtype)


def discriminator_loss(
    real: Sequence[Tensor], fake: Sequence[Tensor], valid: Tensor | None = None, judged: Tensor | None = None
) -> Tensor:
    """`valid` masks the padding out of the real pictures, and `judged` masks the drawn ones."""
    return generator_loss(real, valid) + generator_loss([-logits for logits in fake], judged)


def gan_losses(discriminator: nn.Module, real: Sequence[Tensor], fake: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The generator's loss and the discriminator's, on lists of feature maps. Each reaches only its own network."""
    with frozen(discriminator):
        generator = generator_loss(discriminator(fake))
    both, count = discriminator([torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)]), len(real[0])
    return generator, discriminator_loss([x[:count] for x in both], [x[count:] for x in both])


def r1_penalty(gradient: Tensor) -> Tensor:
    """R1 (Mescheder et al. 2018), from the gradient of the real pictures' logits."""
    return gradient.square().sum((1, 2, 3)).mean() / 2


def path_lengths(gradient: Tensor) -> Tensor:
    """StyleGAN2's path length of each w+, from the gradient of its picture along a random direction."""
    return (gradient.square().sum(2).mean(1) + 1e-12).sqrt()
