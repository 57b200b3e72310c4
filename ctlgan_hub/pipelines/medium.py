"""What kind of medium a painting is in. A saved style does not say, so it is read from the picture."""

import torch
from torch import Tensor

from ctlgan_hub.pictures.geometry import resize, size_of
from ctlgan_hub.pictures.tensors import blur, luminance, ramp
from ctlgan_hub.pipelines.groups import Group, mean_in

_EXTREME = 0.05  # of the range of tones, from either end
_INK = (0.4, 0.28)  # the share of other tones: about 0.15 in a woodcut, and over a half in paint or pencil
_GRAIN = 0.008  # a pixel's difference from those around it
_GRAINY = 0.58  # the share of such pixels


def inkiness(painting: Tensor, masks: Tensor | None) -> Tensor:
    """From 0 to 1: how nearly the sitter is painted in two flat tones."""
    tones = luminance(painting[:, :, ::2, ::2])
    shares = (tones - tones.min()) / (tones.max() - tones.min() + 1e-3)
    sitter = None if masks is None else 1 - masks[:, [Group.BACKGROUND]]
    return ramp(_share((shares - 0.5).abs() < 0.5 - _EXTREME, sitter), *_INK)


def has_grain(painting: Tensor, masks: Tensor | None) -> bool:
    """Whether even the skin has marks all over, as of pencil or a brush, and is not flat colour."""
    tones, skin = luminance(painting), None if masks is None else masks[:, [Group.SKIN]]
    return bool(_share((tones - blur(tones, 1.0)).abs() > _GRAIN, skin) > _GRAINY)


def _share(pixels: Tensor, mask: Tensor | None) -> Tensor:
    """Of the mask or, if there is none or it is empty, of the picture."""
    marked = pixels.float()
    return mean_in(marked, torch.ones_like(marked) if mask is None else resize(mask, size_of(marked)) + 1e-3)
