"""What a style paints its background from: plain paper, or a pattern that it also lays its broad strokes along."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.layers import convolve

SIDE = 48  # cells of the structure code, which is more than a portrait has
_RATE = 4.0  # how much faster than a convolution the pattern learns, since a step sees each cell at most once


class Paper(nn.Module):
    """One learned code for all of the background."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.ground = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, structure: Tensor, background: Tensor, noise: Tensor | None) -> Tensor:
        return structure.float().lerp(self.ground, _empty(background, structure))


class Canvas(nn.Module):
    """A learned map that wraps around at its edges. Every picture is painted on a random part of it.

    So it cannot learn where anything is in an artwork, but only what its texture is like.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.pattern = nn.Parameter(torch.randn(width, SIDE, SIDE) / _RATE)
        self.behind = nn.Parameter(0.2 * torch.randn(channels, width, 1, 1))
        self.over = nn.Parameter(torch.zeros(channels, width, 1, 1))
        self.ground = nn.Parameter(torch.zeros(channels, 1, 1))

    def forward(self, structure: Tensor, background: Tensor, noise: Tensor | None) -> Tensor:
        """The code, with the pattern in place of its `background` and added to the rest. `noise` chooses the part."""
        draws = torch.randn(len(structure), 2, device=structure.device) if noise is None else noise[:, 0, 0, :2]
        corner = (draws.abs() * SIDE**2).long()
        rows, columns = (
            (corner[:, axis, None] + torch.arange(side, device=corner.device)) % SIDE
            for axis, side in enumerate(structure.shape[2:])
        )
        part = (_RATE * self.pattern).permute(1, 2, 0)[rows[:, :, None], columns[:, None]].permute(0, 3, 1, 2)
        behind = convolve(part, self.behind) + self.ground
        return (structure + convolve(part, self.over)).float().lerp(behind, _empty(background, structure))


def _empty(background: Tensor, structure: Tensor) -> Tensor:
    """A cell that the outline crosses keeps its code."""
    return F.avg_pool2d(background.float(), background.shape[2] // structure.shape[2]) ** 4
