"""Statistics of a style as a whole."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

LEAK = 0.3
_FREE_RANGE = 1.05
_MEAN_RATE = 0.15  # of the running mean
_SMOOTHING = 0.05  # of the distance near zero


def grams(features: Tensor, weights: Tensor | None = None) -> Tensor:
    """Each picture's Gram matrix, flattened to a unit vector. `weights` is a mask at any larger size."""
    if weights is not None:
        features = features * F.adaptive_avg_pool2d(weights, features.shape[2]).sqrt().to(features.dtype)
    pixels = features.permute(0, 2, 3, 1).flatten(1, 2)
    matrices = ((pixels.detach() / pixels.shape[1]).mT @ pixels).float()  # a sum, and not a mean, overflows fp16
    # The matrices are symmetric, so twice the gradient through one factor is the gradient through both.
    return F.normalize((2 * matrices - matrices.detach()).flatten(1), dim=1)


def gram_loss(output: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    """The squared distance between `grams`, averaged over pictures and layers."""
    return torch.stack([(a - b).square().sum(1).mean() for a, b in zip(output, wanted, strict=True)]).mean()


class MeanGram(nn.Module):
    """The distance from the running mean of the portraits' `grams` to the exemplars' mean.

    One portrait's matrices depend on its sitter, and pulling each to one target muddles it. Here every portrait is
    pushed only the way that all of them are wrong.
    """

    def __init__(self, wanted: Sequence[Tensor]) -> None:
        super().__init__()
        self.sizes = [x.numel() for x in wanted]
        self.wanted = torch.cat(list(wanted), 1)[0]
        self.error = nn.Buffer(torch.zeros_like(self.wanted))

    def forward(self, output: Sequence[Tensor]) -> Tensor:
        ours = torch.cat(list(output), 1).mean(0)
        self.error.lerp_((ours.detach() - self.wanted).nan_to_num(), _MEAN_RATE)
        errors = (self.error + ours - ours.detach()).split(self.sizes)
        return torch.stack([(x.square().sum() + _SMOOTHING**2).sqrt() for x in errors]).mean()


def leaky_clamp(pictures: Tensor, leak: float = LEAK) -> Tensor:
    """Nearly as inference clamps. The leak keeps a face that has gone past white from being lost for good."""
    return pictures.clamp(-1, 1).lerp(pictures, leak)


def range_loss(pictures: Tensor, limit: float = 1.0) -> Tensor:
    """A little overshoot of the `limit` makes paper and ink flat once clamped; more than that is penalised."""
    return ((pictures / limit).abs() - _FREE_RANGE).relu().square().mean()
