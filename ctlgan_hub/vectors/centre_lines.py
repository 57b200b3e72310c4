"""The centre lines of a drawing's marks."""

import numpy as np
from skimage.morphology import skeletonize

from ctlgan_hub.vectors.lines import Lines


def centre_lines(marks: np.ndarray, covered: np.ndarray, shortest: float) -> Lines:
    """A line from each end or fork of a mask's skeleton to the next. A dot is a line of no length.

    None runs where `covered` is true. A line at a fork is left out if it has under `shortest` pixels.
    """
    skeleton = np.pad(skeletonize(marks) & ~covered, 1)
    neighbours = _neighbours(skeleton)
    forks = {pixel for pixel, around in neighbours.items() if len(around) > 2}
    stops = {pixel for pixel, around in neighbours.items() if len(around) != 2}
    dots = {pixel for pixel, around in neighbours.items() if not around} | forks
    chains = []
    for start in [*sorted(stops), *neighbours]:  # what is left after the stops is rings
        while neighbours[start]:
            chain = _walk(start, neighbours, stops)
            if len(chain) >= shortest or not {chain[0], chain[-1]} & forks:
                chains.append(chain)
                dots -= {chain[0], chain[-1]}
    chains += [[pixel, pixel] for pixel in sorted(dots)]
    rows, columns = np.divmod([pixel for chain in chains for pixel in chain], skeleton.shape[1])
    return Lines(np.stack([columns, rows], 1) - 1.0, np.cumsum([0, *map(len, chains)]))


def _neighbours(skeleton: np.ndarray) -> dict[int, list[int]]:
    """By flat index. Pixels that meet at a corner are neighbours only if no third one joins them."""
    on, width = skeleton.ravel(), skeleton.shape[1]
    pixels = np.flatnonzero(on)
    neighbours: dict[int, list[int]] = {pixel: [] for pixel in pixels.tolist()}
    for across, down in ((1, 0), (0, width), (1, width), (-1, width)):
        joined = on[pixels + across + down]
        if across and down:
            joined &= ~on[pixels + across] & ~on[pixels + down]
        for pixel in pixels[joined].tolist():
            neighbours[pixel].append(pixel + across + down)
            neighbours[pixel + across + down].append(pixel)
    return neighbours


def _walk(start: int, neighbours: dict[int, list[int]], stops: set[int]) -> list[int]:
    """As far as the next stop, using up the links on the way."""
    chain = [here := start]
    while neighbours[here]:
        neighbours[there := neighbours[here].pop()].remove(here)
        chain.append(here := there)
        if here in stops:
            break
    return chain
