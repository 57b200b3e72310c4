"""Cartoon faces drawn at random over labelled ones, since no photo has round eyes, a dot for a nose or no lips."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from ctlgan_hub.models import landmarker as at
from ctlgan_hub.models.landmarker import BROW, EYE, LIPS, MOUTH, NOSE, OUTLINE, SIDE, both

_CANVAS = 512
_AROUND = np.exp(1j * np.linspace(0, 2 * np.pi, 33))  # the points of an eye are every fourth of these

Colour = tuple[int, ...]


def toon(picture: Image.Image, points: np.ndarray, rng: Generator) -> tuple[Image.Image, np.ndarray]:
    """A picture with new eyes, and mostly with a whole new face and a fringe; and its landmarks."""
    drawing = _Toon(picture, points, rng)
    flat = rng.random() < 0.7
    if flat:
        drawing.head()
        drawing.nose()
        drawing.mouth()
    drawing.eyes(with_brows=flat)
    if flat and rng.random() < 0.7:
        drawing.fringe()
    places = drawing.places / (_CANVAS / 2) - (1 + 1j)
    moved = np.stack([places.real, places.imag, points[:, 2]], 1).astype(points.dtype)
    return drawing.canvas.resize(picture.size, Image.Resampling.BOX), moved


class _Toon:
    """`places` are the landmarks, as x + iy in the canvas's pixels. Drawing a feature may move its own."""

    def __init__(self, picture: Image.Image, points: np.ndarray, rng: Generator) -> None:
        self.canvas, self.rng = picture.resize((_CANVAS, _CANVAS), Image.Resampling.BILINEAR), rng
        self.pen = ImageDraw.Draw(self.canvas)
        self.places = (points[:, :2] + 1) @ [1, 1j] * _CANVAS / 2
        self.down = self.places[at.CHIN] - self.places[at.BRIDGE]
        own = np.asarray(picture.crop((100, 130, 156, 160))).mean((0, 1))
        self.skin = self._near(own if rng.random() < 0.4 else (250, 224, 200), 8)
        self.hair, self.ink = self._near(rng.uniform(0, 220), 50), self._near(rng.uniform(0, 70), 15)
        self.stroke = rng.uniform(1, 4)

    def _near(self, colour: object, spread: float) -> Colour:
        return tuple(np.clip(np.array(colour) + self.rng.normal(0, spread, 3), 0, 255).astype(int).tolist())

    def _fill(self, places: np.ndarray, colour: Colour) -> None:
        self.pen.polygon([(z.real, z.imag) for z in places], colour)

    def _line(self, places: np.ndarray, weight: float = 1.0) -> None:
        self.pen.line([(z.real, z.imag) for z in places], self.ink, max(round(weight * self.stroke), 1))

    def _across(self, left: list[int] | range, middle: int) -> np.ndarray:
        """A curve from the left side, through the middle, to the right."""
        return self.places[[*left, middle, *(point + SIDE for point in reversed(left))]]

    def head(self) -> None:
        jaw, centre = self._across(OUTLINE, at.CHIN), self.places[at.BRIDGE]
        if self.rng.random() < 0.6:
            self._fill(centre + self.rng.uniform(0.85, 1.1) * abs(self.down) * _AROUND, self.hair)
            neck = self.rng.uniform(0.12, 0.3) * np.array([1j, -1j, -1j, 1j]) + [0.5, 0.5, 1.6, 1.6]
            self._fill(centre + neck * self.down, self._near(np.array(self.skin) * self.rng.uniform(0.75, 1), 4))
        self._fill(np.append(jaw, self.places[at.FOREHEAD]), self.skin)
        self._line(jaw[2:-2], self.rng.uniform(0.3, 1.2))

    def nose(self) -> None:
        """A dot, or a line under it, or that and its ridge. A dot stands for a narrow nose."""
        base, kind = self.places[at.NOSE_BASE], self.rng.random()
        if kind < 0.55:
            self.places[both(NOSE)] = base + 0.55 * (self.places[both(NOSE)] - base)
            self._line(base + self.down * np.array([-self.rng.uniform(0.02, 0.08), -0.01]), 0.7)
            return
        self._line(self._across(NOSE, at.NOSE_BASE), 0.7)
        if kind > 0.75:
            self._line(self.places[[at.BRIDGE, at.RIDGE, at.NOSE_TIP]] + self.rng.choice([-0.04j, 0.04j]) * self.down)

    def mouth(self) -> None:
        """Lips that are not drawn count as thin."""
        corner, *_, upper, lower = MOUTH[:5]
        centre = self.places[at.MOUTH_TOP]
        self.places[LIPS] = centre + self.rng.uniform(0.45, 1) * (self.places[LIPS] - centre)
        top, bottom = self._across([corner, upper], at.MOUTH_TOP), self._across([corner, lower], at.MOUTH_BOTTOM)
        if self.rng.random() < 0.3:
            lips = self._across(MOUTH[:3], at.LIP_TOP), self._across([corner, *MOUTH[:4:-1]], at.LIP_BOTTOM)[::-1]
            self._fill(np.concatenate(lips), self._near((200, 90, 90), 30))
        else:
            for outer, inner in ((MOUTH[1:3], upper), (MOUTH[5:], lower)):
                self.places[both(outer)] = (self.places[both(outer)] + self.places[both([inner] * 2)]) / 2
            outside, inside = [at.LIP_TOP, at.LIP_BOTTOM], [at.MOUTH_TOP, at.MOUTH_BOTTOM]
            self.places[outside] = (self.places[outside] + self.places[inside]) / 2
        opening = np.concatenate([top, bottom[::-1]])
        self._fill(opening, self._near((170, 70, 70) if self.rng.random() < 0.7 else 245, 25))
        self._line(opening, 0.7)

    def eyes(self, with_brows: bool) -> None:
        """From almonds to circles, with irises that may fill them."""
        rng, corners = self.rng, self.places[both(EYE[::4])].reshape(2, 2)
        halves = (corners[:, 0] - corners[:, 1]) / 2 * rng.uniform(1, 1.7)
        roundness = rng.uniform(0.3 if with_brows else 0.5, 1.05)
        up = -self.down / abs(self.down) * abs(halves).mean() * roundness
        lid = _AROUND.imag * abs(_AROUND.imag) ** (0.7 * (1.05 - roundness))
        iris, gaze, lashes = (
            rng.uniform(0.45, 0.85) if rng.random() < 0.9 else 2,
            rng.normal(0, 0.15),
            rng.uniform(1, 3),
        )
        white, colour, lined = self._near(245, 6), self._near(rng.uniform(30, 160), 55), rng.random() < 0.5
        for first, centre, half in zip((0, SIDE), corners.mean(1), halves, strict=True):
            outline = centre + half * _AROUND.real + up * lid
            self._fill(outline, white)
            across = half * (1 if first else -1)
            for size, shift, paint in ((1, 0, colour), (0.55, 0.1j, self.ink), (0.25, 0.3 + 0.4j, white)):
                disc = size * _AROUND + shift
                x = (gaze + iris * disc.real).clip(-1, 1)
                room = (1 - x**2) ** (0.5 + 0.35 * (1.05 - roundness))
                y = (disc.imag * max(iris / roundness, 0.95)).clip(-room, room)
                self._fill(centre + across * x + up * y, paint if iris < 1 else colour)
            self._line(outline[:17], lashes)
            self._line(outline[16:] if lined else outline[21:28], 0.6)
            brow = [first + point for point in BROW]
            if with_brows:
                self.places[brow] += up * roundness * 0.6
                self._line(self.places[brow], lashes * 0.8)
            self.places[[first + point for point in EYE]] = outline[:32:4]

    def fringe(self) -> None:
        """Pointed locks, down to about the eyes."""
        left, right = self.places[both(OUTLINE[3:4])]
        count, length = 2 * self.rng.integers(3, 9) + 1, self.rng.uniform(-0.25, 0.05)
        drops = np.where(np.arange(count) % 2, -0.45, length) + self.rng.normal(0, 0.07, count)
        drops[[0, -1]] = self.rng.uniform(0, 0.6)
        centre = self.places[at.BRIDGE]
        edge = centre + (np.linspace(left, right, count) - (left + right) / 2) * 1.05 + drops * self.down
        crown = centre + self.down * np.array([0.3 - 0.85j, -0.5 - 0.75j, -0.9, -0.5 + 0.75j, 0.3 + 0.85j])
        self._fill(np.concatenate([edge, crown]), self.hair)
        self._line(edge, 0.5)
