"""How near landmarks are to their labels, and how far a style moves faces towards its exemplars' proportions."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image, ImageDraw
from torch import Tensor

from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.shapes import PARTS, measure_faces
from ctlgan_hub.models.landmarker import EYE, both
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.trainers.landmarks.data import read_labelled

_SHOWN = 8
_EYES = [PARTS.index("eye_width"), PARTS.index("eye_height")]
_FACE = [index for index in range(len(PARTS) - 1) if index not in _EYES]


@torch.no_grad()
def evaluate_landmarks(photos: str, count: int, **_: Any) -> tuple[dict[str, Any], Image.Image]:
    """Errors are shares of the distance between the eyes' outer corners. `photos` holds label_landmarks.py's labels."""
    pictures, labels = read_labelled(photos)
    faces, wanted = to_tensor(pictures[:count]), torch.from_numpy(labels[:count, :, :2])
    found = torch.cat([find_points(face)[0] for face in faces.split(1)])[:, :, :2]
    left, right = wanted[:, both(EYE[:1])].split(1, 1)
    errors = (found - wanted).norm(dim=2) / (right - left).norm(dim=2)
    figures = {"photos": len(faces), "error": errors.mean().item(), "eye_error": errors[:, both(EYE)].mean().item()}
    sheet, side = contact_sheet([faces[:_SHOWN]]), faces.shape[3]
    for column, points in enumerate(((found[:_SHOWN] + 1) * side / 2).tolist()):
        for x, y in points:
            ImageDraw.Draw(sheet).circle((column * side + x, y), 1.2, "lime")
    return figures, sheet


@torch.no_grad()
def shape_moved(photos: Tensor, portraits: Tensor, exemplars: Tensor) -> dict[str, float]:
    """From 0 at the photos' median proportions to 1 at the exemplars', along the line between them."""
    before, after, wanted = (
        torch.cat([measure_faces(face) for face in faces.split(1)]).nanquantile(0.5, 0).cpu()
        for faces in (photos, portraits, exemplars)
    )

    def share(parts: Sequence[int]) -> float:
        way = (wanted - before)[parts]
        return float((after - before)[parts] @ way / (way @ way))

    return {"eyes_moved": share(_EYES), "face_moved": share(_FACE)}
