"""Guided matching, which is not in the paper: each cell of a portrait imitates the exemplar cell most like it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.pictures.tensors import luminance

GRID = 32
KEY_SIZE = 126
HANDICAP = 0.4
LAYERS = 4


def cells(x: Tensor) -> Tensor:
    """[batch, channels, height, width] as [batch * GRID * GRID, pixels of a cell, channels]."""
    side = x.shape[2] // GRID
    tiles = x.permute(0, 2, 3, 1).reshape(-1, side, GRID, side, x.shape[1]).transpose(1, 2)
    return tiles.reshape(-1, side * side, x.shape[1])


def cell_means(x: Tensor) -> Tensor:
    """[batch, channels, height, width] as [batch, GRID * GRID, channels]."""
    return F.avg_pool2d(x, x.shape[2] // GRID).float().flatten(2).mT


def directions(x: Tensor) -> Tensor:
    return x * ((x * x).sum(-1, keepdim=True).float() + 1e-6).rsqrt().to(x.dtype)


def thinned(features: Tensor, corner: int) -> Tensor:
    """One corner of every 2x2 pixels. At full size, the losses on relu1_2 would take half of a step."""
    return features.permute(0, 2, 3, 1)[:, corner // 2 :: 2, corner % 2 :: 2].contiguous().permute(0, 3, 1, 2)


def describe(features: Sequence[Tensor], valid: Tensor | None = None) -> Tensor:
    """relu3_3 and relu4_3 of each cell, less the picture's mean, which is mostly its style."""
    layers = [cell_means(x) for x in features[2:LAYERS]]
    weights = torch.ones_like(layers[0][..., :1]) if valid is None else cell_means(valid)
    return torch.cat([directions(x - (x * weights).sum(1, True) / weights.sum(1, True)) for x in layers], 2)


def nearest_both_ways(ours: Tensor, theirs: Tensor) -> Tensor:
    """For each cell, the cosine distance from every pixel to its nearest in the other cell, and back.

    Strokes need not be in the same place to match, so averaging over matches does not blur them.
    """
    if ours.shape[1] == 1:
        return 1 - (ours * theirs).sum((1, 2), dtype=torch.float32)
    cosines = ours @ theirs.mT
    return 1 - (cosines.max(2).values.float().mean(1) + cosines.max(1).values.float().mean(1)) / 2


class Guide(NamedTuple):
    """How much each kind of likeness counts in the choice of a cell, beside the cosine of the features."""

    region: float
    place: float
    tone: float


class CellBank:
    """Every cell of the exemplars that holds no padding."""

    def __init__(self, pictures: Tensor, features: Sequence[Tensor], regions: Tensor, valid: Tensor) -> None:
        kept = cell_means(valid).flatten() > 0.999
        tiles = [cells(x)[kept] for x in features[:LAYERS]]
        self.centres = [x.mean((0, 1), dtype=torch.float32).to(x.dtype) for x in tiles]
        self.tiles = [directions(x - centre) for x, centre in zip(tiles, self.centres, strict=True)]
        self.colours = cell_means(pictures).flatten(0, 1)[kept]
        described = describe(features, valid).flatten(0, 1)[kept]
        self.basis = torch.linalg.eigh(described.T @ described).eigenvectors[:, -KEY_SIZE:]
        self.keys = directions(described @ self.basis)
        self.guides = [x.flatten(0, 1)[kept] for x in self._guides(pictures, regions, valid)]

    @staticmethod
    def _guides(pictures: Tensor, regions: Tensor, valid: Tensor) -> list[Tensor]:
        """Each cell's region, its place, and its brightness against the rest of the picture."""
        axis = torch.linspace(-1, 1, GRID, device=pictures.device)
        place = torch.cartesian_prod(axis, axis).expand(len(pictures), -1, -1)
        tone, weights = cell_means(luminance(pictures)), cell_means(valid)
        tone = tone - (tone * weights).sum(1, True) / weights.sum(1, True)
        tone = tone / ((tone.square() * weights).sum(1, True) / weights.sum(1, True) + 1e-3).sqrt()
        return [cell_means(regions), place, tone]

    @torch.no_grad()
    def match(
        self, pictures: Tensor, source: Sequence[Tensor], output: Sequence[Tensor], regions: Tensor, guide: Guide
    ) -> Tensor:
        """The index of the best exemplar cell for each cell of the source `pictures`."""
        everywhere = torch.ones_like(pictures[:, :1])
        with torch.autocast(pictures.device.type, enabled=False):
            described = describe(source) + describe(output)
            ours = [x.flatten(0, 1) for x in self._guides(pictures, regions, everywhere)]
            # cosine - weight * |a - b|^2, as one matrix product.
            weighted = [2 * weight * x for weight, x in zip(guide, ours, strict=True)]
            our_lengths, their_lengths = (
                -torch.stack([weight * x.square().sum(1, True) for weight, x in zip(guide, side, strict=True)]).sum(0)
                for side in (ours, self.guides)
            )
            cosine = directions(described.flatten(0, 1) @ self.basis)
            queries = torch.cat([cosine, *weighted, our_lengths, torch.ones_like(our_lengths)], 1)
            keys = torch.cat([self.keys, *self.guides, torch.ones_like(their_lengths), their_lengths], 1)
        scores = (queries @ keys.T).view(len(pictures), GRID**2, -1)
        # Bland cells resemble everything. A handicap on each cell's best score lets the bold ones be chosen too.
        return scores.sub_(HANDICAP * scores.amax(1, keepdim=True).clamp(min=-0.2)).max(2).indices.flatten()

    def feature_loss(self, output: Sequence[Tensor], matches: Tensor) -> Tensor:
        """One value for each cell."""
        terms = [
            nearest_both_ways(directions(cells(x) - centre), tiles[matches])
            for x, centre, tiles in zip(output, self.centres, self.tiles, strict=False)
        ]
        return torch.stack(terms).mean(0)

    def colour_loss(self, pictures: Tensor, matches: Tensor) -> Tensor:
        """One value for each cell."""
        return (cell_means(pictures).flatten(0, 1) - self.colours[matches]).abs().mean(1)
