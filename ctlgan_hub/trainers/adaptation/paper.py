"""The paper's objective for the decoder: equation 8."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from ctlgan_hub.losses.matching import LAYERS
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.encoder import Space
from ctlgan_hub.models.features.vgg import STAGES, Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.trainers.adaptation.consistency import Triplet, divergence
from ctlgan_hub.trainers.adaptation.feature_adversary import FeatureAdversary
from ctlgan_hub.trainers.adaptation.sources import Artworks, Batch, Sitters, Sources
from ctlgan_hub.trainers.adaptation.stylegan_adversary import PATH_EVERY, StyleGanAdversary
from ctlgan_hub.trainers.harness import Run, weighted

KL_BATCH = 4
NEARBY_SPREAD = 0.1**0.5  # appendix D.4 gives the variance


@dataclass
class Comparison:
    """A batch beside its portraits. VGG features are computed once, and only if a term reads them."""

    batch: Batch
    full_size: Tensor  # the portraits at the size that the base paints
    portraits: Tensor  # and at the size of the sitters
    features: Callable[[Tensor], list[Tensor]]

    @property
    def source(self) -> list[Tensor]:
        if not self.batch.features:
            self.batch.features.extend(self.features(self.batch.sitters.pictures))
        return self.batch.features

    @cached_property
    def output(self) -> list[Tensor]:
        return self.features(self.portraits)


class PaperObjective(nn.Module):
    """From a decoder and a batch to the weighted terms of its loss, and of the discriminator's."""

    grey = False  # whether the style's three channels are tied

    def __init__(
        self, run: Run, sources: Sources, art: Artworks, typical: Sitters, adversary: StyleGanAdversary | None
    ) -> None:
        """`typical` are samples of the base. Without the base's own `adversary`, heads on VGG features stand in."""
        super().__init__()
        self.run, self.sources, self.settings = run, sources, sources.settings
        vgg = Vgg(self.settings.vgg).to(run.device)
        self.vgg = vgg.forward  # not a submodule, so not in checkpoints
        with torch.no_grad(), run.autocast():
            layers = zip(*(self.features(x, LAYERS) for x in art.pictures.split(2)), strict=True)
            self.exemplar_features = [torch.cat(x) for x in layers]
            if self.settings.triplet:
                stranger = self.features(resized(typical.pictures[:1], sources.window), STAGES)
                self.triplet = Triplet(self.settings, vgg.calibration, stranger)
        self.adversary: StyleGanAdversary | FeatureAdversary | None = adversary
        if adversary is None and (self.settings.anchor_every or not self.settings.guided):
            self.adversary = FeatureAdversary(run, self.settings, art, self.exemplar_features, self.vgg)

    def groups(self) -> list[dict[str, Any]]:
        """For Adam: what it trains beside the decoder."""
        return [] if self.adversary is None else [self.adversary.group()]

    def forward(self, decoder: Decoder, batch: Batch) -> dict[str, Tensor]:
        painted = self.paint_sitters(decoder, batch.sitters, batch.scene)
        return self.equation_8(decoder, self.compare(batch, painted, resized(painted, self.sources.size)))

    def equation_8(self, decoder: Decoder, seen: Comparison, likeness: Tensor | None = None) -> dict[str, Tensor]:
        """L = L_adv + lambda_1 L_cdt + lambda_2 L_kl-adain, beside the terms that train the discriminator.

        `likeness` is a map of how much each place counts in the triplet.
        """
        settings, gan = self.settings, self._gan_terms(decoder, seen)
        return gan | weighted(
            adversarial=(settings.adversarial if gan else 0, lambda: gan["adversarial"]),
            triplet=(settings.triplet, lambda: self._triplet(decoder, seen, likeness)),
            kl=(settings.kl, lambda: self._kl(decoder)),
        )

    def paint(
        self, decoder: Decoder, latents: Tensor, structure: Tensor | None, space: Space, scene: bool = False
    ) -> Tensor:
        return self.tied(decoder(latents, structure, space=space, scene=scene))

    def tied(self, painted: Tensor) -> Tensor:
        """The three channels of a grey style start equal, and this gives them equal gradients."""
        return painted.mean(1, keepdim=True).expand_as(painted) if self.grey else painted

    def paint_sitters(self, decoder: Decoder, sitters: Sitters, scene: bool = False) -> Tensor:
        return self.paint(decoder, sitters.z_plus, sitters.structure, sitters.space, scene)

    def features(self, pictures: Tensor, depth: int, phase: int = 0) -> list[Tensor]:
        """The first `depth` stages of VGG. `phase` is for an objective that thins them."""
        return self.vgg(pictures, depth)

    def compare(self, batch: Batch, full_size: Tensor, portraits: Tensor) -> Comparison:
        depth = STAGES if self.settings.triplet else LAYERS  # only the triplet reads the last
        return Comparison(batch, full_size, portraits, partial(self.features, depth=depth, phase=batch.phase))

    def _gan_terms(self, decoder: Decoder, seen: Comparison) -> dict[str, Tensor]:
        settings, batch, adversary = self.settings, seen.batch, self.adversary
        if adversary is None:
            return {}
        if isinstance(adversary, FeatureAdversary):
            return adversary.losses(seen.output, batch.anchored, batch.progress.step)
        terms = adversary.losses(seen.full_size, batch.anchored, batch.progress.step)
        if settings.path_length and batch.progress.step % PATH_EVERY == 0:
            w = decoder.to_w_plus(self.sources.mixed_latents(max(settings.batch // 2, 1)))
            terms["path"] = settings.path_length * adversary.path_penalty(
                lambda w: self.paint(decoder, w, None, "w"), w
            )
        return terms

    def _triplet(self, decoder: Decoder, seen: Comparison, likeness: Tensor | None) -> Tensor:
        z, nearby = seen.batch.z, None
        if self.settings.triplet_kind in ("noised", "in-domain"):
            offset = NEARBY_SPREAD * self.sources.latents(len(z))
            sitters = self.sources.sitters(z + (offset if z.ndim == 2 else offset[:, None]))
            nearby = seen.features(resized(self.paint_sitters(decoder, sitters), self.sources.size))
        return self.triplet(seen.source, seen.output, seen.batch.sampled, likeness, nearby)

    def _kl(self, decoder: Decoder) -> Tensor:
        return divergence(self.sources.base, decoder, self.sources.latents(KL_BATCH), self.settings.kl_kind)
