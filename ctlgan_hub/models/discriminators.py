"""Discriminators as small heads on frozen features, so that none has to be pretrained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from ctlgan_hub.models.layers import SLOPE


class Head(nn.Module):
    """Spectral-norm convolutions from one feature map to a map of logits; each halving widens its view."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, example: Tensor, width: int, halvings: int) -> None:
        """`example` is a batch of real features, whose statistics standardise every input."""
        super().__init__()
        deviation, mean = torch.std_mean(example.float(), (0, 2, 3), keepdim=True)
        self.register_buffer("mean", mean)
        self.register_buffer("deviation", deviation + 0.3 * deviation.mean() + 1e-6)
        inputs, layers = example.shape[1], []
        for kernel in [(4, 2, 1)] * halvings or [(1, 1, 0)]:
            layers += [spectral_norm(nn.Conv2d(inputs, width, *kernel)), nn.LeakyReLU(SLOPE)]
            inputs = width
        self.layers = nn.Sequential(*layers, spectral_norm(nn.Conv2d(width, 1, 3, padding=1)))

    def forward(self, x: Tensor) -> Tensor:
        gain = self.deviation.reciprocal()
        return self.layers(torch.addcmul((-self.mean * gain).to(x.dtype), x, gain.to(x.dtype))).float()


class FeatureDiscriminator(nn.Module):
    """One head for each of several feature maps."""

    def __init__(self, examples: Sequence[Tensor], width: int, halvings: Sequence[int]) -> None:
        super().__init__()
        self.heads = nn.ModuleList(Head(x, width, count) for x, count in zip(examples, halvings, strict=True))

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [head(x) for head, x in zip(self.heads, features, strict=True)]


@contextmanager
def frozen(discriminator: nn.Module) -> Iterator[None]:
    """Let the generator's loss pass through a discriminator without training it."""
    discriminator.requires_grad_(False).eval()
    try:
        yield
    finally:
        discriminator.requires_grad_(True).train()
