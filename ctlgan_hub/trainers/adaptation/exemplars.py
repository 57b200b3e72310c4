"""The artworks that a style is learned from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from torch import Tensor

from ctlgan_hub.faces.align import SIZE, Face, as_aligned
from ctlgan_hub.faces.detect import find_artwork_face
from ctlgan_hub.pictures.read import Source, name_of, read_picture
from ctlgan_hub.pictures.tensors import to_tensor
from ctlgan_hub.trainers.adaptation.exemplar_files import list_exemplars

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exemplar:
    name: str
    face: Face
    detected: bool


def read_exemplars(sources: Source | Iterable[Source], aligned: bool = False, size: int = SIZE) -> list[Exemplar]:
    """Align each artwork on its largest face. One with no face that the detector knows is used as it is."""
    exemplars = []
    for file in list_exemplars(sources):
        picture = read_picture(file)
        face = None if aligned else find_artwork_face(picture, size)
        if face is None and not aligned:
            logger.warning("found no face in %s, so it is used as it is", name_of(file))
        exemplars.append(Exemplar(name_of(file), face or as_aligned(picture, size), face is not None))
    return exemplars


def views(exemplars: Sequence[Exemplar], device: torch.device, size: int = SIZE) -> tuple[Tensor, Tensor]:
    """Each exemplar and its mirror image, and masks of the pixels that padding is too far away to have touched."""
    crops = [x.face.crop.resize((size, size), Image.Resampling.LANCZOS) for x in exemplars]
    masks = [x.face.valid.resize((size, size)).convert("RGB") for x in exemplars]
    pictures, valid = (to_tensor([*row, *map(ImageOps.mirror, row)], device) for row in (crops, masks))
    return pictures, 1 - F.max_pool2d((valid[:, :1] < 0).float(), 13, 1, 6)
