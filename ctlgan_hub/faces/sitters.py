"""The faces of a photo, numbered, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ctlgan_hub.errors import NoFaceError
from ctlgan_hub.faces.align import Face, align, as_aligned
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.faces.frame import FACE, Sitter, face_frame
from ctlgan_hub.pictures.read import Picture, Source, name_of, open_photo

PASSER_BY = 1 / 3  # of the largest face's width


@dataclass(frozen=True)
class FoundFace:
    """
    Attributes:
        number: From 1, for the largest, as in the names of files.
        box: Left, top, right and bottom, in the photo's pixels.
        landmarks: (x, y) of the eyes, the nose and the corners of the mouth; none if the photo was taken as aligned.
    """

    number: int
    box: tuple[int, int, int, int]
    landmarks: np.ndarray | None = field(default=None, compare=False, repr=False)

    def aligned(self, picture: Picture, size: int) -> Face:
        return as_aligned(picture, size) if self.landmarks is None else align(picture, self.landmarks, size)

    def crop(self, picture: Picture, size: int) -> Image.Image:
        """What the `face` frame shows."""
        return (as_aligned(picture, size) if self.landmarks is None else face_frame(picture, self.landmarks, size)).crop

    def square(self, picture: Picture) -> tuple[complex, float]:
        """The centre, as x + iy, and the side of its aligned frame."""
        centre, unit = _sitter(picture, self.landmarks)
        return centre, abs(unit)


def find_faces(photo: Source, aligned: bool = False, passers_by: bool = True) -> list[FoundFace]:
    """Every face, largest first. An `aligned` picture is its own face. Without `passers_by`, they may be missed."""
    picture = open_photo(photo)
    found = [None] if aligned else find_landmarks(picture, 0 if passers_by else PASSER_BY)
    return [found_face(picture, landmarks, number) for number, landmarks in enumerate(found, 1)]


def found_face(picture: Picture, landmarks: np.ndarray | None, number: int = 1) -> FoundFace:
    edges = np.clip(_sitter(picture, landmarks).in_picture(FACE), 0, picture.size * 2)
    return FoundFace(number, tuple(edges.round().astype(int).tolist()), landmarks)


def choose_faces(picture: Picture, faces: Sequence[FoundFace], face: int | str | None) -> list[FoundFace]:
    """The face of that number, `all`, or with None all but passers-by. There is at least one."""
    if face == "all":
        return list(faces)
    if face is None:
        widths = [x.square(picture)[1] for x in faces]
        return [x for x, width in zip(faces, widths, strict=True) if width >= PASSER_BY * max(widths)]
    if not (chosen := [x for x in faces if x.number == face]):
        raise NoFaceError(f"{name_of(picture)} has no face {face}: found {len(faces)}")
    return chosen


def _sitter(picture: Picture, landmarks: np.ndarray | None) -> Sitter:
    return Sitter(complex(*picture.size) / 2, min(picture.size)) if landmarks is None else Sitter.of(landmarks)
