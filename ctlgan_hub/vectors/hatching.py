"""Parallel strokes that give a tone."""

import numpy as np
from scipy import ndimage

from ctlgan_hub.vectors.lines import Lines

# Of each eight neighbouring rules, the tone from which each is drawn. In this order, every tone is spread evenly.
_THRESHOLDS = (np.array([0, 4, 2, 6, 1, 5, 3, 7]) + 0.7) / 8
RISING, FALLING = np.array([[1, -1], [1, 1]]) / 2**0.5


def hatching(tone: np.ndarray, direction: np.ndarray, spacing: float, shortest: float) -> Lines:
    """Rules along a diagonal, `spacing` pixels apart where `tone` is 1. Fewer of them cross a lighter tone."""
    if tone.max() <= _THRESHOLDS[0]:
        return Lines.of([])
    reach = sum(tone.shape) / 2**1.5
    across, along = np.arange(-reach, reach, spacing), np.arange(-reach, reach + 1)
    centre = (np.array(tone.shape[::-1]) - 1) / 2
    places = centre + across[:, None, None] * direction[::-1] * [-1, 1] + along[:, None] * direction
    met = ndimage.map_coordinates(tone, [places[..., 1], places[..., 0]], order=1)
    down = np.pad(met > np.resize(_THRESHOLDS, len(across))[:, None], ((0, 0), (1, 1)))
    rules, changes = np.nonzero(np.diff(down))
    rules, starts, stops = rules[::2], changes[::2], changes[1::2] - 1
    ends = np.stack([places[rules, starts], places[rules, stops]], 1)[stops - starts >= shortest]
    return Lines(ends.reshape(-1, 2), 2 * np.arange(len(ends) + 1))
