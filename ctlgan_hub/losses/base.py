"""Losses that train a base and that the paper, which starts from a finished StyleGAN2, does not need."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.regions import UNLABELLED
from ctlgan_hub.models.ctlgan.regions import Region

_SMALL = (Region.GLASSES, Region.EYES, Region.BROWS, Region.MOUTH, Region.LIPS)


def pixel_loss(pictures: Tensor, reconstructions: Tensor) -> Tensor:
    """L1 and the log of L2, [batch]. As in PSNR, the log keeps a few hard pictures from outweighing the rest."""
    error = reconstructions - pictures
    return error.abs().mean((1, 2, 3)) + 0.05 * (1000 * error.square().mean((1, 2, 3))).log1p()


def parsing_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the labelled pixels, read at the logits' size, with small regions counted thrice."""
    step = labels.shape[-1] // logits.shape[-1]
    labels = labels[:, step // 2 :: step, step // 2 :: step].long()
    weights = 1.0 + 2 * torch.stack([labels == int(region) for region in _SMALL]).any(0)
    errors = F.cross_entropy(logits.float(), labels, ignore_index=UNLABELLED, reduction="none")
    return (weights * errors).sum() / (labels != UNLABELLED).sum().clamp(min=1)


def moment_loss(structure: Tensor) -> Tensor:
    """Hold each channel near mean 0 and deviation 1, the scale that a StyleGAN2 layer produces."""
    deviation, mean = torch.std_mean(structure.float(), (0, 2, 3))
    return (mean.square() + (deviation - 1).square()).mean()


def prior_loss(mean: Tensor, log_deviation: Tensor) -> Tensor:
    """KL divergence of N(mean, deviation) from N(0, 1), in nats a vector."""
    return (0.5 * (mean.square() + (2 * log_deviation).exp() - 1) - log_deviation).sum(-1).mean()


def spread_loss(z_plus: Tensor) -> Tensor:
    """Mean squared cosine between different pictures' codes. Gaussian codes are all but orthogonal."""
    directions = F.normalize(z_plus, dim=2).transpose(0, 1)
    cosines = (directions @ directions.mT).float().triu(1)
    return cosines.square().mean() * 2
