"""Screens, which turn a tone into marks. Each is about even on [0, 1], and ink goes where the tone is above it."""

import math

import cv2
import numpy as np

from ctlgan_hub.pen.flow import Flow
from ctlgan_hub.pen.maps import Map, lerp, resized, smooth
from ctlgan_hub.pictures.tensors import ramp

_EDGE = 0.15  # of a screen's range, over which a mark's edge fades
_COMBING, _TIDYING = (14, 5), (9, 3)  # steps along the flow
_SLANT, _CROSSING = math.radians(-28), math.radians(48)
_CROSSED_FROM = 0.45  # the tone at which a second set of rulings begins
_TILE = 48  # dots a side, after which stipple repeats
_JITTER = 0.8  # of the distance between dots


def screened(tone: Map, screen: Map, softness: float) -> Map:
    marked = ramp(tone * (1 + 2 * _EDGE) - screen, 0, 2 * _EDGE)
    return lerp(marked, tone.clip(0, 1), softness) if softness else marked


def noise(shape: tuple[int, ...], grain: float, source: np.random.Generator) -> Map:
    """Normal noise in specks of `grain` pixels."""
    specks = source.standard_normal([math.ceil(side / max(grain, 1)) for side in shape], np.float32)
    return resized(specks, shape, cv2.INTER_CUBIC)


def strands(seeds: Map, flow: Flow, width: float, unit: float) -> Map:
    """Noise, combed along the flow into long strokes about `width` pixels wide."""
    combed = flow.along(seeds, [unit * step for step in _COMBING])
    even = _standardised(combed - smooth(combed, width)).clip(-1, 1)
    return 0.5 + 0.5 * np.tanh(0.8 * _standardised(flow.along(even, [unit * step for step in _TIDYING])))


def _standardised(maps: Map) -> Map:
    return maps / np.sqrt(smooth(maps * maps, 8) + 1e-8)


def rulings(relief: Map, period: float) -> Map:
    """Parallel lines that swell with the tone, and are crossed in the shadows. `relief` bends them, in pixels."""
    y, x = (np.arange(side, dtype=np.float32) for side in relief.shape)

    def ruled(angle: float) -> Map:
        phase = (relief + y[:, None] * math.cos(angle) - x * math.sin(angle)) / period
        return 2 * abs(phase - np.rint(phase))

    return np.minimum(ruled(_SLANT), _CROSSED_FROM + (1 - _CROSSED_FROM) * 0.8 * ruled(_CROSSING))


def stipple(shape: tuple[int, ...], period: float, source: np.random.Generator) -> Map:
    """Dots about `period` pixels apart, which appear one by one as the tone deepens, and then grow."""
    side = round(_TILE * period)
    centres, delays = 0.5 + _JITTER * (source.random((2, _TILE, _TILE)) - 0.5), source.random((_TILE, _TILE))
    place = (np.arange(side) + 0.5) * _TILE / side
    cell, nearest = place.astype(int), np.full((side, side), np.inf)
    for rows in (cell[:, None] - 1, cell[:, None], cell[:, None] + 1):
        for columns in (cell - 1, cell, cell + 1):
            dot = rows % _TILE, columns % _TILE
            distance = np.hypot(columns + centres[0][dot] - place, rows + centres[1][dot] - place[:, None])
            nearest = np.minimum(nearest, distance + 0.25 * delays[dot])
    tile = (2 * nearest**2).clip(0, 1).astype(np.float32)
    return np.tile(tile, [math.ceil(x / side) for x in shape])[: shape[0], : shape[1]]
