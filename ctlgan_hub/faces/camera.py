"""Frames that follow a face as a camera operator would: still while it is near its place, and never jerking."""

import numpy as np
from PIL import Image

from ctlgan_hub.faces.frame import Box, Sitter, portrait_box

_SLACK = np.array(
    [0.05, 0.05, 0.1]
)  # of the frame's height: how far its middle and its height may be from their places
_LAG = 0.12  # seconds, of each of two filters in a row
_AT_REST = 0.02  # of the slack


class Easing:
    """Numbers that stay put while they are within some slack of what is wanted, and else glide after it."""

    def __init__(self) -> None:
        self._seconds, self._aim = 0.0, np.zeros(0)
        self._half_way = self._state = self._aim

    def __call__(self, wanted: np.ndarray, slack: np.ndarray | float, seconds: float, jump: bool) -> np.ndarray:
        if jump or not self._aim.size:
            self._aim = self._half_way = self._state = wanted
        share, self._seconds = 1 - np.exp(min(self._seconds - seconds, 0) / _LAG), seconds
        self._aim = self._aim.clip(wanted - slack, wanted + slack)
        if (abs(np.stack([self._half_way, self._state]) - self._aim) > _AT_REST * slack).any():
            self._half_way = self._half_way + share * (self._aim - self._half_way)
            self._state = self._state + share * (self._half_way - self._state)
        return self._state


class Camera:
    """The `portrait` frame of a clip. It stays upright, and never leaves the picture."""

    def __init__(self, aspect: float) -> None:
        self.aspect, self._easing, self._composed = aspect, Easing(), Box(0, 0, 0, 0)

    def compose(self, picture: Image.Image, landmarks: np.ndarray) -> None:
        """Choose the frame about a face, as for a photo."""
        self._composed = portrait_box(picture, _upright(landmarks), self.aspect)

    def follow(self, picture: Image.Image, landmarks: np.ndarray | None, seconds: float, jump: bool) -> Box:
        """With no face to follow, it draws back to the middle of the picture."""
        box = Box(0, 0, *picture.size) if landmarks is None else _upright(landmarks).in_picture(self._composed)
        height = min(box.size[1], picture.height, picture.width / self.aspect)
        wanted = np.append(self._middle(picture, np.add(box[:2], box[2:]) / 2, height), height)
        x, y, height = self._easing(wanted, _SLACK * height, seconds, jump)
        middle, half = self._middle(picture, np.array([x, y]), height), np.array([self.aspect, 1]) * height / 2
        return Box(*np.append(middle - half, middle + half).clip(0, picture.size * 2).tolist())

    def _middle(self, picture: Image.Image, wanted: np.ndarray, height: float) -> np.ndarray:
        half = np.array([self.aspect, 1]) * height / 2
        return wanted.clip(half, picture.size - half)


def _upright(landmarks: np.ndarray) -> Sitter:
    centre, unit = Sitter.of(landmarks)
    return Sitter(centre, abs(unit))
