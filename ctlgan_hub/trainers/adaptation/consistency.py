"""Equation 8's two terms that keep a portrait consistent with its source: the triplet and KL-AdaIN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ctlgan_hub.losses import triplet
from ctlgan_hub.losses.divergence import kl_loss
from ctlgan_hub.models.ctlgan.decoder import STRUCTURE_BLOCK, Decoder
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings


class Triplet(nn.Module):
    """The Cross-Domain Triplet loss and its ablations (appendix D.4), on VGG features."""

    def __init__(self, settings: AdaptSettings, calibration: Sequence[Tensor], stranger: Sequence[Tensor]) -> None:
        """`stranger` is any one source face: the first step's negative, if the batch is one."""
        super().__init__()
        self.settings, self.calibration = settings, list(calibration)
        for layer, x in enumerate(triplet.embed(stranger, self.calibration)):
            self.register_buffer(f"earlier{layer}", x)

    def forward(
        self,
        source: Sequence[Tensor],
        output: Sequence[Tensor],
        sampled: bool,
        weights: Tensor | None = None,
        nearby: Sequence[Tensor] | None = None,
    ) -> Tensor:
        """`nearby` is the output for a nearby z, which the noised and in-domain kinds take as the positive.

        Only a `sampled` face is kept as the next step's negative: a photo's features must not reach a checkpoint.
        """
        settings, targets = self.settings, triplet.embed(output, self.calibration)
        anchors = targets if settings.triplet_kind == "in-domain" else triplet.embed(source, self.calibration)
        positive = triplet.distance(anchors, triplet.embed(nearby, self.calibration) if nearby else targets, weights)
        if settings.triplet_kind == "positive-only":
            return positive.mean()
        if len(positive) == 1:
            earlier = list(self.buffers())
            for layer, x in enumerate(anchors if sampled else ()):
                setattr(self, f"earlier{layer}", x.detach())
            anchors = [torch.cat(pair) for pair in zip(anchors, earlier, strict=True)]
        negative = triplet.negative_distance(anchors, targets, weights)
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
