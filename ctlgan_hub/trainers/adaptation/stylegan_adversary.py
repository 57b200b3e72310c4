"""Equation 8's adversarial term as FSGA trains it: with the base's own discriminator, R1 and path length."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.devices import compute_dtype
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss, path_lengths, r1_penalty, unpadded
from ctlgan_hub.models.ctlgan.discriminator import Discriminator, EqualisedConv
from ctlgan_hub.models.features.discriminators import frozen
from ctlgan_hub.trainers.harness import Run

PATCH_SIDE = 32
RATE, BETAS = 0.002, (0.0, 0.99)
R1_EVERY = 16
PATH_EVERY = 4
PATH_DECAY = 0.01


def lazy_adam(rate: float, betas: tuple[float, float], every: int) -> dict[str, Any]:
    """Adam's settings for a network that is regularised once in `every` steps (StyleGAN2, appendix B)."""
    share = every / (every + 1)
    return {"lr": rate * share, "betas": (betas[0] ** share, betas[1] ** share)}


class StyleGanAdversary(nn.Module):
    """The discriminator judges whole pictures, and one convolution on its 32 px features judges patches.

    All terms go into one sum, so each reaches only the network that it is meant for.
    """

    path_mean: Tensor

    def __init__(self, run: Run, discriminator: Discriminator, real: Tensor, valid: Tensor, r1: float) -> None:
        super().__init__()
        self.run, self.real, self.valid, self.r1 = run, real, valid, r1
        self.images = discriminator.requires_grad_(True)
        self.patches = EqualisedConv(discriminator.config.widths[PATCH_SIDE.bit_length() - 3], 1, 3, gain=1)
        self.register_buffer("path_mean", torch.zeros(()))

    def group(self) -> dict[str, Any]:
        adam = lazy_adam(RATE, BETAS, R1_EVERY) if self.r1 else {"lr": RATE, "betas": BETAS}
        return {"params": list(self.parameters()), **adam}

    def forward(self, pictures: Tensor, whole: bool) -> Tensor:
        """Logits, as a map."""
        if whole:
            return self.images(pictures)[:, :, None, None]
        return self.patches(self.images.features(pictures, PATCH_SIDE)).float()

    def losses(self, portraits: Tensor, whole: bool, step: int) -> dict[str, Tensor]:
        """The decoder's `adversarial`, unweighted, and the discriminator's terms."""
        rows = torch.randint(len(self.real), (len(portraits),), device=self.real.device)
        real = self.real[rows]
        if whole:
            real, portraits = (unpadded(x, self.valid[rows]) for x in (real, portraits))
        with frozen(self):
            fooled = generator_loss([self(portraits, whole)])
        regularised = self.r1 > 0 and step % R1_EVERY == 0
        real.requires_grad_(regularised)
        # Two passes, since the minibatch deviation must not mix real pictures with drawn ones.
        on_real, on_drawn = self(real, whole), self(portraits.detach(), whole)
        terms = {"adversarial": fooled, "discriminator": discriminator_loss([on_real], [on_drawn], self.valid[rows])}
        if regularised:
            gradient = self.run.gradient(on_real.mean((1, 2, 3)).sum(), real)
            terms["r1"] = self.r1 * R1_EVERY * r1_penalty(gradient)
        return terms

    def path_penalty(self, render: Callable[[Tensor], Tensor], w: Tensor) -> Tensor:
        """How far each w+'s path length is from the running mean, weighted for the steps that go without."""
        # The gradient of a style is a sum over every pixel, which overflows fp16 under loss scaling.
        with torch.autocast(w.device.type, enabled=False) if compute_dtype(w) == torch.float16 else nullcontext():
            pictures = render(w := w if w.requires_grad else w.clone().requires_grad_())
        direction = torch.randn_like(pictures) / pictures.shape[2]
        lengths = path_lengths(self.run.gradient((pictures * direction).sum(), w))
        mean = self.run.accelerator.reduce(lengths.detach().mean(), "mean")
        self.path_mean = self.path_mean.lerp(mean, PATH_DECAY)
        return PATH_EVERY * F.mse_loss(lengths, self.path_mean.expand_as(lengths))
