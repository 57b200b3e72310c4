"""Finding faces, with MTCNN (Zhang et al. 2016)."""

from functools import cache

import numpy as np
import torch
from facenet_pytorch import MTCNN
from PIL import Image, ImageOps

from ctlgan_hub.faces.align import SIZE, Face, align, resample, similarity
from ctlgan_hub.tensors import to_tensor

SEARCH_SIDE = 1024  # larger pictures are searched at this size
SMALLEST_FACE = 20  # pixels, at that size
PHOTO_CONFIDENCE = 0.9
ART_CONFIDENCE = 0.8
_SMALLEST_SITTER = 0.04  # of an artwork's short side, between the eyes; anything smaller is a pattern of strokes
_PATCH = 48  # the input of MTCNN's last network


@cache
def _detector() -> MTCNN:
    with torch.random.fork_rng(devices=[]):
        return MTCNN(min_face_size=SMALLEST_FACE, thresholds=[0.6, 0.7, 0.7], select_largest=True).eval()


@torch.no_grad()
def find_landmarks(picture: Image.Image, confidence: float = PHOTO_CONFIDENCE) -> list[np.ndarray]:
    """For each face, largest first, five (x, y) points: the eyes, the nose and the corners of the mouth."""
    with torch.autocast("cpu", enabled=False):
        # A face that fills the frame is only seen with a margin around it.
        return _search(picture, SEARCH_SIDE, 0, confidence) or _search(picture, 192, 64, confidence)


def find_artwork_face(picture: Image.Image, size: int = SIZE) -> Face | None:
    """The sitter of a painting or a drawing, aligned."""
    for points in find_landmarks(picture, ART_CONFIDENCE):
        if np.linalg.norm(points[1] - points[0]) > _SMALLEST_SITTER * min(picture.size):
            return align(picture, points, size)
    return None


def _search(picture: Image.Image, side: int, margin: int, confidence: float) -> list[np.ndarray]:
    scale = min(side / max(picture.size), 1.0)
    size = (round(picture.width * scale), round(picture.height * scale))
    if min(size) < SMALLEST_FACE:
        return []
    small = ImageOps.expand(picture.resize(size, Image.Resampling.BOX, reducing_gap=1.0), margin, "grey")
    boxes, scores, points = _detector().detect(small, landmarks=True)
    if boxes is None:
        return []
    return [
        _refine(picture, (box.astype(float) - margin) / scale, face.astype(float))
        for box, score, face in zip(boxes, scores, points, strict=True)
        if score >= confidence
    ]


def _refine(picture: Image.Image, box: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Landmarks from an upright patch of the full picture, averaged with its mirror image's.

    The library's own are stretched when a box runs off the picture, and drift when the head is tilted.
    """
    left_eye, right_eye, _, left_corner, right_corner = rough @ [1, 1j]
    across = right_eye - left_eye - 0.5j * (left_corner + right_corner - left_eye - right_eye)
    half = across / abs(across) * max(box[2:] - box[:2]) / 2
    transform = similarity((box[:2] + box[2:]) @ [0.5, 0.5j], half, _PATCH)
    patch, valid = resample(picture, transform, (_PATCH, _PATCH))
    patch = Image.composite(patch, Image.new("RGB", patch.size, "grey"), valid)
    found = _detector().onet(to_tensor([patch, ImageOps.mirror(patch)]).contiguous())[1].view(2, 2, 5).numpy()
    mirrored = found[1][:, [1, 0, 2, 4, 3]] * [[-1], [1]] + [[1], [0]]
    return (transform[:2, :2] @ ((found[0] + mirrored) / 2 * _PATCH) + transform[:2, 2:]).T
