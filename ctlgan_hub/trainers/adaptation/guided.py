"""The default objective: equation 8, with terms that imitate the exemplars at every scale that a style paints at."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.losses.groups import weighted_area
from ctlgan_hub.losses.likeness import detail_loss
from ctlgan_hub.losses.matching import LAYERS
from ctlgan_hub.losses.strokes import STRIDE, parts_of, thinned
from ctlgan_hub.losses.texture import MeanGram, gram_loss, grams
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import clamped
from ctlgan_hub.trainers.adaptation.consistency import Triplet
from ctlgan_hub.trainers.adaptation.imitation import Imitation
from ctlgan_hub.trainers.adaptation.paper import PaperObjective
from ctlgan_hub.trainers.adaptation.sources import Artworks, Batch, Sitters, Sources
from ctlgan_hub.trainers.adaptation.start import set_palette
from ctlgan_hub.trainers.adaptation.stylegan_adversary import StyleGanAdversary
from ctlgan_hub.trainers.adaptation.windows import Surroundings, cut_windows
from ctlgan_hub.trainers.harness import Run, weighted

FINE_LAYERS = 3  # of VGG
FINE_SHARE = 0.75  # of a window's side, that a detail of the finish has
FINE_TRIPLET = 0.6  # of the triplet's weight
_MARGIN = 4  # pixels of the painting that the finish reads around a detail

# How much less each region is held to the exemplars, which rarely have teeth or glasses.
UNLIKE_EXEMPLARS = {Region.MOUTH: 0.9, Region.GLASSES: 0.5}
# How much each region counts in the triplet. The features are widened a little.
FEATURES = {Region.EYES: 8.0, Region.MOUTH: 9.0, Region.LIPS: 5.0, Region.GLASSES: 4.0, Region.BROWS: 3.0}
AREAS = {Region.NOSE: 2.0, Region.SKIN: 1.0, Region.EARS: 1.0}
AREAS |= dict.fromkeys((Region.HAIR, Region.HAT, Region.NECK, Region.CLOTHES), 0.7)
FACE = (Region.SKIN, Region.NOSE, *FEATURES)

Terms = dict[str, Tensor]


class GuidedObjective(PaperObjective):
    """A step judges the painting, that at half its size, and one detail of its finish at twice or four times it."""

    def __init__(
        self, run: Run, sources: Sources, art: Artworks, typical: Sitters, adversary: StyleGanAdversary | None
    ) -> None:
        super().__init__(run, sources, art, typical, adversary)
        settings, self.grey = self.settings, art.grey
        self.fine_scales = [x for x in (2, 4) if x <= settings.finish]
        self.detail_side = round(FINE_SHARE * sources.window)
        exemplars, self.imitations = art.exemplars, nn.ModuleDict()
        scales = {"plain": (1.0, sources.window, LAYERS)}
        scales |= {"broad": (0.5, sources.window // 2, LAYERS)} if settings.broad else {}
        scales |= {f"fine{x}": (x, self.detail_side, FINE_LAYERS) for x in self.fine_scales}
        with torch.no_grad(), run.autocast():
            wholes = [Surroundings(x, sources.base.traits.faces, run.device) for x in exemplars]
            for name, (scale, side, depth) in scales.items():
                windows = cut_windows(wholes, scale, max(settings.views, len(exemplars)), side)
                self.imitations[name] = Imitation(windows, partial(self.features, depth=depth), settings.judged)
            self.grams = [grams(x, art.valid).mean(0, keepdim=True) for x in self.exemplar_features]
            self.gram = MeanGram(self.grams)
            if settings.triplet and self.fine_scales:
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
        set_palette(decoder, sitters, self.imitations["plain"].palette())  # type: ignore[operator]
        with self.run.autocast():
            portrait = decoder.underpaint(sitters.structure[:1], sitters.background[:1])[0].clamp(-1, 1)
            return float(gram_loss([grams(x) for x in self.features(portrait, FINE_LAYERS)], self.grams[:FINE_LAYERS]))

    def forward(self, decoder: Decoder, batch: Batch) -> Terms:
        settings, sitters = self.settings, batch.sitters
        if sitters.structure is None or sitters.background is None:
            painted, maps = self.paint_sitters(decoder, sitters, batch.scene), None
        else:
            painted, maps = decoder.underpaint(sitters.structure, sitters.background)
        painted = clamped(self.tied(painted))
        seen = self.compare(batch, painted, resized(painted, sitters.pictures.shape[2]))
        terms = self.equation_8(decoder, seen, _likeness(batch, sitters.regions))
        terms |= self._imitate("plain", seen.portraits, seen.output, sitters.pictures, sitters.regions)
        gram = 0 if batch.scene else settings.gram
        terms |= weighted(
            gram=(gram, lambda: self.gram([grams(x) for x in seen.output[:LAYERS]])),
            detail=(settings.detail, lambda: _light_and_shade(sitters, seen.portraits)),
        )
        if settings.broad:
            half = F.avg_pool2d(seen.portraits, 2)
            features, regions = self.features(half, LAYERS, batch.phase), F.avg_pool2d(sitters.regions, 2)
            terms |= _named("broad", self._imitate("broad", half, features, sitters.pictures, regions, settings.broad))
        if maps and self.fine_scales:
            terms |= _named("fine", self._fine_terms(decoder, batch, painted, maps[-1]))
        return terms

    def _imitate(
        self, name: str, pictures: Tensor, features: Sequence[Tensor], photos: Tensor, regions: Tensor, share: float = 1
    ) -> Terms:
        settings, mask = self.settings, 1 - weighted_area(regions, UNLIKE_EXEMPLARS)
        terms = self.imitations[name](pictures, features, photos, parts_of(regions), mask)
        return weighted(
            matching=(share * settings.matching, terms["matching"]),
            colour=(settings.colour * (name == "plain"), terms["colour"]),
            strokes=(share * settings.adversarial, terms["adversarial"]),
            critic=(1.0, terms["critic"]),
        )

    def _fine_terms(self, decoder: Decoder, batch: Batch, painted: Tensor, features: Tensor) -> Terms:
        sitters, scale = batch.sitters, self.fine_scales[batch.progress.step % len(self.fine_scales)]
        assert decoder.finish is not None and sitters.large is not None and sitters.guide is not None
        whole, side = painted.shape[2], self.detail_side // scale
        corner = torch.randint(whole - side + 1, (2,)).tolist()

        def around(x: Tensor) -> Tensor:
            n = x.shape[2] // whole
            down, across = (slice(n * max(start - _MARGIN, 0), n * (start + side + _MARGIN)) for start in corner)
            return x[:, :, down, across]

        def within(x: Tensor, n: int) -> Tensor:
            down, across = (slice(n * min(start, _MARGIN), n * (min(start, _MARGIN) + side)) for start in corner)
            return x[:, :, down, across]

        finished = decoder.finish(around(painted), around(features), around(sitters.guide), scale)
        detail, photo = self.tied(within(finished, scale)), within(around(sitters.large), 2)
        regions = resized(within(around(resized(sitters.regions, whole)), 1), self.detail_side // STRIDE)
        output = self.features(detail, FINE_LAYERS, batch.phase)

        def triplet() -> Tensor:
            source = self.features(photo, FINE_LAYERS, batch.phase)
            return self.fine_triplet(source, output, batch.sampled, _likeness(batch, regions))

        terms = self._imitate(f"fine{scale}", detail, output, photo, regions)
        return terms | weighted(triplet=(FINE_TRIPLET * self.settings.triplet * (scale == 2), triplet))


def _likeness(batch: Batch, regions: Tensor) -> Tensor | None:
    """How much each place counts in the triplet."""
    if batch.faceless:
        return None
    return weighted_area(regions, AREAS) + F.max_pool2d(weighted_area(regions, FEATURES), 3, 1, 1)


def _light_and_shade(sitters: Sitters, portraits: Tensor) -> Tensor:
    face = resized(area(sitters.regions, *FACE).float(), portraits.shape[2])
    return detail_loss(sitters.pictures.float(), portraits.float(), face)


def _named(scale: str, terms: Terms) -> Terms:
    return {f"{scale}_{name}": term for name, term in terms.items()}
