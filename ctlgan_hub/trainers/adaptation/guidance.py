"""The default preset's additions to the paper's objective: imitate the exemplars closely, and keep the sitter."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.faces.parsing import area, enlarge
from ctlgan_hub.losses.adversarial import masked_mean
from ctlgan_hub.losses.ink import Underdrawing, hinge_loss, line_loss
from ctlgan_hub.losses.likeness import content_loss, detail_loss, frames_loss, shield
from ctlgan_hub.losses.matching import GRID, LAYERS, CellBank, Guide
from ctlgan_hub.losses.texture import EDGE, MeanGram, edge_loss, gram_loss, grams, ink_loss, range_loss
from ctlgan_hub.losses.tone import BACKGROUND, Palette
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.trainers.adaptation.recipes import AdaptSettings
from ctlgan_hub.trainers.adaptation.sources import Sitters

PAINTING_GUIDE = Guide(region=0.5, place=0.3, tone=0.05)
DRAWING_GUIDE = Guide(region=0.3, place=0.6, tone=0.0)
SCENE_GUIDE = Guide(region=0.0, place=0.0, tone=0.12)
BLOCKING_STEPS = 120  # as a painter does, first lay in the background
RIM = 16  # pixels from the frame, in which VGG's features are mostly of its own zero padding
LEAST_BACKGROUND = 0.06  # of the frame; exemplars that show less teach nothing about one


class Guidance(nn.Module):
    def __init__(
        self, settings: AdaptSettings, exemplars: Sitters, features: Sequence[Tensor], valid: Tensor, typical: Sitters
    ) -> None:
        super().__init__()
        self.settings = settings
        both = (exemplars.pictures, exemplars.regions, valid, typical.pictures, typical.regions)
        self.palette = Palette(*both, settings.lighten, settings.fair_hair)
        if settings.plain_background:
            self.palette.freedom[BACKGROUND] = 0
        self.underdrawing = Underdrawing(*both) if self.palette.inky else None
        self.bank = CellBank(exemplars.pictures, features, exemplars.regions, valid)
        self.grams = [grams(x, valid).mean(0, keepdim=True) for x in features]
        self.mean_gram = MeanGram(self.grams) if settings.mean_gram else None
        self.coverage = valid.mean(0, keepdim=True)
        rim, self.edge = (F.pad(0 * self.coverage[:, :, n:-n, n:-n], [n] * 4, value=1) for n in (RIM, EDGE))
        self.framed = 1 - rim * (1 - 4 * self.coverage).relu()
        background = float((enlarge(area(exemplars.regions, Region.BACKGROUND)) * valid).mean())
        self.no_background = min(max(2 - 2 * background / LEAST_BACKGROUND, 0), 1)

    def precedented(self, sitters: Sitters, scene: bool) -> Tensor:
        """Where the exemplars have something to imitate. Tight crops show no rim of the frame, and no background."""
        background = enlarge(area(sitters.regions, Region.BACKGROUND))
        return self.framed * (1 - (0 if scene else self.no_background) * background)

    def clamp(self, raw: Tensor) -> Tensor:
        """Nearly as inference does. The leak keeps a face that has gone past white from being lost for good."""
        return raw.clamp(-1, 1).lerp(raw, 0.3 * (1 - self.palette.inky))

    def lift_wash(self, sitters: Sitters, portraits: Tensor, scene: bool) -> Tensor:
        """The portraits as the style losses should see them."""
        keep, shading = self.settings.keep_tone, self.settings.shading
        portraits = portraits.lerp(portraits.detach(), (1 - self.framed) * self.edge)
        if scene:
            return self.palette.scene_wash(sitters.pictures, keep).lift(portraits)
        lifted = self.palette.sitter_wash(sitters.pictures, sitters.regions, keep, shading).lift(portraits)
        return shield(lifted, sitters.regions)

    def style_losses(
        self,
        sitters: Sitters,
        lifted: Tensor,
        source: Sequence[Tensor],
        output: Sequence[Tensor],
        shown: Tensor,
        scene: bool,
        step: int,
    ) -> dict[str, Tensor]:
        """`shown` is the mask that `precedented` gives."""
        settings = self.settings
        guide = SCENE_GUIDE if scene else DRAWING_GUIDE if self.palette.grey else PAINTING_GUIDE
        matches = self.bank.match(sitters.pictures, source, output, sitters.regions, guide)
        grid = (-1, 1, GRID, GRID)
        terms = {
            "matching": settings.matching * masked_mean(self.bank.feature_loss(output, matches).view(grid), shown),
            "colour": settings.colour * masked_mean(self.bank.colour_loss(lifted, matches).view(grid), shown),
        }
        if self.mean_gram is not None and not scene:
            terms["mean_gram"] = settings.mean_gram * self.mean_gram([grams(x, shown) for x in output[:LAYERS]])
        else:
            ours = [grams(x, self.coverage * shown) for x in output[:LAYERS]]
            terms["gram"] = settings.gram * gram_loss(ours, self.grams)
        # In grey there is no hue to drift, and holding each region to its mean tone flattens the strokes.
        if (
            not scene
            and self.palette.inky < 1
            and (step < BLOCKING_STEPS or not self.palette.grey or self.no_background)
        ):
            blocking_in = 8 * max(1 - step / BLOCKING_STEPS, 0) + settings.plain_background + 3 * self.no_background
            terms["palette"] = (1 - self.palette.inky) * self.palette.loss(lifted, sitters.regions, blocking_in)
        return terms

    def sitter_losses(
        self, sitters: Sitters, portraits: Tensor, source: Sequence[Tensor], output: Sequence[Tensor], scene: bool
    ) -> dict[str, Tensor]:
        settings, photos, regions = self.settings, sitters.pictures, sitters.regions
        weights = 1 - area(regions, Region.BACKGROUND) - 0.6 * area(regions, Region.HAIR, Region.CLOTHES, Region.NECK)
        if scene:
            weights = torch.ones_like(weights)
        terms = {
            "content": 2 * settings.content * content_loss(source[2:4], output[2:4], weights),
            "detail": (3 if scene else 1) * settings.detail * detail_loss(photos, portraits, weights),
        }
        terms["edge"] = 20 * edge_loss(portraits, 1 - self.framed)
        if not scene:
            terms["features"] = settings.keep_features * self.palette.feature_loss(photos, portraits, regions)
            terms["frames"] = 2 * settings.keep_features * frames_loss(photos, portraits, regions)
        return terms

    def ink_losses(self, sitters: Sitters, raw: Tensor, scene: bool, done: float) -> dict[str, Tensor]:
        """On the unclamped picture. Ink may overshoot further, which makes its edges sharp."""
        inky = self.palette.inky
        terms = {"range": 3 * range_loss(raw / (1 + 2 * inky))}
        if self.underdrawing is not None:
            drawing = self.underdrawing.draw(sitters.pictures, None if scene else sitters.regions)
            following = 8 * (1 - 0.8 * done) * hinge_loss(luminance(raw), drawing).mean()
            terms["lines"] = inky * 3 * line_loss(luminance(raw), drawing)
            terms["ink"] = inky * (following + done * ink_loss(raw.clamp(-1, 1)))
        return terms
