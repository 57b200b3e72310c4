"""The parts of a portrait: CelebAMask-HQ's labels as the parser's, and fixed places in the aligned frame."""

import numpy as np
from PIL import Image

from ctlgan_hub.models.ctlgan.regions import Region

UNLABELLED = 255

# CelebAMask-HQ's 19 classes in order: sides are merged, an earring is clothing and a necklace is neck.
_CELEBA = (
    "BACKGROUND SKIN NOSE GLASSES EYES EYES BROWS BROWS EARS EARS MOUTH LIPS LIPS HAIR HAT CLOTHES NECK NECK CLOTHES"
)
_FROM_CELEBA = [int(Region[name]) for name in _CELEBA.split()] + [UNLABELLED] * (256 - 19)

# Left, top, right, bottom, as shares of the aligned frame.
_CHEEKS = ((0.33, 0.56, 0.41, 0.64), (0.59, 0.56, 0.67, 0.64))


def from_celeba(mask: Image.Image) -> Image.Image:
    """Turn a CelebAMask-HQ label picture into one of `Region` values."""
    return Image.fromarray(np.asarray(mask)).point(_FROM_CELEBA)  # the indices of a palette picture, not its colours


def cheeks(face: Image.Image) -> list[Image.Image]:
    """Those of an aligned face."""
    return [face.crop([round(share * face.width) for share in box]) for box in _CHEEKS]  # type: ignore[arg-type]


def cheek_brightness(face: Image.Image) -> float:
    """Mean grey level of both cheeks of an aligned face, from 0 to 1."""
    return float(np.mean([np.asarray(cheek.convert("L")).mean() for cheek in cheeks(face)])) / 255
