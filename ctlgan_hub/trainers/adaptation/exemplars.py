"""The artworks that a style is learned from."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import Face, align, as_aligned
from ctlgan_hub.faces.artwork import find_artwork_face
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.pictures.read import Source, name_of, read_picture
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.adaptation.exemplar_files import list_exemplars

_NO_FACE = (
    "found no face in %s, so its central square is used: the style will take its colours and strokes, but not how it "
    "paints eyes, hair and skin. Crop it to the head, or mark the eyes in the app (eyes=)"
)

logger = logging.getLogger(__name__)

Eyes = Sequence[Sequence[float]]  # two (x, y) points, in the upright picture's pixels
_CLIPPED = (0.5, 8)  # percent of the pixels of an artwork in grey that become black, and white
_EYES_TO_MOUTH = 1.08  # in a typical face, against the distance between the eyes


@dataclass(frozen=True)
class Exemplar:
    name: str
    face: Face
    detected: bool
    picture: Image.Image

    @property
    def side(self) -> float:
        """Of the aligned frame, in the picture's own pixels."""
        return math.hypot(*self.face.transform[:2, 0]) * self.face.crop.width


def read_exemplars(
    sources: Source | Iterable[Source],
    aligned: bool = False,
    size: int = INPUT_SIZE,
    eyes: Sequence[Eyes | None] = (),
    grey: bool = False,
) -> list[Exemplar]:
    """Align each artwork on its `eyes` or else its largest face. One with neither is used as it is."""
    exemplars, files = [], list_exemplars(sources)
    if len(eyes) not in (0, len(files)):
        raise CtlganError(f"eyes needs an item for each of the {len(files)} artworks: two points, or None")
    for file, marked in zip_longest(files, eyes):
        picture, face = read_picture(file), None
        if grey:
            picture = ImageOps.autocontrast(picture.convert("L"), _CLIPPED).convert("RGB")
        if marked is not None:
            face = align(picture, _landmarks(marked, picture.size, name_of(file)), size)
        elif not aligned:
            face = find_artwork_face(picture, size)
        if face is None and not aligned:
            logger.warning(_NO_FACE, name_of(file))
        exemplars.append(Exemplar(name_of(file), face or as_aligned(picture, size), face is not None, picture))
    return exemplars


def _landmarks(eyes: Eyes, size: tuple[int, int], name: str) -> np.ndarray:
    """The five landmarks of a typical face that has these eyes."""
    points = np.array(sorted(map(tuple, eyes)), float)
    if points.shape != (2, 2) or not ((points >= 0) & (points <= size)).all() or np.ptp(points, axis=0).max() < 2:
        raise CtlganError(f"the eyes of {name} must be two different (x, y) points inside it")
    across = points[1] - points[0]
    mouth = points.mean(0) + _EYES_TO_MOUTH * across[::-1] * [-1, 1]
    return np.vstack([points, mouth, mouth, mouth])


def views(exemplars: Sequence[Exemplar], device: torch.device, size: int = INPUT_SIZE) -> tuple[Tensor, Tensor]:
    """Each exemplar and its mirror image, and masks of the pixels that padding is too far away to have touched."""
    crops = [x.face.crop.resize((size, size), Image.Resampling.LANCZOS) for x in exemplars]
    masks = [x.face.valid.resize((size, size)).convert("RGB") for x in exemplars]
    pictures, valid = (to_tensor([*row, *map(ImageOps.mirror, row)], device) for row in (crops, masks))
    return pictures, 1 - F.max_pool2d((valid[:, :1] < 0).float(), 13, 1, 6)
