"""The paper's objective for the decoder: the three terms of equation 8."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ctlgan_hub.losses import triplet
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss, unpadded
from ctlgan_hub.losses.divergence import kl_loss
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.models.features.discriminators import FeatureDiscriminator, frozen
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings

ANCHORS = 10
ANCHOR_SPREAD = 0.1
NEIGHBOUR_SPREAD = 0.1**0.5  # appendix D.4 gives the variance
KL_BATCH = 4


class Anchors(nn.Module):
    """FSGA's anchor region: whole pictures are judged only there, and patches everywhere else."""

    centres: Tensor

    def __init__(self, latent_size: int) -> None:
        super().__init__()
        self.register_buffer("centres", torch.randn(ANCHORS, latent_size))

    def forward(self, count: int) -> Tensor:
        chosen = self.centres[torch.randint(ANCHORS, (count,), device=self.centres.device)]
        return chosen + ANCHOR_SPREAD * torch.randn_like(chosen)


class Adversary(nn.Module):
    """The image and patch discriminators as heads on VGG features, for a base that brings none."""

    def __init__(self, real: Sequence[Tensor], valid: Tensor, settings: AdaptSettings) -> None:
        super().__init__()
        self.real, self.valid, self.settings = list(real), valid, settings
        self.patches = FeatureDiscriminator([x[:4] for x in real], 64, [x.shape[2] // 128 for x in real])
        self.images = FeatureDiscriminator([real[-1][:4]], 64, (5,))

    def group(self) -> dict[str, Any]:
        return {
            "params": list(self.parameters()),
            "lr": self.settings.head_rate,
            "betas": (self.settings.momentum, 0.99),
        }

    def losses(self, output: Sequence[Tensor], whole: bool, shown: Tensor | None = None) -> dict[str, Tensor]:
        """The decoder's `adversarial`, unweighted, and the discriminator's term. `shown` masks the portraits."""
        judge, layers = (self.images, slice(3, 4)) if whole else (self.patches, slice(4))
        count = len(output[0])
        rows = torch.randint(len(self.valid), (count,), device=self.valid.device)
        real, drawn = [x[rows] for x in self.real[layers]], output[layers]
        if whole:
            real, drawn = ([unpadded(x, self.valid[rows]) for x in maps] for maps in (real, drawn))
        with frozen(judge):
            fooled = generator_loss(judge(drawn), shown)
        both = judge([torch.cat([a, b.detach()]) for a, b in zip(real, drawn, strict=True)])
        judged = discriminator_loss([x[:count] for x in both], [x[count:] for x in both], self.valid[rows], shown)
        return {"adversarial": fooled, "discriminator": judged}


class Contrast(nn.Module):
    """The Cross-Domain Triplet loss and its ablations (appendix D.4), on VGG features."""

    def __init__(self, settings: AdaptSettings, calibration: Sequence[Tensor], stranger: Sequence[Tensor]) -> None:
        """`stranger` is any one source face: the first step's negative, if the batch is one."""
        super().__init__()
        self.settings, self.calibration = settings, list(calibration)
        for layer, x in enumerate(triplet.embed(stranger, self.calibration)):
            self.register_buffer(f"earlier{layer}", x)

    def forward(
        self, source: Sequence[Tensor], output: Sequence[Tensor], twin: Sequence[Tensor] | None, sampled: bool
    ) -> Tensor:
        """`twin` is the output for a nearby z, which the noised and in-domain kinds take as the positive.

        Only a `sampled` face is kept as the next step's negative: a photo's features must not reach a checkpoint.
        """
        settings, targets = self.settings, triplet.embed(output, self.calibration)
        anchors = targets if settings.triplet_kind == "in-domain" else triplet.embed(source, self.calibration)
        positive = triplet.distance(anchors, triplet.embed(twin, self.calibration) if twin else targets)
        if settings.triplet_kind == "positive-only":
            return positive.mean()
        if len(positive) == 1:
            earlier = list(self.buffers())
            for layer, x in enumerate(anchors if sampled else ()):
                setattr(self, f"earlier{layer}", x.detach())
            anchors = [torch.cat(pair) for pair in zip(anchors, earlier, strict=True)]
        negative = triplet.negative_distance(anchors, targets)
        return triplet.triplet_loss(positive, negative, settings.positive_weight, settings.margin)


def divergence(source: Decoder, target: Decoder, z: Tensor, kind: str) -> Tensor:
    """KL-AdaIN, or FSGA's loss on feature maps, over a batch of z of its own and the layers that are trained."""
    with torch.no_grad():
        source_w = source.to_w_plus(z)
    target_w = target.to_w_plus(z)
    if kind == "adain":
        first = STRUCTURE_BLOCK + 1 if source.traits.has_structure else 0
        with torch.autocast(z.device.type, enabled=False):
            return kl_loss(source.styles(source_w, first), target.styles(target_w, first))
    if source.traits.has_structure:
        code = source.coarse(source_w)[0]
        layers = source.fine(code, source_w)[1], target.fine(code, target_w)[1]
    else:
        layers = _every_map(source, source_w), _every_map(target, target_w)
    # FSGA compares one layer, drawn at random, for each row; this is that loss's mean.
    return kl_loss(*layers) / len(layers[0])


def _every_map(decoder: Decoder, w: Tensor) -> list[Tensor]:
    maps: list[Tensor] = []
    code = decoder.coarse(w, features=maps)[0]
    return maps + decoder.fine(code, w)[1]
