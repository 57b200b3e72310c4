"""The default objective: equation 8, and terms that imitate the exemplars closely and keep the sitter."""

from functools import cache

import torch
from torch import Tensor

from ctlgan_hub.losses.adversarial import masked_mean
from ctlgan_hub.losses.groups import BACKGROUND, weighted_area
from ctlgan_hub.losses.likeness import content_loss, damp_teeth_and_glasses, detail_loss, glasses_loss
from ctlgan_hub.losses.matching import LAYERS, CellBank, CueWeights, thinned
from ctlgan_hub.losses.texture import LEAK, MeanGram, edge_loss, gram_loss, grams, ink_loss, leaky_clamp, range_loss
from ctlgan_hub.losses.tone import Palette
from ctlgan_hub.losses.underdrawing import InkUnderdrawing, hinge_loss, line_loss
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.trainers.adaptation.paper import Comparison, PaperObjective
from ctlgan_hub.trainers.adaptation.sources import Artworks, Batch, Sitters, Sources
from ctlgan_hub.trainers.adaptation.stylegan_adversary import StyleGanAdversary
from ctlgan_hub.trainers.adaptation.support import Support
from ctlgan_hub.trainers.harness import Run, weighted

# The weights that no flag sets.
PALETTE = 3.0
FIRST_FLAT_BACKGROUND, FLAT_STEPS = 8.0, 120  # falls to nothing: as a painter does, first lay in the background
UNSHOWN_FLAT_BACKGROUND = 3.0  # stays, if the exemplars show none
EDGE = 20.0
RANGE = 3.0
LINES = 3.0
UNDERDRAWING = (8.0, 1.6)  # at the start and at the end
INK = (0.0, 1.0)
# Factors on a flag's weight.
CONTENT = 2.0
SCENE_DETAIL = 3.0
GLASSES = 2.0

INK_OVERSHOOT = 2.0  # how much further past the range ink may go, which makes its edges sharp
LESS_LIKENESS = {Region.BACKGROUND: 1.0, Region.HAIR: 0.6, Region.CLOTHES: 0.6, Region.NECK: 0.6}
PAINTING_CUES = CueWeights(region=0.5, place=0.3, tone=0.05)
DRAWING_CUES = CueWeights(region=0.3, place=0.6, tone=0.0)
SCENE_CUES = CueWeights(region=0.0, place=0.0, tone=0.12)


class GuidedObjective(PaperObjective):
    """Equation 8 and the style terms see portraits without the sitter's tint; the other terms, as they are painted."""

    def __init__(
        self, run: Run, sources: Sources, art: Artworks, typical: Sitters, adversary: StyleGanAdversary | None
    ) -> None:
        super().__init__(run, sources, art, typical, adversary)
        settings = self.settings
        self.palette = Palette(*art, typical.pictures, typical.regions, settings.lighten, settings.fair_hair)
        if settings.plain_background:
            self.palette.tint_strength[BACKGROUND] = 0
        self.grey, self.support = self.palette.grey, Support(art)
        self.bank = CellBank(art.pictures, self.exemplar_features, art.regions, art.valid)
        self.grams = [grams(x, art.valid).mean(0, keepdim=True) for x in self.exemplar_features]
        if settings.mean_gram:
            self.mean_gram = MeanGram(self.grams)
        if self.palette.black_and_white:
            tones, photos = luminance(art.pictures), luminance(typical.pictures)
            self.underdrawing = InkUnderdrawing(tones, art.regions, art.valid, photos, typical.regions)

    def features(self, pictures: Tensor, depth: int, corner: int = 0) -> list[Tensor]:
        return thinned(self.vgg(pictures, depth), corner)

    def forward(self, decoder: Decoder, batch: Batch) -> dict[str, Tensor]:
        painted = self.paint_sitters(decoder, batch.sitters, batch.scene)
        raw = resized(painted, self.sources.size)
        portraits = leaky_clamp(raw, LEAK * (1 - self.palette.black_and_white))
        untinted, mask = self._untinted(batch, portraits), self.support.mask(batch.sitters.regions, batch.faceless)
        seen = self.compare(batch, painted + resized(untinted - raw, painted.shape[2]), untinted, mask)
        terms = self.equation_8(decoder, seen) | self._style_terms(seen, mask) | self._colour_terms(seen)
        return terms | self._sitter_terms(seen, portraits) | self._range_terms(batch, raw)

    def _untinted(self, batch: Batch, portraits: Tensor) -> Tensor:
        """Without the sitter's tint, and with less gradient where the exemplars have nothing to imitate."""
        settings, photos, regions = self.settings, batch.sitters.pictures, batch.sitters.regions
        portraits = portraits.lerp(portraits.detach(), self.support.bare_edge)
        if batch.faceless:
            return self.palette.scene_tint(photos, settings.keep_tone).remove(portraits)
        tint = self.palette.sitter_tint(photos, regions, settings.keep_tone, settings.shading)
        return damp_teeth_and_glasses(tint.remove(portraits), regions)

    def _style_terms(self, seen: Comparison, mask: Tensor) -> dict[str, Tensor]:
        """The exemplars' strokes, cell by cell and as a whole."""
        settings, bank, sitters, output = self.settings, self.bank, seen.batch.sitters, seen.output[:LAYERS]
        cues = SCENE_CUES if seen.batch.faceless else DRAWING_CUES if self.grey else PAINTING_CUES
        matches = cache(lambda: bank.match(sitters.pictures, seen.source, output, sitters.regions, cues))
        mean_gram, covered = 0 if seen.batch.faceless else settings.mean_gram, self.support.coverage * mask
        gram = 0 if mean_gram else settings.gram
        return weighted(
            matching=(settings.matching, lambda: masked_mean(bank.matching_loss(output, matches()), mask)),
            colour=(settings.colour, lambda: masked_mean(bank.colour_loss(seen.portraits, matches()), mask)),
            gram=(gram, lambda: gram_loss([grams(x, covered) for x in output], self.grams)),
            mean_gram=(mean_gram, lambda: self.mean_gram([grams(x, mask) for x in output])),
        )

    def _colour_terms(self, seen: Comparison) -> dict[str, Tensor]:
        """The exemplars' colours, group by group."""
        palette, batch, unshown = self.palette, seen.batch, self.support.no_background
        early = max(1 - batch.progress.step / FLAT_STEPS, 0)
        # In grey there is no hue to drift, and holding each group to its mean tone flattens the strokes.
        if batch.faceless or (self.grey and not (early or unshown)):
            return {}
        share, regions = 1 - palette.black_and_white, batch.sitters.regions
        flat = FIRST_FLAT_BACKGROUND * early + self.settings.plain_background + UNSHOWN_FLAT_BACKGROUND * unshown
        return weighted(
            palette=(PALETTE * share, lambda: palette.palette_loss(seen.portraits, regions)),
            background=(flat * share, lambda: palette.flat_background_loss(seen.portraits, regions)),
        )

    def _sitter_terms(self, seen: Comparison, portraits: Tensor) -> dict[str, Tensor]:
        """The sitter's features."""
        settings, photos, regions = self.settings, seen.batch.sitters.pictures, seen.batch.sitters.regions
        mask, detail, kept = 1 - weighted_area(regions, LESS_LIKENESS), settings.detail, settings.keep_features
        if seen.batch.faceless:
            mask, detail, kept = torch.ones_like(mask), SCENE_DETAIL * detail, 0
        return weighted(
            content=(CONTENT * settings.content, lambda: content_loss(seen.source, seen.output, mask)),
            detail=(detail, lambda: detail_loss(photos, portraits, mask)),
            features=(kept, lambda: self.palette.eyes_and_teeth_loss(photos, portraits, regions)),
            glasses=(GLASSES * kept, lambda: glasses_loss(photos, portraits, regions)),
            edge=(EDGE, lambda: edge_loss(portraits, self.support.bare_rim)),
        )

    def _range_terms(self, batch: Batch, raw: Tensor) -> dict[str, Tensor]:
        """On the unclamped picture: its range and, in a black-and-white style, which pixels take ink."""
        share, sitters, between = self.palette.black_and_white, batch.sitters, batch.progress.between
        regions = None if batch.faceless else sitters.regions
        drawing = cache(lambda: self.underdrawing(luminance(sitters.pictures), regions))
        return weighted(
            range=(RANGE, lambda: range_loss(raw, limit=1 + INK_OVERSHOOT * share)),
            underdrawing=(between(*UNDERDRAWING) * share, lambda: hinge_loss(luminance(raw), drawing()).mean()),
            lines=(LINES * share, lambda: line_loss(luminance(raw), drawing())),
            ink=(between(*INK) * share, lambda: ink_loss(raw.clamp(-1, 1))),
        )
