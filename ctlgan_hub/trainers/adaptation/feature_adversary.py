"""Equation 8's adversarial term for a base that brings no discriminator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss, r1_penalty, unpadded
from ctlgan_hub.losses.strokes import STRIDE, thinned
from ctlgan_hub.models.features.discriminators import PatchGan, frozen
from ctlgan_hub.models.layers import SLOPE
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Artworks
from ctlgan_hub.trainers.adaptation.stylegan_adversary import R1_EVERY
from ctlgan_hub.trainers.harness import Run

WIDTH = 64
GRID = 8  # cells a side, in which a whole picture is read


class FeatureAdversary(nn.Module):
    """A patch discriminator on each of VGG's layers. As in FSGA, the image discriminator goes on from the deepest."""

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
        self.patches = nn.ModuleList(PatchGan(x, [WIDTH], halve=False) for x in thinned(real))
        cell = real[-1].shape[2] // GRID
        output = nn.Conv2d(WIDTH, 1, GRID)
        nn.init.zeros_(output.weight)  # or R1 must first undo a random slope
        self.images = nn.Sequential(nn.Conv2d(WIDTH, WIDTH, cell, cell), nn.LeakyReLU(SLOPE), output)

    def group(self) -> dict[str, Any]:
        return {"params": list(self.parameters()), "lr": self.settings.head_rate, "betas": self.settings.betas}

    def forward(self, features: Sequence[Tensor], valid: Tensor, whole: bool) -> list[Tensor]:
        """Maps of logits, from `thinned` features."""
        if whole:
            return [self.images(unpadded(self.patches[-1](features[-1])[1], valid)).float()]
        return [head(x)[0] for head, x in zip(self.patches, features, strict=True)]

    def losses(self, output: Sequence[Tensor], whole: bool, step: int) -> dict[str, Tensor]:
        """The decoder's `adversarial`, unweighted, and the discriminator's terms."""
        rows = torch.randint(len(self.art.valid), (len(output[0]),), device=self.art.valid.device)
        valid, depth, phase = self.art.valid[rows], len(self.real), int(torch.randint(STRIDE**2, ()))
        real, drawn = [x[rows] for x in thinned(self.real, phase)], thinned(output[:depth], phase)
        with frozen(self):
            fooled = generator_loss(self(drawn, valid, whole))
        logits = self(real, valid, whole), self([x.detach() for x in drawn], valid, whole)
        terms = {"adversarial": fooled, "discriminator": discriminator_loss(*logits, valid)}
        if self.settings.r1 and step % R1_EVERY == 0:
            terms["r1"] = self.settings.r1 * R1_EVERY * self._r1(self.art.pictures[rows], valid, phase)
        return terms

    def _r1(self, pictures: Tensor, valid: Tensor, phase: int) -> Tensor:
        """Of both discriminators. VGG is frozen, so nothing else holds the patches' gradient near the triplet's."""
        features = thinned(self.vgg(pictures.requires_grad_(), len(self.real)), phase)
        judged = (self(features, valid, whole) for whole in (False, True))
        scores = [torch.stack([x.mean((1, 2, 3)) for x in maps]).mean(0) for maps in judged]
        return r1_penalty(self.run.gradient(torch.stack(scores).sum(), pictures))
