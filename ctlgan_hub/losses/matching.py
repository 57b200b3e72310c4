"""Guided matching, which is not in the paper: each cell of a drawing imitates the reference cell most like it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

GRID = 32  # cells a side
LAYERS = 4  # of VGG


def cells(x: Tensor) -> Tensor:
    """[batch, channels, height, width] as [batch * GRID * GRID, pixels of a cell, channels]."""
    side = x.shape[2] // GRID
    tiles = x.permute(0, 2, 3, 1).reshape(-1, side, GRID, side, x.shape[1]).transpose(1, 2)
    return tiles.reshape(-1, side * side, x.shape[1])


def cell_means(x: Tensor) -> Tensor:
    """[batch, channels, height, width] as [batch, GRID * GRID, channels]."""
    return F.avg_pool2d(x, x.shape[2] // GRID).float().flatten(2).mT


def normalised(x: Tensor) -> Tensor:
    """Unit vectors along the last axis."""
    return x * ((x * x).sum(-1, keepdim=True).float() + 1e-6).rsqrt().to(x.dtype)


def random_corner() -> int:
    return int(torch.randint(4, ()))


def thinned(features: Sequence[Tensor], corner: int) -> list[Tensor]:
    """VGG features with one `corner` of every 2x2 pixels of relu1_2, whose losses would take half of a step."""
    first = features[0].permute(0, 2, 3, 1)[:, corner // 2 :: 2, corner % 2 :: 2]
    return [first.contiguous().permute(0, 3, 1, 2), *features[1:]]


def descriptors(features: Sequence[Tensor]) -> Tensor:
    """relu3_3 and relu4_3 of each cell, less the picture's mean, which is mostly its style."""
    layers = [cell_means(x) for x in features[2:LAYERS]]
    return torch.cat([normalised(x - x.mean(1, True)) for x in layers], 2)


class CueWeights(NamedTuple):
    """How much each of a cell's `cues` counts in a match, beside the cosine of the descriptors."""

    region: float
    place: float
    tone: float


def cues(regions: Tensor, tones: Tensor) -> list[Tensor]:
    """Each cell's region, place and tone. `tones` already has one row a cell."""
    axis = torch.linspace(-1, 1, GRID, device=tones.device)
    return [cell_means(regions), torch.cartesian_prod(axis, axis).expand(len(tones), -1, -1), tones]


def match_scores(
    ours: Tensor, our_cues: Sequence[Tensor], theirs: Tensor, their_cues: Sequence[Tensor], weights: CueWeights
) -> Tensor:
    """For each pair of cells, the cosine of their unit descriptors less the weighted squared distance of their cues."""
    our_lengths, their_lengths = (
        -torch.stack([weight * x.square().sum(-1, True) for weight, x in zip(weights, side, strict=True)]).sum(0)
        for side in (our_cues, their_cues)
    )
    # As one matrix product: -|a - b|^2 = 2ab - |a|^2 - |b|^2.
    doubled = [2 * weight * x for weight, x in zip(weights, our_cues, strict=True)]
    queries = torch.cat([ours, *doubled, our_lengths, torch.ones_like(our_lengths)], -1)
    return queries @ torch.cat([theirs, *their_cues, torch.ones_like(their_lengths), their_lengths], -1).mT


def nearest_both_ways(ours: Tensor, theirs: Tensor) -> Tensor:
    """For each cell, the cosine distance from every pixel to its nearest in the other cell, and back.

    Strokes need not be in the same place to match, so averaging over matches does not blur them.
    """
    if ours.shape[1] == 1:
        return 1 - (ours * theirs).sum((1, 2), dtype=torch.float32)
    cosines = ours @ theirs.mT
    return 1 - (cosines.max(2).values.float().mean(1) + cosines.max(1).values.float().mean(1)) / 2


def matching_loss(output: Sequence[Tensor], centres: Sequence[Tensor], matched: Sequence[Tensor]) -> Tensor:
    """One value a cell, from each layer's `matched` cells, which are centred and normalised."""
    terms = [
        nearest_both_ways(normalised(cells(x - centre)), theirs)
        for x, centre, theirs in zip(output[:LAYERS], centres, matched, strict=True)
    ]
    return torch.stack(terms).mean(0)


@torch.no_grad()
def match_references(
    ours: Tensor, our_cues: Sequence[Tensor], theirs: Tensor, their_cues: Sequence[Tensor], weights: CueWeights
) -> Tensor:
    """For drawings, each of which has its own reference: each cell's best match, as an index into the batch's cells."""
    with torch.autocast(ours.device.type, enabled=False):
        best = match_scores(normalised(ours), our_cues, normalised(theirs), their_cues, weights).argmax(2)
    return (best + GRID**2 * torch.arange(len(best), device=best.device)[:, None]).flatten()


def reference_matching_loss(output: Sequence[Tensor], references: Sequence[Tensor], matches: Tensor) -> Tensor:
    """`matching_loss`, with each picture's features centred on its own reference's."""
    centres = [x.mean((2, 3), keepdim=True) for x in references]
    matched = [normalised(cells(x - centre)[matches]) for x, centre in zip(references, centres, strict=True)]
    return matching_loss(output, centres, matched).mean()
