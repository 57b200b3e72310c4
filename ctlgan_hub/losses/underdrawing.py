"""Underdrawings: a photo redrawn in a style's own tones, as a target for the generator.

Small steps cannot turn a grey area black or white, so an underdrawing says which to choose. Tones are pictures in
[-1, 1] with one channel. `regions` are the parser's probabilities, at a quarter of their size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import enlarge
from ctlgan_hub.losses.groups import BACKGROUND, HAIR, SKIN, group_shares
from ctlgan_hub.pictures.tensors import blur

_LINE_GAIN = 3.5
_MASK_BLUR, _MASK_SHARPNESS = 1.5, 12
_FAINTEST_LINE = 0.03

_LEVELS = 64
_NEIGHBOURS = 7
_ABOVE_BEARD = 0.64  # of the frame's height
_SOLID_CONTRAST, _SOLID_RANGE = 0.86, 0.06  # the mean distance from mid-grey over which a style turns black and white
_SOLID_SKIN_LIGHTENING = 1.5
_GAIN_LIMITS, _GAIN_POWER = (0.3, 1.5), 0.6


def _lightness(tones: Tensor, masks: Tensor) -> Tensor:
    """Brightness, with thin dark lines made darker. Skin is judged against skin, whatever its tone and lighting."""
    grey, face = tones / 2 + 0.5, masks[:, SKIN, None]
    skin = (grey * face).sum((2, 3), keepdim=True) / (face.sum((2, 3), keepdim=True) + 1) + 0.03
    lit, share = blur(F.avg_pool2d(torch.cat([grey * face, face], 1), 4), 4.0).chunk(2, 1)
    nearby = enlarge((lit + 0.01 * skin) / (share + 0.01))
    sharp, soft = blur(grey, 1.1), blur(grey, 3.0)
    return sharp / (0.5 + face * (0.4 * skin + 0.5 * nearby + 0.05 - 0.5)) + _LINE_GAIN * (sharp - soft) / (soft + 0.15)


def _read_photos(tones: Tensor, regions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Their lightness, a sharp mask of each group, and an outline: 1 along the edges of the sitter and of the face."""
    soft = blur(enlarge(group_shares(regions)), _MASK_BLUR)
    sharp = (_MASK_SHARPNESS * soft).softmax(1)
    steep = torch.stack(torch.gradient(sharp[:, [SKIN, BACKGROUND]], dim=(2, 3))).square().sum(0).sqrt()
    return _lightness(tones, soft), sharp, (8 * steep.amax(1, keepdim=True) - 0.5).clamp(0, 1)


def _quantiles(values: Tensor, masks: Tensor) -> Tensor:
    """For each picture, the quantiles of `values` in each group: [batch, groups, levels]. NaN if it hardly shows."""
    masks = masks.clone()
    masks[:, SKIN, round(_ABOVE_BEARD * masks.shape[2]) :] = 0
    ordered, order = values[..., ::2, ::2].flatten(2).sort(2)
    weights = masks[..., ::2, ::2].flatten(2).gather(2, order.expand(-1, masks.shape[1], -1)).square().cumsum(2)
    wanted = weights[..., -1:] * (torch.arange(_LEVELS, device=values.device) + 0.5) / _LEVELS
    places = torch.searchsorted(weights, wanted).clamp(max=ordered.shape[2] - 1)
    found = ordered.expand(-1, masks.shape[1], -1).gather(2, places)
    return found.masked_fill(weights[..., -1:] < 0.01 * ordered.shape[2], torch.nan)


class ToneUnderdrawing:
    """For any reference drawing: each group's tone curve under which typical photos take the reference's tones.

    A curve is the median over the known drawings nearest in style, so that one sitter's hat or baldness does not count.
    """

    def __init__(self, drawings: Tensor, codes: Tensor, regions: Tensor, photos: Tensor, photo_regions: Tensor) -> None:
        masks = enlarge(group_shares(photo_regions))
        typical = _quantiles(_lightness(photos, masks), masks).nanmean(0).nan_to_num(0.5)
        self.edges = (typical[:, 1:] + typical[:, :-1]) / 2
        chunks = zip(drawings.split(64), regions.split(64), strict=True)
        self.codes, self.tones = codes, torch.cat([_quantiles(x, enlarge(group_shares(y))) for x, y in chunks])

    def _curves(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        near = torch.cdist(codes, self.codes).topk(min(_NEIGHBOURS, len(self.codes)), largest=False).indices
        curves = self.tones[near].nanmedian(1).values
        curves = torch.where(curves.isnan(), curves[:, SKIN, None], curves).nan_to_num(1.0)
        curves[:, BACKGROUND] = 1
        solid = ((curves[:, [HAIR, SKIN]].abs().mean((1, 2)) - _SOLID_CONTRAST) / _SOLID_RANGE).clamp(0, 1)
        # Outlines and moustaches count as a reference's face; as solid shadow, that much ink would hide the sitter.
        lighter = curves[:, SKIN, (torch.arange(_LEVELS) * _SOLID_SKIN_LIGHTENING).long().clamp(max=_LEVELS - 1)]
        curves[:, SKIN] = curves[:, SKIN].lerp(lighter, solid[:, None])
        return curves, solid

    @torch.no_grad()
    def __call__(self, photos: Tensor, regions: Tensor, references: Tensor, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each photo, outlined, in its reference's tones; and 1 for a style of only black and white, 0 for greys."""
        with torch.autocast(photos.device.type, enabled=False):
            curves, solid = self._curves(codes)
            lightness, masks, outline = _read_photos(photos, regions)
            values = lightness.flatten().expand(len(self.edges), -1).contiguous()
            levels = torch.searchsorted(self.edges, values).unflatten(1, (len(photos), -1)).transpose(0, 1)
            picture = (curves.gather(2, levels).unflatten(2, photos.shape[2:]) * masks).sum(1, keepdim=True)
            ink = 1 - picture.lerp(curves[:, SKIN, 1, None, None, None], outline)
            # Long dark hair is drawn more lightly, and a bald head more heavily, to come nearer the reference's ink.
            wanted = 1 - references.mean((1, 2, 3))
            gain = (wanted / (ink.mean((1, 2, 3)) + 1e-3)).clamp(*_GAIN_LIMITS) ** (_GAIN_POWER * (1 - solid))
            return 1 - (ink * gain[:, None, None, None]).clamp(max=2), solid


def hinge_loss(tones: Tensor, drawing: Tensor) -> Tensor:
    """One value a picture. On unclamped tones, it still pulls on a pixel that has gone past the wrong end."""
    return (drawing.abs() * (1 - drawing.sign() * tones).relu()).mean((1, 2, 3))


def line_loss(tones: Tensor, drawing: Tensor, mask: Tensor | float = 1.0) -> Tensor:
    """An underdrawing's thin lines must be drawn. They have too few pixels to count in any other loss."""
    return (mask * (blur(drawing, 2.0) - drawing - _FAINTEST_LINE).relu() * (tones - drawing).relu()).mean()
