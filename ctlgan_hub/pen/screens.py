"""Screens, which turn a tone into marks. Each is about even on [0, 1], and ink goes where the tone is above it."""

import math

import torch
from torch import Tensor

from ctlgan_hub.pen.flow import Flow, smooth
from ctlgan_hub.pictures.geometry import Size, resize, scaled, size_of

_COMBING, _TIDYING = (14, 5), (13, 6, 2.3)  # steps along the flow
_SLANT, _CROSSING = math.radians(-28), math.radians(48)
_CROSSED_FROM = 0.45  # the tone at which a second set of rulings begins
_TILE = 48  # dots a side, after which stipple repeats
_JITTER = 0.8  # of the distance between dots


def noise(like: Tensor, grain: float, source: torch.Generator) -> Tensor:
    """Normal noise in specks of `grain` pixels, the same on every device."""
    width, height = scaled(size_of(like), 1 / grain)
    return resize(torch.randn(1, 1, height, width, generator=source).to(like), size_of(like), "bicubic")


def strands(seeds: Tensor, flow: Flow, width: float, unit: float) -> Tensor:
    """Noise, combed along the flow into long strokes about `width` pixels wide."""
    combed = flow.along(seeds, [unit * step for step in _COMBING])
    even = _standardised(combed - smooth(combed, width)).clamp_(-1, 1)
    return _standardised(flow.along(even, [unit * step for step in _TIDYING])).div_(1.5).erf_().add_(1).div_(2)


def _standardised(maps: Tensor) -> Tensor:
    return maps * (smooth(maps.square(), 8) + 1e-8).rsqrt_()


def rulings(relief: Tensor, period: float) -> Tensor:
    """Parallel lines that swell with the tone, and are crossed in the shadows. `relief` bends them, in pixels."""
    x, y = (torch.arange(side).to(relief) for side in size_of(relief))

    def ruled(angle: float) -> Tensor:
        phase = (relief + y[:, None] * math.cos(angle) - x * math.sin(angle)) / period
        return (phase - phase.round()).abs_().mul_(2)

    first = ruled(_SLANT)
    shared = _CROSSED_FROM + (1 - _CROSSED_FROM) * ruled(_CROSSING) * 0.8
    return first.minimum(shared)


def stipple(size: Size, period: float, source: torch.Generator) -> Tensor:
    """Dots about `period` pixels apart, which appear one by one as the tone deepens, and then grow."""
    side = round(_TILE * period)
    centres = 0.5 + _JITTER * (torch.rand(2, _TILE, _TILE, generator=source) - 0.5)
    delays = torch.rand(_TILE, _TILE, generator=source)
    place = (torch.arange(side) + 0.5) * _TILE / side
    cell, nearest = place.long(), torch.full((side, side), torch.inf)
    for rows in (cell[:, None] - 1, cell[:, None], cell[:, None] + 1):
        for columns in (cell - 1, cell, cell + 1):
            dot = rows % _TILE, columns % _TILE
            distance = torch.hypot(columns + centres[0][dot] - place, rows + centres[1][dot] - place[:, None])
            nearest = nearest.minimum(distance + 0.25 * delays[dot])
    tile = (nearest.square() * 2.0).clamp(max=1)
    return tile.repeat(-(-size[1] // side), -(-size[0] // side))[None, None, : size[1], : size[0]]
