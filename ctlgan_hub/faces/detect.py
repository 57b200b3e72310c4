"""Finding the faces of a photo, with MTCNN (Zhang et al. 2016). The parser settles what it is unsure of."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps

from ctlgan_hub.faces.align import aligned_side, resample, similarity
from ctlgan_hub.faces.cascade import PATCH, SMALLEST_FACE, find_boxes, networks
from ctlgan_hub.faces.confirm import agreement
from ctlgan_hub.pictures.read import Picture
from ctlgan_hub.pictures.tensors import to_tensor

SEARCH_SIDE = 1000  # larger pictures are searched at this size
_TURNED_SIDE = 640  # and at this one when they are tried sideways and upside down
_CLOSE_UP = (192, 64)  # a side and a margin, since a face that fills the frame is only seen with one around it
_LARGE = 0.057  # of the long side; the search for faces so wide takes an eighth of the work
_DIM = 70  # a picture with nothing lighter is brightened for the detector

# The detector's scores: under the first is no face, over the second is one, and over the third an upright one.
_POSSIBLE, _LIKELY, _SURE = 0.9, 0.995, 0.9995
# The parser's agreement: over the first is a face, if only a masked one, and over the second an upright one.
_CONFIRMED, _UPRIGHT = 0.35, 0.75
_TURNING_MARGIN = 0.15  # by which the parser must prefer a turned picture


class Candidate(NamedTuple):
    """`landmarks` are five (x, y) points: the eyes, the nose and the corners of the mouth."""

    landmarks: np.ndarray
    score: float


def find_landmarks(picture: Picture, least: float = 0.0) -> list[np.ndarray]:
    """The landmarks of each face, largest first. A picture with no upright face is tried on each side.

    Faces under `least` of the largest's width may be missed, which is much faster where that one is large.
    """
    if least:
        faces, best = _confirmed(picture, [(SEARCH_SIDE, 0)], 0, _LARGE)
        # A face's box is about half as wide as its aligned frame.
        if best >= _UPRIGHT and least * aligned_side(faces[0]) / 2 >= _LARGE * max(picture.size):
            return faces
    faces, best = _confirmed(picture, [(SEARCH_SIDE, 0), _CLOSE_UP], 0)
    if best < _UPRIGHT:
        best = max(best + _TURNING_MARGIN, _CONFIRMED + _TURNING_MARGIN)
        for quarters in (1, 3, 2):
            turned, certainty = _confirmed(picture, [(_TURNED_SIDE, 0), _CLOSE_UP], quarters)
            if certainty > best:
                faces, best = turned, certainty
    return faces


def upright_landmarks(picture: Picture, smallest: float) -> list[np.ndarray]:
    """With no turning, and of faces no narrower than `smallest` of the picture's long side."""
    return _confirmed(picture, [(SEARCH_SIDE, 0), _CLOSE_UP], 0, smallest)[0]


def _confirmed(
    picture: Picture, searches: Sequence[tuple[int, int]], quarters: int, smallest: float = 0.0
) -> tuple[list[np.ndarray], float]:
    """The true faces with the picture turned so many times, and how sure it is that the best of them is upright.

    `searches` are the sides and margins to try, until one finds something.
    """
    for side, margin in searches:
        judged = [
            (face, 1.0 if face.score >= _SURE and not (quarters or margin) else agreement(picture, face.landmarks))
            for face in candidates(picture, side, margin, quarters, _POSSIBLE, smallest)
        ]
        kept = [(face, certainty) for face, certainty in judged if face.score >= _LIKELY or certainty >= _CONFIRMED]
        if kept:
            return [face.landmarks for face, _ in kept], max(certainty for _, certainty in kept)
    return [], 0.0


def _lit(picture: Image.Image) -> Image.Image:
    dim = not any(picture.resize((32, 32), Image.Resampling.NEAREST).convert("L").histogram()[_DIM:])
    return ImageOps.autocontrast(picture, (0, 0.5), preserve_tone=True) if dim else picture


def candidates(
    picture: Picture, side: int, margin: int, quarters: int, least_score: float, smallest: float = 0.0
) -> list[Candidate]:
    """What the detector finds in a copy of at most `side` px, turned anticlockwise, in the picture's own pixels."""
    scale = min(side / max(picture.size), 1.0)
    width, height = (round(length * scale) for length in picture.size)
    if min(width, height) < SMALLEST_FACE:
        return []
    small = picture.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0)
    turned = ImageOps.expand(_lit(small), margin, "grey").rotate(90 * quarters, expand=True)

    def restored(points: np.ndarray) -> np.ndarray:
        places = (points @ [1, 1j] - complex(*turned.size) / 2) * 1j**quarters + complex(width, height) / 2
        return places / scale

    return [
        Candidate(_refined(picture, restored(face.box.reshape(2, 2)), restored(face.points)), face.score)
        for face in find_boxes(turned, smallest=max(smallest * max(width, height), SMALLEST_FACE))
        if face.score >= least_score
    ]


@torch.no_grad()
@torch.autocast("cpu", enabled=False)
def _refined(picture: Picture, corners: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Landmarks from an upright patch of the full picture, averaged with its mirror image's. The inputs are x + iy.

    The cascade's own are stretched when a box runs off the picture, and drift when the head is tilted.
    """
    left_eye, right_eye, _, left_corner, right_corner = rough
    across = right_eye - left_eye - 0.5j * (left_corner + right_corner - left_eye - right_eye)
    diagonal = corners[1] - corners[0]
    half = across / abs(across) * max(abs(diagonal.real), abs(diagonal.imag)) / 2
    transform = similarity(corners.mean(), half, PATCH)
    patch, valid = resample(picture, transform, (PATCH, PATCH))
    patch = Image.composite(_lit(patch), Image.new("RGB", patch.size, "grey"), valid)
    found = networks()[2](to_tensor([patch, ImageOps.mirror(patch)]))[1].view(2, 2, 5).numpy()
    mirrored = found[1][:, [1, 0, 2, 4, 3]] * [[-1], [1]] + [[1], [0]]
    return (transform[:2, :2] @ ((found[0] + mirrored) / 2 * PATCH) + transform[:2, 2:]).T
