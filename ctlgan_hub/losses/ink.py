"""Styles in flat ink. Small steps cannot turn a grey area black or white, so an underdrawing says which to choose."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import enlarge
from ctlgan_hub.losses.tone import BACKGROUND, SKIN, group_masks
from ctlgan_hub.pictures.tensors import blur, luminance

# The exemplars' beards and hats must not decide how much of every sitter is black.
_MOST_INK = (0.19, 0.7, 0.6, 1.0)


def group(regions: Tensor) -> Tensor:
    """`group_masks`, with eyes, mouth and glasses counted as skin, so that the masks add up to 1."""
    others = group_masks(regions)[:, SKIN + 1 :]
    return torch.cat([(1 - others.sum(1, keepdim=True)).clamp(min=0), others], 1)


def lightness(tones: Tensor, masks: Tensor) -> Tensor:
    """Brightness, with thin dark lines made darker. Skin is judged against skin, whatever its tone and lighting."""
    grey, face = tones / 2 + 0.5, masks[:, SKIN, None]
    skin = (grey * face).sum((2, 3), keepdim=True) / (face.sum((2, 3), keepdim=True) + 1) + 0.03
    lit, share = blur(F.avg_pool2d(torch.cat([grey * face, face], 1), 4), 4.0).chunk(2, 1)
    nearby = enlarge((lit + 0.01 * skin) / (share + 0.01))
    sharp, soft = blur(grey, 1.1), blur(grey, 3.0)
    return sharp / (0.5 + face * (0.4 * skin + 0.5 * nearby + 0.05 - 0.5)) + 3.5 * (sharp - soft) / (soft + 0.15)


def outline(masks: Tensor) -> Tensor:
    """1 along the edges of the sitter and of the face, from masks with sharp edges."""
    steep = torch.stack(torch.gradient(masks[:, [SKIN, BACKGROUND]], dim=(2, 3))).square().sum(0).sqrt()
    return (8 * steep.amax(1, keepdim=True) - 0.5).clamp(0, 1)


class Underdrawing:
    """Thresholds, region by region, at which typical photos take as much ink as the exemplars have."""

    def __init__(
        self, exemplars: Tensor, regions: Tensor, valid: Tensor, photos: Tensor, photo_regions: Tensor
    ) -> None:
        masks = enlarge(group(regions)) * valid
        ink = (masks * (luminance(exemplars) < 0)).sum((0, 2, 3)) / masks.sum((0, 2, 3)).clamp(min=1)
        masks = enlarge(group(photo_regions))
        typical = lightness(luminance(photos), masks)[:, 0, ::4, ::4]
        shares = ink.minimum(ink.new_tensor(_MOST_INK))
        values = [typical[masks[:, index, ::4, ::4] > 0.5] for index in range(len(shares))]
        self.levels = torch.stack([(x if len(x) else typical).quantile(q) for x, q in zip(values, shares, strict=True)])
        self.clear = bool(ink[BACKGROUND] < 0.25)

    def draw(self, photos: Tensor, regions: Tensor | None) -> Tensor:
        """From -1, surely ink, to 1, surely paper. A scene has no regions."""
        with torch.autocast(photos.device.type, enabled=False):
            tones = luminance(photos)
            if regions is None:
                return torch.tanh(5 * (lightness(tones, torch.zeros_like(tones)) - 0.44))
            soft = blur(enlarge(group(regions)), 1.5)
            sharp = (12 * soft).softmax(1)
            drawing = torch.tanh(5 * (lightness(tones, soft) - (sharp * self.levels[:, None, None]).sum(1, True)))
            if self.clear:
                drawing = drawing.lerp(torch.ones_like(drawing), sharp[:, BACKGROUND, None])
            return drawing.lerp(-torch.ones_like(drawing), outline(sharp))


def hinge_loss(tones: Tensor, drawing: Tensor) -> Tensor:
    """One value a picture. On unclamped tones, it still pulls on a pixel that has gone past the wrong end."""
    return (drawing.abs() * (1 - drawing.sign() * tones).relu()).mean((1, 2, 3))


def line_loss(tones: Tensor, drawing: Tensor, mask: Tensor | float = 1.0) -> Tensor:
    """An underdrawing's thin lines must be drawn. They have too few pixels to count in any other loss."""
    return (mask * (blur(drawing, 2.0) - drawing - 0.03).relu() * (tones - drawing).relu()).mean()
