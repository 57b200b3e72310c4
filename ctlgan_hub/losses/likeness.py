"""Losses that keep the sitter recognisable, whatever the palette and the strokes."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import enlarge
from ctlgan_hub.losses.groups import weighted_area
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.tensors import luminance

_DAMPING = {Region.MOUTH: 0.85, Region.LIPS: 0.35, Region.GLASSES: 0.35}


def content_loss(source: Sequence[Tensor], output: Sequence[Tensor], weights: Tensor) -> Tensor:
    """Squared distance between instance-normalised relu3_3 and relu4_3, of lists of VGG features, inside a mask."""
    terms = []
    for a, b in zip(source[2:4], output[2:4], strict=True):
        error = (_standardise(a) - _standardise(b)).square().mean(1, keepdim=True)
        terms.append((error * F.adaptive_avg_pool2d(weights, error.shape[2])).mean())
    return torch.stack(terms).mean()


def _standardise(x: Tensor) -> Tensor:
    x = x.float()
    x = x - x.mean((2, 3), keepdim=True)
    variance = x.square().mean((2, 3), keepdim=True)
    return x * (variance + 0.1 * variance.mean(1, keepdim=True) + 1e-6).rsqrt()


def detail_loss(source: Tensor, output: Tensor, weights: Tensor) -> Tensor:
    """One less the correlation of brightness, in three octaves from 4 to 32 px, inside a mask."""
    a, b, terms = F.avg_pool2d(luminance(source), 2), F.avg_pool2d(luminance(output), 2), []
    for _ in range(3):
        mask = F.adaptive_avg_pool2d(weights, a.shape[2])
        bands = [(mask * (x - F.avg_pool2d(x, 5, 1, 2, count_include_pad=False))).flatten(1) for x in (a, b)]
        terms.append(1 - F.cosine_similarity(bands[0], bands[1], eps=1e-3).mean())
        a, b = F.avg_pool2d(a, 2), F.avg_pool2d(b, 2)
    return torch.stack(terms).mean()


def damp_teeth_and_glasses(portraits: Tensor, regions: Tensor) -> Tensor:
    """The same pictures, with less gradient where exemplars rarely have anything to imitate: teeth and glasses."""
    return portraits.lerp(portraits.detach(), enlarge(weighted_area(regions, _DAMPING)))
