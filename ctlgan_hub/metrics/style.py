"""How near portraits are to their photos, to each other and to the exemplars, by VGG features."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.losses.adversarial import masked_mean
from ctlgan_hub.losses.perceptual import lpips_vectors
from ctlgan_hub.losses.texture import grams
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import luminance

GRAM_LAYERS = 4
FINE_CYCLES = 140  # across a picture: more than one of 256 px can hold


class Clusters:
    """The paper's LPIPS cluster. Each portrait joins its nearest exemplar; only running sums are kept."""

    def __init__(self, centres: Tensor) -> None:
        self.centres, self.centre_lengths = centres, centres.square().sum(1)
        self.sums = torch.zeros_like(centres)
        self.lengths, self.counts = torch.zeros(2, len(centres), device=centres.device)

    def add(self, vector: Tensor) -> None:
        nearest = (self.centre_lengths - 2 * self.centres @ vector).argmin()
        self.sums[int(nearest)] += vector
        self.lengths[nearest] += vector.square().sum()
        self.counts[nearest] += 1

    def spread(self) -> float:
        """The mean squared distance between two members of a cluster, averaged over the clusters that have two."""
        counts = self.counts
        pairwise = 2 * (counts * self.lengths - self.sums.square().sum(1)) / (counts * (counts - 1))
        return float(pairwise[counts > 1].mean())


def fine_detail(pictures: Tensor, valid: Tensor | None = None) -> float:
    """The RMS of square pictures' brightness above `FINE_CYCLES`, where they are `valid`."""
    side = pictures.shape[2]
    cycles = torch.fft.fftfreq(side, 1 / side)[:, None].hypot(torch.fft.rfftfreq(side, 1 / side))
    fine = torch.fft.irfft2(torch.fft.rfft2(luminance(pictures)) * (cycles > FINE_CYCLES))
    inner = F.pad(torch.ones(1, 1, 30, 30), [1] * 4)  # the transform joins opposite edges
    return float(
        masked_mean(fine.square(), resized(inner, side) * (1 if valid is None else resized(valid, side))).sqrt()
    )


def _describe(vgg: Vgg, picture: Tensor, valid: Tensor | None = None) -> tuple[Tensor, list[Tensor]]:
    device = vgg.shift.device
    with fast_precision(device):
        features = vgg(picture.to(device))
        matrices = [grams(x, None if valid is None else valid.to(device)) for x in features[:GRAM_LAYERS]]
    return torch.cat(lpips_vectors(features, vgg.calibration), 1)[0].float(), matrices


def _gram_distance(first: Sequence[Tensor], second: Sequence[Tensor]) -> float:
    return sum(float((a - b).norm()) for a, b in zip(first, second, strict=True))


@torch.no_grad()
def perceptual_measures(
    vgg: Vgg, photos: Tensor, portraits: Tensor, exemplars: Tensor, valid: Tensor
) -> dict[str, float]:
    """Ld, Lc, and the portraits' distance from the exemplars' mean Gram matrices as a share of the photos'."""
    vectors, matrices = zip(
        *(_describe(vgg, *x) for x in zip(exemplars.split(1), valid.split(1), strict=True)), strict=True
    )
    wanted = [torch.stack(layer).mean(0) for layer in zip(*matrices, strict=True)]
    clusters, distance = Clusters(torch.stack(vectors)), 0.0
    before, after = ([torch.zeros_like(layer) for layer in wanted] for _ in range(2))
    for photo, portrait in zip(photos.split(1), portraits.split(1), strict=True):
        (source, source_grams), (output, output_grams) = _describe(vgg, photo), _describe(vgg, portrait)
        distance += float((source - output).square().sum()) / len(photos)
        clusters.add(output)
        torch._foreach_add_(before + after, source_grams + output_grams, alpha=1 / len(photos))
    return {
        "ld": distance,
        "lc": clusters.spread(),
        "gram": _gram_distance(after, wanted) / _gram_distance(before, wanted),
    }
