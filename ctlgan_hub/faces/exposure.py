"""Allowing for a photo's light. Exposure is judged by the highlights, which dark skin has too, and not by the mean."""

import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.pictures.tensors import luminance

_DIM, _LIT = 0.3, 0.45  # of white: highlights below the first are lifted in full, and those above the second not at all
_WANTED = 0.7
_DARKEST = 0.03  # lifting any further would show only noise
_WELL_EXPOSED = 0.75
_WARMTH = (0.19, -0.04, -0.18)


def highlights(pictures: Tensor) -> Tensor:
    """From 0 to 1, [batch, 1, 1, 1]: the level of each picture's brightest hundredth."""
    levels = F.interpolate(pictures, (64, 64)).amax(1).flatten(1)
    return (levels.topk(40).values[:, -1] / 2 + 0.5).clamp(_DARKEST, 1.0).view(-1, 1, 1, 1)


def lifted(pictures: Tensor, level: Tensor, to: Tensor | float) -> Tensor:
    """Brightened so that `level` becomes `to`, along a curve that keeps black and white."""
    gain = (to * (1 - level) / (level * (1 - to) + 1e-6)).clamp(min=1)
    shares = pictures / 2 + 0.5
    return 2 * gain * shares / (1 + (gain - 1) * shares) - 1


def face_highlights(faces: Tensor) -> Tensor:
    """Those of aligned faces, without what is around them."""
    quarter = faces.shape[2] // 4
    return highlights(faces[:, :, quarter:-quarter, quarter:-quarter])


def lifted_if_dim(pictures: Tensor, level: Tensor | None = None) -> Tensor:
    """As a style must see them to draw more than a silhouette. Without a `level`, they are aligned faces."""
    level = face_highlights(pictures) if level is None else level
    dimness = ((_LIT - level) / (_LIT - _DIM)).clamp(0, 1)
    return lifted(pictures, level, level + dimness * (_WANTED - level))


def well_exposed(pictures: Tensor) -> Tensor:
    """With the brightest parts near white, as the eye would have seen them."""
    return lifted(pictures, highlights(pictures), _WELL_EXPOSED)


def colourfulness(pictures: Tensor, faintest: float = 0.01) -> Tensor:
    """[batch, 1, 1, 1]: 0 for a mean tint under `faintest`, and 1 for one of twice that."""
    small = pictures[:, :, ::8, ::8]
    return ((small - luminance(small)).abs().mean((1, 2, 3), keepdim=True) / faintest - 1).clamp(0, 1)


def toned_if_grey(pictures: Tensor, judged: Tensor) -> Tensor:
    """Toned warm if `judged`, the same photos at any size, are black and white."""
    warmth = (1 - colourfulness(judged)) * pictures.new_tensor(_WARMTH)[:, None, None]
    return pictures.addcmul(1 - pictures.square(), warmth)
