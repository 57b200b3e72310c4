"""Keeping the sitter's own skin, hair and clothes in a style whose exemplars show other people.

A portrait is taken to be the exemplars' palette under a tint, which is darker or lighter wherever the sitter is darker
or lighter than a typical photo. The tint is removed before any style loss sees the portrait, so none of them pulls dark
skin towards light, or blond hair towards black.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import soften
from ctlgan_hub.losses.groups import BACKGROUND, HAIR, SKIN, group_masks, group_means, weighted_area
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import luminance

# For each group, how far paint that is paler than a typical photo stands for a paler sitter, and darker for a darker.
_SITTER_SHARE = (0.35, 0.7, 0.5, 0.35)
_GREY_CHROMA = 0.02  # exemplars with less are grey
_INK_CONTRAST, _INK_RANGE = 0.82, 0.08  # the mean distance from mid-grey over which they turn black and white
_COLOURFUL_SPREAD = 0.012
_PALEST_LIGHTENED = 0.8  # lightening paler paint would only fade its lines
_WARMTH = (-0.3, 0.08, 0.4)  # of dark skin, in red, green and blue
_HAIR_TINT = 1.4  # people are known by its colour
_MOST_BACKGROUND_TINT = 0.6
_TINT_CHROMA = 0.9
_GREY_DARKENING = 0.4  # pencil shades sparingly
_DEEPEST_TINT = -1.1  # as a log
_MOST_FADING = 0.7
_OWN_COLOURS = {Region.EYES: 1.0, Region.MOUTH: 1.0, Region.GLASSES: 0.2, Region.LIPS: 0.4}
_NEUTRAL_LIGHT, _LIGHT_LIMITS = 0.7, (0.9, 1.5)  # of the light on those regions


class Tint(NamedTuple):
    """Colours are scaled towards black by `dark`, and towards white by `light`; 1 is no change."""

    dark: Tensor
    light: Tensor

    def remove(self, pictures: Tensor) -> Tensor:
        return 1 - (2 - (pictures + 1) / self.dark) / self.light


def _pooled(pictures: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and spread, over pictures, of each group's colour; a picture counts less if it hardly shows the group."""
    means, weights = group_means(pictures, masks), masks.mean((2, 3)).clamp(1e-6, 0.03)[:, :, None]
    weights = weights / weights.sum(0)
    mean = (means * weights).sum(0)
    return mean, ((means - mean).square() * weights).sum(0).mean(1).sqrt()


def _depths(colours: Tensor) -> Tensor:
    """How far colours are from black and from white, as logs, on a new first axis."""
    return (1.1 + torch.stack([colours, -colours])).log()


class Palette:
    """The colours of the exemplars and of typical photos, group by group.

    Attributes:
        grey: The exemplars have no colour.
        black_and_white: From 0 to 1, how nearly they have no greys either.
        colourful: From 0, for one ramp of tones such as grey or sepia, to 1.
        tint_strength: How closely each group follows the sitter.
    """

    def __init__(
        self,
        exemplars: Tensor,
        regions: Tensor,
        valid: Tensor,
        photos: Tensor,
        photo_regions: Tensor,
        lighten: float,
        fair_hair: float,
    ) -> None:
        """In grey, a tint that lightens is weakened to `lighten` of its strength, but hair as bright as typical skin
        goes at least `fair_hair` of the way from the exemplars' hair to their skin.
        """
        self.lighten = lighten
        masks = group_masks(regions) * F.adaptive_avg_pool2d(valid, regions.shape[2])
        self.colours, spread = _pooled(exemplars, masks)
        typical, photo_spread = _pooled(photos, group_masks(photo_regions))
        paler = typical.new_tensor(_SITTER_SHARE)[:, None] * (self.colours - typical).mean(1, keepdim=True)
        self.reference = (typical + paler).clamp(-1, 1)[..., None, None]
        self.typical_hair = typical[HAIR]
        ours, theirs = ((x[SKIN] - x[HAIR]).mean() for x in (self.colours, typical))
        self.fading = fair_hair * ours.clamp(min=0) / theirs.clamp(min=0.1) / (1.05 - self.colours[HAIR])

        pixels = exemplars.permute(0, 2, 3, 1)[valid[:, 0] > 0.5]
        self.grey = bool((pixels - pixels.mean(1, keepdim=True)).abs().mean() < _GREY_CHROMA)
        self.black_and_white = self.grey * float(((pixels.abs().mean() - _INK_CONTRAST) / _INK_RANGE).clamp(0, 1))
        second_variance = torch.linalg.eigvalsh(pixels.T.cov().cpu())[1]  # MPS has no eigvalsh
        self.colourful = float((second_variance.clamp(min=0).sqrt() / _COLOURFUL_SPREAD).clamp(max=1))

        darkness = (_PALEST_LIGHTENED - self.colours.mean(1)).clamp(0, 1)
        self.headroom = torch.stack([torch.ones_like(darkness), darkness])[:, None, :, None, None, None]
        self.warmth = (1 - darkness[SKIN]) * pixels.new_tensor(_WARMTH)[:, None, None]
        self.tint_strength = torch.ones_like(spread)[:, None, None]
        self.tint_strength[HAIR] = _HAIR_TINT
        # Paper stays paper: a background follows the photo's only as far as the exemplars' backgrounds vary.
        variety = (spread / photo_spread.clamp(min=1e-3))[BACKGROUND]
        self.tint_strength[BACKGROUND] = variety.clamp(max=_MOST_BACKGROUND_TINT)

    def _tint(self, change: Tensor, size: torch.Size) -> Tint:
        change = change.flatten(0, 1)
        change = luminance(change).lerp(change, _TINT_CHROMA * self.colourful) * (1 - self.black_and_white)
        if self.grey:
            strengths = change.new_tensor([_GREY_DARKENING, self.lighten]).repeat_interleave(len(change) // 2)
            change = change * strengths[:, None, None, None]
        return Tint(*F.interpolate(change.clamp(_DEEPEST_TINT, 0).exp(), size, mode="bilinear").chunk(2))

    def sitter_tint(self, photos: Tensor, regions: Tensor, keep: float, shading: float) -> Tint:
        """`keep` of each group's difference from the reference, and `shading` of the variation within it."""
        masks, small = group_masks(regions), F.adaptive_avg_pool2d(photos, regions.shape[2])
        colours, size = group_means(photos, masks), photos.shape[2:]
        means = _depths(colours[..., None, None])
        local = soften((masks[:, :, None] * small[:, None]).flatten(1, 2), 5).unflatten(1, (-1, 3))
        local = _depths(local / (soften(masks, 5)[:, :, None] + 1e-4))
        change = keep * (means - _depths(self.reference)[:, None]) + shading * (local - means)
        # Dark skin is warmer than pale paint made darker, which would look ashen.
        skin = change[0, :, SKIN]
        change[0, :, SKIN] = skin + luminance(skin).clamp(max=0) * self.warmth
        tint = self._tint((change * self.headroom * (masks * self.tint_strength)[:, :, None]).sum(2), size)
        return Tint(tint.dark, tint.light.minimum(self._fading(colours[:, HAIR], masks, size))) if self.grey else tint

    def _fading(self, hair: Tensor, masks: Tensor, size: torch.Size) -> Tensor:
        """Beside skin left as paper, fair hair looks dark unless it fades too. In colour, that looks foggy."""
        fairness = (hair - self.typical_hair)[..., None, None]
        fading = luminance(fairness) * self.fading[:, None, None] * (1 - self.black_and_white)
        return F.interpolate(1 - fading.clamp(0, _MOST_FADING) * masks[:, HAIR, None], size, mode="bilinear")

    def scene_tint(self, photos: Tensor, keep: float) -> Tint:
        """A scene has no regions: every place keeps part of its own colour."""
        change = _depths(soften(F.avg_pool2d(photos, 4))) - _depths(self.reference.mean(0))[:, None]
        return self._tint(keep * change, photos.shape[2:])

    def palette_loss(self, untinted: Tensor, regions: Tensor) -> Tensor:
        """Each group has the exemplars' mean colour."""
        masks = group_masks(regions)
        return ((group_means(untinted, masks) - self.colours).abs().mean(2) * masks.mean((2, 3))).sum(1).mean()

    def flat_background_loss(self, untinted: Tensor, regions: Tensor) -> Tensor:
        """Every part of the background has that colour."""
        error = F.adaptive_avg_pool2d(untinted, regions.shape[2]) - self.colours[BACKGROUND, :, None, None]
        return (regions[:, Region.BACKGROUND, None] * error.abs()).mean()

    def eyes_and_teeth_loss(self, photos: Tensor, portraits: Tensor, regions: Tensor) -> Tensor:
        """Eyes, mouth and glasses keep their own colours, lit as the exemplars' skin is: few exemplars show them."""
        light = ((self.colours[SKIN, :, None, None] + 1) / (self.reference[SKIN] + 1).clamp(min=0.1))[None]
        light = luminance(light).lerp(light, 1 - _NEUTRAL_LIGHT * self.colourful).clamp(*_LIGHT_LIMITS)
        plain = ((luminance(photos).lerp(photos, self.colourful) + 1) * (luminance(light) if self.grey else light)) - 1
        mask = F.interpolate(weighted_area(regions, _OWN_COLOURS), photos.shape[2:], mode="bilinear")
        return (mask * (portraits - plain.clamp(max=1)).abs()).mean()
