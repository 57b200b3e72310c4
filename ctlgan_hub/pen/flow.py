"""The direction that strokes take, and filters that follow it. Maps are [1, channels, height, width]."""

import math
from collections.abc import Iterable
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.pictures.geometry import SAME, Size, places, resize, scaled, size_of

_WIDEST_BLUR = 3.5  # a wider one is made at a smaller size


def smooth(maps: Tensor, sigma: float) -> Tensor:
    """A Gaussian, as sums of shifted copies: on one large channel, a convolution takes ten times as long."""
    size = size_of(maps)
    if sigma > _WIDEST_BLUR:
        return resize(smooth(resize(maps, scaled(size, 2 / sigma)), 1.8), size)
    reach = math.ceil(2.5 * sigma)
    taps = (torch.arange(-reach, reach + 1.0).square() / (-2 * sigma**2)).softmax(0).tolist()
    maps = F.pad(maps.contiguous(), [reach] * 4, "replicate")
    for axis, length in ((2, size[1]), (3, size[0])):
        total = maps.narrow(axis, 0, length) * taps[0]
        for shift, tap in enumerate(taps[1:], 1):
            total.add_(maps.narrow(axis, shift, length), alpha=tap)
        maps = total
    return maps


def smooth_within(maps: Tensor, mask: Tensor, sigma: float) -> Tensor:
    """The local mean of what the mask holds, which reaches a little beyond it."""
    return smooth(maps * mask, sigma) / (smooth(mask, sigma) + 1e-3)


def slopes(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Across and down."""
    padded = F.pad(maps, [1] * 4, "replicate") / 2
    return padded[:, :, 1:-1, 2:] - padded[:, :, 1:-1, :-2], padded[:, :, 2:, 1:-1] - padded[:, :, :-2, 1:-1]


def orientation(maps: Tensor) -> Tensor:
    """The structure tensor, as the gradient at twice its angle, so that both sides of a line agree when averaged."""
    x, y = slopes(maps)
    return torch.cat([(x * x - y * y).sum(1, keepdim=True), 2 * (x * y).sum(1, keepdim=True)], 1)


@lru_cache(maxsize=2)
@torch.inference_mode(False)
def _centres(size: Size, device: torch.device) -> Tensor:
    return places(torch.tensor(SAME, dtype=torch.float32, device=device), size)


class Flow:
    """The direction along the edges of an `orientation`, at every pixel of a picture of `size`."""

    def __init__(self, orientations: Tensor, size: Size) -> None:
        across, down = resize(orientations, size)[0]
        angle = torch.atan2(down, across).div_(2)
        self._size, self._cosine, self._sine = size, angle.cos(), angle.sin_()
        self._tangent = self._pixels(-self._sine, self._cosine)
        self._grid = torch.empty_like(self._tangent)

    def _pixels(self, x: Tensor, y: Tensor) -> Tensor:
        """As offsets in `grid_sample`'s coordinates."""
        return torch.view_as_real(torch.complex(x * (2 / self._size[0]), y * (2 / self._size[1])))[None]

    def _either_way(self, maps: Tensor, direction: Tensor, step: float) -> list[Tensor]:
        centres = _centres(self._size, maps.device)
        grids = (torch.add(centres, direction, alpha=reach, out=self._grid) for reach in (-step, step))
        return [F.grid_sample(maps, grid, padding_mode="reflection", align_corners=False) for grid in grids]

    def along(self, maps: Tensor, steps: Iterable[float]) -> Tensor:
        """Smeared along the flow. Each pass averages points a step apart, so a few of them make a long, bent stroke."""
        for step in steps:
            behind, ahead = self._either_way(maps, self._tangent, step)
            maps = behind.add_(ahead).add_(maps).div_(3)
        return maps

    def from_crest(self, heights: Tensor, step: float) -> Tensor:
        """Each pixel's distance across the flow to the crest of its ridge, by a parabola. Far, where there is none."""
        left, right = self._either_way(heights, self._pixels(self._cosine, self._sine), step)
        bend = 2 * heights - left - right
        return (step / 2 * (left - right).abs_() + 1e-6) / bend.clamp_(min=1e-9)
