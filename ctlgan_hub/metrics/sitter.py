"""Whether portraits still show their sitters."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import dlib
import numpy as np
import torch
from PIL import Image, ImageCms
from scipy.stats import spearmanr

from ctlgan_hub.faces.masks import parse
from ctlgan_hub.faces.regions import cheek_brightness, cheeks
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.geometry import resize
from ctlgan_hub.pictures.tensors import to_tensor

_FACE_BOX = (0.22, 0.32, 0.78, 0.88)  # where dlib's detector puts the face of an aligned frame
_LEAST_HAIR = 0.03  # of the frame
_TO_LAB = ImageCms.buildTransform(ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), "RGB", "LAB")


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


@torch.no_grad()
def colouring(photos: Sequence[Image.Image], portraits: Sequence[Image.Image]) -> dict[str, float]:
    """The L* by which the darkest tenth's cheeks are painted lighter, and the rank correlation of the hair's L*."""
    skin, hair = [], []
    for pair in zip(photos, portraits, strict=True):
        lightness = [_TO_LAB.apply(x).getchannel("L") for x in pair]
        skin.append([np.mean([np.asarray(cheek).mean() for cheek in cheeks(x)]) / 2.55 for x in lightness])
        regions = resize(parse(to_tensor(pair[:1]), pair[0].width), pair[0].size)
        if (mask := regions[0, Region.HAIR].numpy() > 0.5).mean() > _LEAST_HAIR:
            hair.append([np.asarray(x)[mask].mean() for x in lightness])
    before, after = np.array(sorted(skin)[: max(len(skin) // 10, 1)]).mean(0)
    return {"lightening": float(after - before), "hair": float(spearmanr(*np.reshape(hair, (-1, 2)).T).statistic)}
