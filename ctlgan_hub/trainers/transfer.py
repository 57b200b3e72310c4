"""The paper's objective for the decoder: the three terms of equation 8."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ctlgan_hub.losses import triplet
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss
from ctlgan_hub.losses.divergence import kl_loss
from ctlgan_hub.models.decoder import Decoder
from ctlgan_hub.models.discriminators import FeatureDiscriminator, frozen
from ctlgan_hub.trainers.recipes import AdaptSettings

ANCHORS = 10
ANCHOR_SPREAD = 0.1
NEIGHBOUR_SPREAD = 0.1**0.5  # appendix D.4 gives the variance
KL_BATCH = 4


class Adversary(nn.Module):
    """FSGA's pair: whole pictures are judged only in the anchor region, and patches everywhere else."""

    anchors: Tensor

    def __init__(self, real: Sequence[Tensor], valid: Tensor, latent_size: int) -> None:
        super().__init__()
        self.real, self.valid = list(real), valid
        self.patches = FeatureDiscriminator([x[:4] for x in real], 64, [x.shape[2] // 128 for x in real])
        self.images = FeatureDiscriminator([real[-1][:4]], 64, (5,))
        self.register_buffer("anchors", torch.randn(ANCHORS, latent_size))

    def anchor_latents(self, count: int) -> Tensor:
        chosen = self.anchors[torch.randint(ANCHORS, (count,), device=self.anchors.device)]
        return chosen + ANCHOR_SPREAD * torch.randn_like(chosen)

    def losses(self, output: Sequence[Tensor], whole: bool) -> tuple[Tensor, Tensor]:
        """The decoder's loss and the discriminator's."""
        judge, layers = (self.images, slice(3, 4)) if whole else (self.patches, slice(4))
        count = len(output[0])
        rows = torch.randint(len(self.valid), (count,), device=self.valid.device)
        with frozen(judge):
            fooled = generator_loss(judge(output[layers]))
        both = judge([torch.cat([a[rows], b.detach()]) for a, b in zip(self.real[layers], output[layers], strict=True)])
        return fooled, discriminator_loss([x[:count] for x in both], [x[count:] for x in both], self.valid[rows])


class Contrast(nn.Module):
    """The Cross-Domain Triplet loss and its ablations (appendix D.4), on VGG features."""

    def __init__(self, settings: AdaptSettings, calibration: Sequence[Tensor], stranger: Sequence[Tensor]) -> None:
        """`stranger` is any one source face: the first step's negative, if the batch is one."""
        super().__init__()
        self.settings, self.calibration = settings, list(calibration)
        for layer, x in enumerate(triplet.embed(stranger, self.calibration)):
            self.register_buffer(f"earlier{layer}", x)

    def forward(self, source: Sequence[Tensor], output: Sequence[Tensor], twin: Sequence[Tensor] | None) -> Tensor:
        """`twin` is the output for a nearby z, which the noised and in-domain kinds take as the positive."""
        settings, targets = self.settings, triplet.embed(output, self.calibration)
        anchors = targets if settings.triplet_kind == "in-domain" else triplet.embed(source, self.calibration)
        positive = triplet.distance(anchors, triplet.embed(twin, self.calibration) if twin else targets)
        if settings.triplet_kind == "positive-only":
            return positive.mean()
        if len(positive) == 1:
            earlier = list(self.buffers())
            for layer, x in enumerate(anchors):
                setattr(self, f"earlier{layer}", x.detach())
            anchors = [torch.cat(pair) for pair in zip(anchors, earlier, strict=True)]
        negative = triplet.negative_distance(anchors, targets)
        return triplet.triplet_loss(positive, negative, settings.positive_weight, settings.margin)


def divergence(source: Decoder, target: Decoder, z: Tensor, kind: str) -> Tensor:
    """KL-AdaIN, or FSGA's loss on feature maps, over a batch of z of its own."""
    with torch.no_grad():
        source_w = source.to_w_plus(z)
    target_w = target.to_w_plus(z)
    if kind == "adain":
        with torch.autocast(z.device.type, enabled=False):
            return kl_loss(source.fine_styles(source_w), target.fine_styles(target_w))
    code = source.coarse(source_w)[0]
    # FSGA compares one layer, drawn at random, for each row; this is that loss's mean.
    layers = source.fine(code, source_w)[1], target.fine(code, target_w)[1]
    return kl_loss(*layers) / len(layers[0])
