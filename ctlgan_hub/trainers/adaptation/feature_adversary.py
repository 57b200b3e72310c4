"""Equation 8's adversarial term for a base that brings no discriminator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ctlgan_hub.losses.adversarial import gan_losses, r1_penalty, unpadded
from ctlgan_hub.models.features.discriminators import FeatureDiscriminator
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Artworks
from ctlgan_hub.trainers.adaptation.stylegan_adversary import R1_EVERY
from ctlgan_hub.trainers.harness import Run

WIDTH = 64
SAMPLED = 4  # exemplars whose statistics standardise a head's input
HALVED_FROM = 128  # the side of a feature map from which a patch head halves it
IMAGE_HALVINGS = 5


class FeatureAdversary(nn.Module):
    """The patch discriminator as heads on each of the exemplars' VGG layers, and the image one on the deepest."""

    def __init__(
        self,
        run: Run,
        settings: AdaptSettings,
        art: Artworks,
        real: Sequence[Tensor],
        vgg: Callable[[Tensor, int], list[Tensor]],
    ) -> None:
        """`real` is what `vgg` makes of the `art`."""
        super().__init__()
        self.run, self.settings, self.art, self.real, self.vgg = run, settings, art, list(real), vgg
        examples = [x[:SAMPLED] for x in real]
        self.patches = FeatureDiscriminator(examples, WIDTH, [x.shape[2] // HALVED_FROM for x in real])
        self.images = FeatureDiscriminator(examples[-1:], WIDTH, [IMAGE_HALVINGS])

    def group(self) -> dict[str, Any]:
        return {"params": list(self.parameters()), "lr": self.settings.head_rate, "betas": self.settings.betas}

    def losses(self, output: Sequence[Tensor], whole: bool, step: int) -> dict[str, Tensor]:
        """The decoder's `adversarial`, unweighted, and the discriminator's terms."""
        rows = torch.randint(len(self.art.valid), (len(output[0]),), device=self.art.valid.device)
        valid, depth, heads = self.art.valid[rows], len(self.real), self.images if whole else self.patches

        def read(features: Sequence[Tensor]) -> list[Tensor]:
            return [unpadded(features[depth - 1], valid)] if whole else list(features[:depth])

        adversarial, discriminator = gan_losses(heads, read([x[rows] for x in self.real]), read(output), valid)
        terms = {"adversarial": adversarial, "discriminator": discriminator}
        if self.settings.r1 and step % R1_EVERY == 0:
            pictures = self.art.pictures[rows].requires_grad_()
            logits = torch.stack([x.mean((1, 2, 3)) for x in heads(read(self.vgg(pictures, depth)))]).mean(0)
            terms["r1"] = self.settings.r1 * R1_EVERY * r1_penalty(self.run.gradient(logits.sum(), pictures))
        return terms
