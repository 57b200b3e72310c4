"""The direction that strokes take, and filters that follow it."""

from collections.abc import Iterable

import cv2
import numpy as np

from ctlgan_hub.pen.maps import Map, slopes


def orientation(maps: Map) -> Map:
    """The structure tensor, as the gradient at twice its angle, so that both sides of a line agree when averaged."""
    x, y = slopes(maps)
    return cv2.merge([x * x - y * y, 2 * x * y])


class Flow:
    """The direction along the edges of an `orientation`, at each of its pixels."""

    def __init__(self, orientations: Map) -> None:
        across, down = cv2.split(orientations)
        angle = cv2.phase(across, down) / 2
        self._cosine, self._sine = np.cos(angle), np.sin(angle)

    @staticmethod
    def _from(maps: Map, across: Map, down: Map) -> Map:
        return cv2.remap(maps, across, down, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REFLECT)

    def along(self, maps: Map, steps: Iterable[float]) -> Map:
        """Smeared along the flow. Each pass averages points a step apart, so a few of them make a long, bent stroke."""
        for step in steps:
            behind, ahead = (self._from(maps, self._sine * -x, self._cosine * x) for x in (-step, step))
            maps = (behind + ahead + maps) * (1 / 3)
        return maps

    def from_crest(self, heights: Map, step: float) -> Map:
        """Each pixel's distance across the flow to the crest of its ridge, by a parabola. Far, where there is none."""
        left, right = (self._from(heights, self._cosine * x, self._sine * x) for x in (-step, step))
        return (step / 2 * cv2.absdiff(left, right) + 1e-6) / (2 * heights - left - right).clip(1e-9, np.inf)
