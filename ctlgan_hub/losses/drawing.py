"""The losses of APDrawing. Its cycles are those of Yi et al. 2020."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.losses.perceptual import lpips
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.pictures.tensors import luminance

TRUNCATED_BITS = 6
_EDGE_GAIN = 8


def contrastive_loss(features: Tensor, owners: Tensor, temperature: float) -> Tensor:
    """Equation 1, InfoNCE on unit vectors. Views with the same owner are all positives of one another."""
    logits = (features[:, None] * features).sum(2) / temperature
    same = owners[:, None] == owners
    negatives = logits.masked_fill(same, -1e4).logsumexp(1, keepdim=True)
    positives = same & ~torch.eye(len(owners), dtype=torch.bool, device=owners.device)
    return (F.softplus(negatives - logits) * positives).sum() / positives.sum()


def edges(pictures: Tensor) -> Tensor:
    """Dark edges on white, from the gradient of brightness, where Yi et al. use HED."""
    grey = F.avg_pool2d(luminance(pictures), 3, 1, 1, count_include_pad=False)
    down, across = torch.gradient(grey, dim=(2, 3))
    return 1 - 2 * torch.tanh(_EDGE_GAIN * (down.square() + across.square() + 1e-6).sqrt())


def relaxed_cycle_loss(photos: Tensor, restored: Tensor, vgg: Vgg) -> Tensor:
    """A drawing must keep a photo's edges, and need not keep its tones: LPIPS between edge maps."""
    return lpips(vgg(edges(photos)), vgg(edges(restored)), vgg.calibration).mean()


def strict_cycle_loss(drawings: Tensor, restored: Tensor) -> Tensor:
    return (drawings - restored).abs().mean()


def truncate(drawings: Tensor) -> Tensor:
    """Round off the faint marks in which a generator could hide the photo. The gradient passes unchanged."""
    steps = (2**TRUNCATED_BITS - 1) / 2
    return drawings + (((drawings + 1) * steps).round() / steps - 1 - drawings).detach()


def style_loss(predicted: Tensor, codes: Tensor) -> Tensor:
    """Squared error, on codes whose entries are standardised over the training drawings."""
    return F.mse_loss(predicted, codes)
