"""Keeping the sitter's own skin, hair and clothes in a style whose exemplars show other people.

A portrait is taken to be the exemplars' palette under a wash, which is darker or lighter wherever the sitter is darker
or lighter than a typical photo. The wash is lifted before any style loss sees the portrait, so none of them pulls dark
skin towards light, or blond hair towards black.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import area, soften
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import luminance

# Regions in one group share a wash.
_SKIN = (Region.SKIN, Region.NOSE, Region.EARS, Region.NECK, Region.BROWS, Region.LIPS)
_GROUPS = (_SKIN, (Region.HAIR,), (Region.CLOTHES, Region.HAT), (Region.BACKGROUND,))
SKIN, HAIR, CLOTHES, BACKGROUND = range(4)
_STANDS_FOR = (0.35, 0.7, 0.5, 0.35)


class Wash(NamedTuple):
    """Colours are scaled towards black by `dark`, and towards white by `light`; 1 is no change."""

    dark: Tensor
    light: Tensor

    def lift(self, pictures: Tensor) -> Tensor:
        return 1 - (2 - (pictures + 1) / self.dark) / self.light


def group_masks(regions: Tensor) -> Tensor:
    return torch.cat([area(regions, *group) for group in _GROUPS], 1)


def group_means(pictures: Tensor, masks: Tensor) -> Tensor:
    """The mean colour of each group, [batch, groups, 3]."""
    small = F.adaptive_avg_pool2d(pictures, masks.shape[2])
    return (masks[:, :, None] * small[:, None]).sum((3, 4)) / masks.sum((2, 3))[:, :, None].clamp(min=1e-3)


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
        inky: From 0 to 1, how nearly they are pure black and white.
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
        """In grey, a wash that lightens is weakened to `lighten` of its strength, but hair as bright as typical skin
        goes at least `fair_hair` of the way from the exemplars' hair to their skin.
        """
        self.lighten = lighten
        masks = group_masks(regions) * F.adaptive_avg_pool2d(valid, regions.shape[2])
        self.colours, spread = _pooled(exemplars, masks)
        typical, photo_spread = _pooled(photos, group_masks(photo_regions))
        # Pale paint stands for a sitter who is paler than the typical one, and dark paint for a darker.
        paler = typical.new_tensor(_STANDS_FOR)[:, None] * (self.colours - typical).mean(1, keepdim=True)
        self.reference = (typical + paler).clamp(-1, 1)[..., None, None]
        self.typical_hair = typical[HAIR]
        ours, theirs = ((x[SKIN] - x[HAIR]).mean() for x in (self.colours, typical))
        self.fading = fair_hair * ours.clamp(min=0) / theirs.clamp(min=0.1) / (1.05 - self.colours[HAIR])
        pixels = exemplars.permute(0, 2, 3, 1)[valid[:, 0] > 0.5]
        self.grey = bool((pixels - pixels.mean(1, keepdim=True)).abs().mean() < 0.02)
        self.inky = float(((pixels.abs().mean() - 0.82) / 0.08).clamp(0, 1)) if self.grey else 0.0
        # How far the colours stray from one ramp of tones: about 0 for grey and for sepia.
        self.colourful = float((torch.linalg.eigvalsh(pixels.T.cov())[1].clamp(min=0).sqrt() / 0.012).clamp(max=1))
        # Lightening pale paint would only fade its lines.
        darkness = (0.8 - self.colours.mean(1)).clamp(0, 1)
        self.room = torch.stack([torch.ones_like(darkness), darkness])[:, None, :, None, None, None]
        self.warmth = (1 - darkness[SKIN]) * pixels.new_tensor([-0.3, 0.08, 0.4])[:, None, None]
        # Paper stays paper: a background follows the photo's only as far as the exemplars' backgrounds vary.
        self.freedom = torch.ones_like(spread)[:, None, None]
        self.freedom[HAIR] = 1.4  # people are known by its colour
        self.freedom[BACKGROUND] = (spread / photo_spread.clamp(min=1e-3))[BACKGROUND].clamp(max=0.6)

    def _wash(self, change: Tensor, size: torch.Size) -> Wash:
        change = change.flatten(0, 1)
        change = luminance(change).lerp(change, 0.9 * self.colourful) * (1 - self.inky)
        if self.grey:  # pencil shades sparingly, and lightening it too much fades its lines
            change = (
                change * change.new_tensor([0.4, self.lighten]).repeat_interleave(len(change) // 2)[:, None, None, None]
            )
        return Wash(*F.interpolate(change.clamp(-1.1, 0).exp(), size, mode="bilinear").chunk(2))

    def sitter_wash(self, photos: Tensor, regions: Tensor, keep: float, shading: float) -> Wash:
        """`keep` of each group's difference from the reference, and `shading` of the variation within it."""
        masks, small = group_masks(regions), F.adaptive_avg_pool2d(photos, regions.shape[2])
        colours = group_means(photos, masks)
        means = _depths(colours[..., None, None])
        local = soften((masks[:, :, None] * small[:, None]).flatten(1, 2), 5).unflatten(1, (-1, 3))
        local = _depths(local / (soften(masks, 5)[:, :, None] + 1e-4))
        change = keep * (means - _depths(self.reference)[:, None]) + shading * (local - means)
        # Dark skin is warmer than pale paint made darker, which would look ashen.
        skin = change[0, :, SKIN]
        change[0, :, SKIN] = skin + luminance(skin).clamp(max=0) * self.warmth
        wash = self._wash((change * self.room * (masks * self.freedom)[:, :, None]).sum(2), photos.shape[2:])
        if not self.grey:
            return wash
        return Wash(wash.dark, wash.light.minimum(self._fading(colours[:, HAIR], masks, photos.shape[2:])))

    def _fading(self, hair: Tensor, masks: Tensor, size: torch.Size) -> Tensor:
        """Beside skin left as paper, fair hair looks dark unless it fades too. In colour, that looks foggy."""
        fairness = (hair - self.typical_hair)[..., None, None]
        fading = luminance(fairness) * self.fading[:, None, None] * (1 - self.inky)
        return F.interpolate(1 - fading.clamp(0, 0.7) * masks[:, HAIR, None], size, mode="bilinear")

    def scene_wash(self, photos: Tensor, keep: float) -> Wash:
        """A scene has no regions: every place keeps part of its own colour."""
        change = _depths(soften(F.avg_pool2d(photos, 4))) - _depths(self.reference.mean(0))[:, None]
        return self._wash(keep * change, photos.shape[2:])

    def loss(self, lifted: Tensor, regions: Tensor, blocking_in: float) -> Tensor:
        """With the wash lifted, each group has the exemplars' mean colour. `blocking_in` flattens the background."""
        masks, small = group_masks(regions), F.adaptive_avg_pool2d(lifted, regions.shape[2])
        flat = masks[:, BACKGROUND, None] * (small - self.colours[BACKGROUND, :, None, None]).abs()
        means = (group_means(small, masks) - self.colours).abs().mean(2) * masks.mean((2, 3))
        return 3 * means.sum(1).mean() + blocking_in * flat.mean()

    def feature_loss(self, photos: Tensor, portraits: Tensor, regions: Tensor) -> Tensor:
        """Eyes, mouth and glasses keep their own colours, lit as the exemplars' skin is: few exemplars show them."""
        light = ((self.colours[SKIN, :, None, None] + 1) / (self.reference[SKIN] + 1).clamp(min=0.1))[None]
        light = luminance(light).lerp(light, 1 - 0.7 * self.colourful).clamp(0.9, 1.5)
        plain = ((luminance(photos).lerp(photos, self.colourful) + 1) * (luminance(light) if self.grey else light)) - 1
        mask = (
            area(regions, Region.EYES, Region.MOUTH)
            + 0.2 * area(regions, Region.GLASSES)
            + 0.4 * area(regions, Region.LIPS)
        )
        return (F.interpolate(mask, photos.shape[2:], mode="bilinear") * (portraits - plain.clamp(max=1)).abs()).mean()
