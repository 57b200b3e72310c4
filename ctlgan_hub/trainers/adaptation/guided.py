"""The default objective: equation 8, with terms that imitate the exemplars at every scale that a style paints at."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.losses.groups import weighted_area
from ctlgan_hub.losses.matching import LAYERS
from ctlgan_hub.losses.strokes import STRIDE, parts_of, thinned
from ctlgan_hub.losses.texture import MeanGram, gram_loss, grams
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import clamped, luminance
from ctlgan_hub.trainers.adaptation.consistency import Triplet
from ctlgan_hub.trainers.adaptation.imitation import Imitation
from ctlgan_hub.trainers.adaptation.paper import PaperObjective
from ctlgan_hub.trainers.adaptation.sources import Artworks, Batch, Sitters, Sources
from ctlgan_hub.trainers.adaptation.start import set_palette
from ctlgan_hub.trainers.adaptation.stylegan_adversary import StyleGanAdversary
from ctlgan_hub.trainers.adaptation.windows import Surroundings, cut_windows
from ctlgan_hub.trainers.harness import Run, weighted

import os
E = lambda k, d: float(os.environ.get(k, d))
FINE_LAYERS = 3  # of VGG
FINE_SHARE = 0.75  # of a window's side, that a detail of the finish has
_MARGIN = 4  # pixels of the painting that the finish reads around a detail
# Exemplars rarely have teeth or glasses to imitate.
UNLIKE_EXEMPLARS = {Region.MOUTH: 0.85, Region.GLASSES: 0.5}
# How much each region counts in the triplet. The first are widened a little.
FEATURES = dict.fromkeys((Region.EYES, Region.BROWS, Region.MOUTH, Region.LIPS, Region.GLASSES), E("FEAT", 3.0))
LIKENESS = {Region.SKIN: 1.0, Region.NOSE: 2.0, Region.EARS: 1.0} | dict.fromkeys(
    (Region.HAIR, Region.HAT, Region.NECK, Region.CLOTHES), E("REST", 0.6)
)


class GuidedObjective(PaperObjective):
    """Every step judges the painting, and one detail of its finish at twice or four times the size."""

    def __init__(
        self, run: Run, sources: Sources, art: Artworks, typical: Sitters, adversary: StyleGanAdversary | None
    ) -> None:
        super().__init__(run, sources, art, typical, adversary)
        settings, self.grey = self.settings, art.grey
        self.scales = [x for x in (2, 4) if x <= settings.finish]
        self.detail_side = round(FINE_SHARE * sources.window)
        count = max(settings.views, len(art.exemplars))
        with torch.no_grad(), run.autocast():
            exemplars = [Surroundings(x, sources.base.traits.faces, run.device) for x in art.exemplars]
            scales = {1: (sources.window, LAYERS)} | dict.fromkeys(self.scales, (self.detail_side, FINE_LAYERS))
            if E("BROAD", 0):
                scales[0.5] = (sources.window // 2, LAYERS)
            self.imitations = nn.ModuleDict(
                {
                    str(scale).replace(".", ""): Imitation(cut_windows(exemplars, scale, count, side), partial(self.features, depth=depth))
                    for scale, (side, depth) in scales.items()
                }
            )
            self.grams = [grams(x, art.valid).mean(0, keepdim=True) for x in self.exemplar_features]
            self.gram = MeanGram(self.grams)
            if settings.triplet and self.scales:
                stranger = self.features(resized(typical.pictures[:1], self.detail_side), FINE_LAYERS)
                self.fine_triplet = Triplet(settings, self.triplet.calibration, stranger)

    def groups(self) -> list[dict[str, Any]]:
        critics = {"params": list(self.imitations.parameters()), "lr": self.settings.head_rate}
        return [critics | {"betas": self.settings.betas}, *super().groups()]

    def features(self, pictures: Tensor, depth: int, phase: int = 0) -> list[Tensor]:
        return thinned(self.vgg(pictures, depth), phase)

    @torch.no_grad()
    def fit_palette(self, decoder: Decoder, sitters: Sitters) -> float:
        """Set a style's palette, and return how far a portrait's Gram matrices then are from the exemplars'."""
        assert sitters.structure is not None and sitters.background is not None
        set_palette(decoder, sitters, self.imitations["1"].palette())
        portrait = decoder.underpaint(sitters.structure[:1], sitters.background[:1])[0].clamp(-1, 1)
        return float(gram_loss([grams(x) for x in self.features(portrait, FINE_LAYERS)], self.grams[:FINE_LAYERS]))

    def forward(self, decoder: Decoder, batch: Batch) -> dict[str, Tensor]:
        settings, sitters = self.settings, batch.sitters
        if sitters.background is None:
            painted, features = self.paint_sitters(decoder, sitters, batch.scene), None
        else:
            assert sitters.structure is not None
            painted, features = decoder.underpaint(sitters.structure, sitters.background)
        painted = clamped(self.tied(painted))
        seen = self.compare(batch, painted, resized(painted, sitters.pictures.shape[2]))
        terms = self._imitate(1, seen.portraits, seen.output, sitters.pictures, sitters.regions)
        terms |= self.equation_8(decoder, seen, _likeness(batch, sitters.regions))
        gram = 0 if batch.scene else settings.gram
        terms |= weighted(gram=(gram, lambda: self.gram([grams(x) for x in seen.output[:LAYERS]])))
        if E("BROAD", 0):
            half = resized(painted, painted.shape[2] // 2)
            broad = self._imitate("05", half, self.features(half, LAYERS, batch.phase), sitters.pictures, resized(sitters.regions, half.shape[2] // 4), E("BROAD", 0))
            terms |= {f"broad_{name}": term for name, term in broad.items()}
        if features is not None:
            terms |= {f"fine_{name}": term for name, term in self._fine_terms(decoder, batch, painted, features[-1]).items()}
        return terms

    def _imitate(self, scale: int, pictures: Tensor, features: Sequence[Tensor], photos: Tensor, regions: Tensor, share: float = 1.0) -> dict[str, Tensor]:
        settings, mask = self.settings, 1 - weighted_area(regions, UNLIKE_EXEMPLARS)
        terms = self.imitations[str(scale)](pictures, features, photos, parts_of(regions), mask)
        return weighted(
            matching=(share * settings.matching, terms["matching"]),
            colour=(share * settings.colour * (scale == 1), terms["colour"]),
            strokes=(share * settings.adversarial, terms["adversarial"]),
            critic=(1.0, terms["critic"]),
        )

    def _fine_terms(self, decoder: Decoder, batch: Batch, painted: Tensor, features: Tensor) -> dict[str, Tensor]:
        sitters, scale = batch.sitters, self.scales[batch.progress.step % len(self.scales)]
        assert decoder.finish is not None and sitters.large is not None
        whole, side = painted.shape[2], self.detail_side // scale
        top, left = (int(torch.randint(whole - side + 1, ())) for _ in range(2))
        above, before = min(top, _MARGIN), min(left, _MARGIN)

        def around(x: Tensor) -> Tensor:
            n = x.shape[2] // whole
            return x[:, :, n * (top - above) : n * (top + side + _MARGIN), n * (left - before) : n * (left + side + _MARGIN)]

        def detail(x: Tensor, n: int) -> Tensor:
            return x[:, :, n * above : n * (above + side), n * before : n * (before + side)]

        photo = around(sitters.large)
        finished = self.tied(detail(decoder.finish(around(painted), around(features), luminance(photo), scale), scale))
        regions = resized(detail(around(resized(sitters.regions, whole)), 1), self.detail_side // STRIDE)
        output = self.features(finished, FINE_LAYERS, batch.phase)
        terms = self._imitate(scale, finished, output, detail(photo, 2), regions, E("FINE", 1))
        if self.settings.triplet and scale == 2:
            source = self.features(detail(photo, 2), FINE_LAYERS, batch.phase)
            terms["triplet"] = E("FTRIP", 1) * self.settings.triplet * self.fine_triplet(source, output, batch.sampled, _likeness(batch, regions))
        return terms


def _likeness(batch: Batch, regions: Tensor) -> Tensor | None:
    if batch.faceless:
        return None
    return weighted_area(regions, LIKENESS) + F.max_pool2d(weighted_area(regions, FEATURES), 3, 1, 1)
