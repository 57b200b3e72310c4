"""Finding faces, with MTCNN (Zhang et al. 2016)."""

import numpy as np
import torch
from PIL import Image, ImageOps

from ctlgan_hub.faces.align import SIZE, Face, align, resample, similarity
from ctlgan_hub.faces.cascade import PATCH, SMALLEST_FACE, find_boxes, networks
from ctlgan_hub.pictures.read import Picture
from ctlgan_hub.pictures.tensors import to_tensor

SEARCH_SIDE = 1000  # larger pictures are searched at this size
PHOTO_CONFIDENCE = 0.9
ART_CONFIDENCE = 0.8
_SMALLEST_SITTER = 0.04  # of an artwork's short side, between the eyes; anything smaller is a pattern of strokes


@torch.no_grad()
def find_landmarks(picture: Picture, confidence: float = PHOTO_CONFIDENCE) -> list[np.ndarray]:
    """For each face, largest first, five (x, y) points: the eyes, the nose and the corners of the mouth."""
    with torch.autocast("cpu", enabled=False):
        # A face that fills the frame is only seen with a margin around it.
        return _search(picture, SEARCH_SIDE, 0, confidence) or _search(picture, 192, 64, confidence)


def find_artwork_face(picture: Picture, size: int = SIZE) -> Face | None:
    """The sitter of a painting or a drawing, aligned."""
    for points in find_landmarks(picture, ART_CONFIDENCE):
        if np.linalg.norm(points[1] - points[0]) > _SMALLEST_SITTER * min(picture.size):
            return align(picture, points, size)
    return None


def _search(picture: Picture, side: int, margin: int, confidence: float) -> list[np.ndarray]:
    scale = min(side / max(picture.size), 1.0)
    width, height = (round(length * scale) for length in picture.size)
    if min(width, height) < SMALLEST_FACE:
        return []
    small = ImageOps.expand(picture.resize((width, height), Image.Resampling.BOX, reducing_gap=1.0), margin, "grey")
    faces = [face for face in find_boxes(small) if face.score >= confidence]
    return [_refine(picture, (face.box - margin) / scale, face.points) for face in faces]


def _refine(picture: Picture, box: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Landmarks from an upright patch of the full picture, averaged with its mirror image's.

    The cascade's own are stretched when a box runs off the picture, and drift when the head is tilted.
    """
    left_eye, right_eye, _, left_corner, right_corner = rough @ [1, 1j]
    across = right_eye - left_eye - 0.5j * (left_corner + right_corner - left_eye - right_eye)
    half = across / abs(across) * max(box[2:] - box[:2]) / 2
    transform = similarity((box[:2] + box[2:]) @ [0.5, 0.5j], half, PATCH)
    patch, valid = resample(picture, transform, (PATCH, PATCH))
    patch = Image.composite(patch, Image.new("RGB", patch.size, "grey"), valid)
    found = networks()[2](to_tensor([patch, ImageOps.mirror(patch)]))[1].view(2, 2, 5).numpy()
    mirrored = found[1][:, [1, 0, 2, 4, 3]] * [[-1], [1]] + [[1], [0]]
    return (transform[:2, :2] @ ((found[0] + mirrored) / 2 * PATCH) + transform[:2, 2:]).T
