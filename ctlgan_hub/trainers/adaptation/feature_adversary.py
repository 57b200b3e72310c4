"""Equation 8's adversarial term for a base that brings no discriminator."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ctlgan_hub.losses.adversarial import gan_losses, unpadded
from ctlgan_hub.models.features.discriminators import FeatureDiscriminator
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings

WIDTH = 64
SAMPLED = 4  # exemplars whose statistics standardise a head's input
HALVED_FROM = 128  # the side of a feature map from which a patch head halves it
IMAGE_HALVINGS = 5


class FeatureAdversary(nn.Module):
    """The patch discriminator as heads on each of the exemplars' VGG layers, and the image one on the deepest."""

    def __init__(self, real: Sequence[Tensor], valid: Tensor, settings: AdaptSettings) -> None:
        super().__init__()
        self.real, self.valid, self.settings = list(real), valid, settings
        examples = [x[:SAMPLED] for x in real]
        self.patches = FeatureDiscriminator(examples, WIDTH, [x.shape[2] // HALVED_FROM for x in real])
        self.images = FeatureDiscriminator(examples[-1:], WIDTH, [IMAGE_HALVINGS])

    def group(self) -> dict[str, Any]:
        return {"params": list(self.parameters()), "lr": self.settings.head_rate, "betas": self.settings.betas}

    def losses(self, output: Sequence[Tensor], whole: bool, mask: Tensor | None = None) -> dict[str, Tensor]:
        """The decoder's `adversarial`, unweighted, and the discriminator's term. `mask` is of the portraits."""
        rows = torch.randint(len(self.valid), (len(output[0]),), device=self.valid.device)
        valid, last = self.valid[rows], len(self.real) - 1
        if whole:
            real, drawn = [unpadded(self.real[last][rows], valid)], [unpadded(output[last], valid)]
        else:
            real, drawn = [x[rows] for x in self.real], list(output[: last + 1])
        adversarial, discriminator = gan_losses(self.images if whole else self.patches, real, drawn, valid, mask)
        return {"adversarial": adversarial, "discriminator": discriminator}
