"""Whether portraits still show their sitters."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
from PIL import Image
from scipy.stats import spearmanr

from ctlgan_hub.faces.regions import cheek_brightness

_FACE_BOX = (0.22, 0.32, 0.78, 0.88)  # where dlib's detector puts the face of an aligned frame


def face_embeddings(faces: Sequence[Image.Image]) -> np.ndarray:
    """dlib's 128 numbers for each aligned face."""
    package = find_spec("face_recognition_models")  # importing it fails with current setuptools
    assert package is not None and package.origin is not None
    models = Path(package.origin).parent / "models"
    landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
    network = dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))
    box = dlib.rectangle(*(round(share * faces[0].width) for share in _FACE_BOX))
    return np.array([network.compute_face_descriptor(x, landmarks(x, box)) for x in map(np.array, faces)])


def likeness(photos: np.ndarray, portraits: np.ndarray) -> float:
    """The share of portraits whose nearest photo, by embedding, is their own."""
    nearest = np.linalg.norm(portraits[:, None] - photos[None], axis=2).argmin(1)
    return float(np.mean(nearest == np.arange(len(portraits))))


def tone(photos: Sequence[Image.Image], portraits: Sequence[Image.Image]) -> dict[str, float]:
    """The rank correlation of cheek brightness, and the share kept of its gap from darkest to lightest tenth."""
    before, after = (np.array([cheek_brightness(face) for face in faces]) for faces in (photos, portraits))
    order, tenth = before.argsort(), max(len(before) // 10, 1)
    gaps = [values[order[-tenth:]].mean() - values[order[:tenth]].mean() for values in (before, after)]
    return {"tone": float(spearmanr(before, after).statistic), "tone_gap": float(gaps[1] / gaps[0])}
