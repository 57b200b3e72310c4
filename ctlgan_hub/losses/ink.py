"""Styles in flat ink. Small steps cannot turn a grey area black or white, so an underdrawing says which to choose."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms.v2.functional import gaussian_blur

from ctlgan_hub.losses.tone import BACKGROUND, SKIN, group_masks, group_means
from ctlgan_hub.tensors import luminance

# The exemplars' beards and hats must not decide how much of every sitter is black.
_MOST_INK = (0.16, 0.8, 0.6, 1.0)


def _blur(x: Tensor, sigma: float) -> Tensor:
    side = 2 * round(2 * sigma) + 1
    return gaussian_blur(gaussian_blur(x, [side, 1], [sigma, sigma]), [1, side], [sigma, sigma])


def _masks(regions: Tensor, like: Tensor) -> Tensor:
    return _blur(F.interpolate(group_masks(regions), like.shape[2:], mode="bilinear"), 2.0)


def _lightness(photos: Tensor, reference: Tensor | float) -> Tensor:
    """Brightness against a reference, with thin dark lines made darker."""
    grey = luminance(photos) / 2 + 0.5
    sharp, soft = _blur(grey, 1.3), _blur(grey, 4.0)
    return sharp / reference + 3 * (sharp - soft) / (soft + 0.15)


def _portrait_lightness(photos: Tensor, regions: Tensor, masks: Tensor) -> Tensor:
    """Skin is judged against itself, so that every complexion is drawn in line."""
    skin = group_means(luminance(photos) / 2 + 0.5, group_masks(regions))[:, SKIN, :, None, None] + 0.03
    return _lightness(photos, torch.full_like(skin, 0.4).lerp(skin, masks[:, SKIN, None]))


class Underdrawing:
    """Thresholds, region by region, at which typical photos take as much ink as the exemplars have."""

    def __init__(
        self, exemplars: Tensor, regions: Tensor, valid: Tensor, photos: Tensor, photo_regions: Tensor
    ) -> None:
        masks = _masks(regions, exemplars) * valid
        ink = (masks * (luminance(exemplars) < 0)).sum((0, 2, 3)) / masks.sum((0, 2, 3)).clamp(min=1)
        masks = _masks(photo_regions, photos)
        lightness = _portrait_lightness(photos, photo_regions, masks)[:, 0, ::4, ::4]
        shares = ink.minimum(ink.new_tensor(_MOST_INK))
        values = [lightness[masks[:, group, ::4, ::4] > 0.5] for group in range(len(shares))]
        self.levels = torch.stack(
            [(x if len(x) else lightness).quantile(q) for x, q in zip(values, shares, strict=True)]
        )
        self.clear = bool(ink[BACKGROUND] < 0.25)

    def draw(self, photos: Tensor, regions: Tensor | None) -> Tensor:
        """From -1, surely ink, to 1, surely paper. A scene has no regions."""
        with torch.autocast(photos.device.type, enabled=False):
            if regions is None:
                return torch.tanh(5 * (_lightness(photos, 0.4) - 0.55))
            masks = _masks(regions, photos)
            margin = _portrait_lightness(photos, regions, masks) - (masks * self.levels[:, None, None]).sum(1, True)
            drawing, outside, skin = torch.tanh(5 * margin), masks[:, BACKGROUND, None], masks[:, SKIN, None]
            if self.clear:
                drawing = drawing.lerp(torch.ones_like(drawing), outside)
            outline = torch.maximum(4 * outside * (1 - outside), 4 * skin * (1 - skin)) ** 4
            soft = _blur(outside, 1.0)
            steep = soft.diff(dim=2, prepend=outside[:, :, :1]).abs()
            steep = steep + soft.diff(dim=3, prepend=outside[..., :1]).abs()
            return drawing.lerp(-torch.ones_like(drawing), outline * (steep / 0.04).clamp(max=1))


def underdrawing_loss(pictures: Tensor, drawing: Tensor) -> Tensor:
    """A hinge on the unclamped picture, which still pulls on a pixel that has gone past the wrong end."""
    return (drawing.abs() * (1 - drawing.sign() * luminance(pictures)).relu()).mean()
