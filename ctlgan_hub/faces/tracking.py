"""Following the faces of a clip. They are looked for a few times a second, and move with the picture in between."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from ctlgan_hub.faces.align import aligned_side
from ctlgan_hub.faces.detect import upright_landmarks

_SIDE = 640  # the long side at which faces are followed
_SMALLEST = 0.045  # of the long side
_EVERY = 0.45  # seconds
_PATIENCE = 1.5  # seconds for which a face that is no longer found, such as one in profile, is still followed
_CUT = 22  # of 255: the mean change between thumbnails
_THUMBNAIL = (32, 24)
_SAME_FACE = 0.25  # of its aligned frame's side, from where it was expected
_TRUST = 0.5  # of the detector, whose landmarks jitter


@dataclass(eq=False)
class Track:
    """One face's five landmarks, and when it was last found."""

    landmarks: np.ndarray
    found: float


class Tracker:
    """
    Attributes:
        tracks: The faces in the last frame, oldest first. Those that came together are in order of size.
        cut: Whether that frame began a shot.
    """

    def __init__(self, searching: bool = True) -> None:
        """Without `searching`, it only tells of cuts."""
        self.tracks: list[Track] = []
        self.cut, self._searching, self._searched = True, searching, -np.inf
        self._grey: np.ndarray | None = None

    def follow(self, picture: Image.Image, seconds: float) -> None:
        scale = min(_SIDE / max(picture.size), 1)
        size = [max(round(scale * side), 1) for side in picture.size]
        before, self._grey = (
            self._grey,
            cv2.resize(np.asarray(picture.convert("L")), size, interpolation=cv2.INTER_AREA),
        )
        self.cut = before is None or _change(before, self._grey) > _CUT
        for track in self.tracks:
            assert before is not None
            start = (scale * track.landmarks).astype(np.float32)
            end, followed, _ = cv2.calcOpticalFlowPyrLK(before, self._grey, start, start.copy())
            if followed.any():
                track.landmarks = track.landmarks + np.median((end - start)[followed[:, 0] > 0], 0) / scale
        if self._searching and (self.cut or seconds >= self._searched + _EVERY):
            self._search(picture, seconds)

    def _search(self, picture: Image.Image, seconds: float) -> None:
        self._searched, new = seconds, []
        for landmarks in upright_landmarks(picture, _SMALLEST):
            near = [x for x in self.tracks if x.found < seconds and _is_same(x.landmarks, landmarks)]
            if near:
                near[0].landmarks = near[0].landmarks + (1 if self.cut else _TRUST) * (landmarks - near[0].landmarks)
                near[0].found = seconds
            else:
                new.append(Track(landmarks, seconds))
        # A face that is not found has turned away or, at the picture's edge, is leaving.
        waiting = [x for x in self.tracks if not self.cut and ((x.landmarks > 0) & (x.landmarks < picture.size)).all()]
        self.tracks = [x for x in self.tracks if x.found >= seconds - _PATIENCE * (x in waiting)] + new


def _is_same(expected: np.ndarray, found: np.ndarray) -> bool:
    return np.hypot(*(found - expected).T).mean() < _SAME_FACE * min(map(aligned_side, (expected, found)))


def _change(before: np.ndarray, after: np.ndarray) -> float:
    first, second = (cv2.resize(x, _THUMBNAIL, interpolation=cv2.INTER_AREA) for x in (before, after))
    return float(cv2.absdiff(first, second).mean())
