"""Many lines of points, held in one array so that they are smoothed and simplified together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator


class Lines(NamedTuple):
    """Line `i` is `points[bounds[i] : bounds[i + 1]]`. A point is (x, y), and a pixel's centre is at whole numbers."""

    points: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, lines: Sequence[np.ndarray]) -> "Lines":
        return cls(np.concatenate([np.empty((0, 2)), *lines]), np.cumsum([0, *map(len, lines)]))

    def each(self) -> list[np.ndarray]:
        return np.split(self.points, self.bounds[1:])[:-1]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each point, along each line."""
        return np.diff(np.concatenate([[0], values.cumsum(dtype=float)])[self.bounds])

    def steps(self) -> np.ndarray:
        """From each point to the next one of its line, and nothing from its last."""
        steps = np.diff(self.points, axis=0, append=self.points[-1:])
        steps[self.bounds[1:] - 1] = 0
        return steps

    def lengths(self) -> np.ndarray:
        return self.sums(np.hypot(*self.steps().T))

    def areas(self) -> np.ndarray:
        """That closed lines enclose."""
        (x, y), (across, down) = self.points.T, self.steps().T
        return np.abs(self.sums(x * down - y * across)) / 2

    def only(self, wanted: np.ndarray) -> "Lines":
        counts = np.diff(self.bounds)
        return Lines(self.points[wanted.repeat(counts)], np.concatenate([[0], counts[wanted].cumsum()]))

    def where(self, wanted: np.ndarray) -> "Lines":
        """Cut into the runs of at least two `wanted` points."""
        starts = wanted & ~np.roll(wanted, 1)
        starts[self.bounds[:-1]] = True
        runs = Lines(self.points[wanted], np.append(np.flatnonzero(starts[wanted]), wanted.sum()))
        return runs.only(np.diff(runs.bounds) > 1)

    def values_in(self, picture: np.ndarray) -> np.ndarray:
        return picture[tuple(self.points.astype(int).T[::-1])]

    def ends(self) -> np.ndarray:
        """Whether each point is the first or the last of its line."""
        ends = np.zeros(len(self.points), bool)
        ends[self.bounds[:-1]] = ends[self.bounds[1:] - 1] = True
        return ends

    def smoothed(self, times: int) -> "Lines":
        """With their ends where they were."""
        points, moves = self.points.copy(), ~self.ends()[1:-1, None]
        for _ in range(times):
            points[1:-1] += moves * np.diff(points, 2, axis=0) / 4
        return Lines(points, self.bounds)

    def simplified(self, tolerance: float, curved: bool = False) -> tuple["Lines", np.ndarray]:
        """With as few points as keep them within `tolerance`, and the control point of the piece after each point.

        This is Douglas and Peucker's method, on every piece at once. With `curved`, a piece is a parabola.
        """
        points = self.points @ np.array([1, 1j])
        kept, controls = self.ends(), points.copy()
        first, last = self.bounds[:-1], self.bounds[1:] - 1
        while len(first):
            counts = last - first + 1
            starts = counts.cumsum() - counts
            indices = np.arange(counts.sum()) + (first - starts).repeat(counts)
            chords = points[last] - points[first]
            spans = np.abs(chords) + 1e-9
            axes = np.where(chords == 0, 1, chords / spans)
            local = (points[indices] - points[first].repeat(counts)) * axes.conj().repeat(counts)
            along = (local.real / spans.repeat(counts)).clip(0, 1)
            off = local - along * spans.repeat(counts)
            arch = 2 * along * (1 - along) * curved
            bulges = np.add.reduceat(arch * off.imag, starts) / (np.add.reduceat(arch**2, starts) + 1e-9)
            bulges = bulges.clip(-spans, spans)
            controls[first] = points[first] + chords / 2 + 1j * axes * bulges
            bad = np.maximum.reduceat(np.abs(off - 1j * arch * bulges.repeat(counts)), starts) > tolerance
            bad &= counts > 2
            distances = np.abs(off)
            farthest = distances == np.maximum.reduceat(distances, starts).repeat(counts)
            cuts = np.maximum.reduceat(indices * farthest, starts).clip(first + 1, last - 1)[bad]
            kept[cuts] = True
            first, last = np.concatenate([first[bad], cuts]), np.concatenate([cuts, last[bad]])
        bounds = np.concatenate([[0], kept.cumsum()])[self.bounds]
        return Lines(self.points[kept], bounds), np.stack([controls.real, controls.imag], 1)[kept]


def outlines(values: np.ndarray, level: float) -> Lines:
    """Closed lines around what is above a positive `level`, placed between pixels. Outside the picture, all is 0."""
    found: Any = contour_generator(z=np.pad(values, 1), line_type="ChunkCombinedOffset").lines(level)
    [points], [bounds] = found
    return Lines.of([]) if points is None else Lines(points - 1, np.asarray(bounds, int))
