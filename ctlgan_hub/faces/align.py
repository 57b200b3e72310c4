"""FFHQ alignment (Karras et al. 2019): the square crop that puts eyes and mouth in fixed places."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageStat

from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.pictures.read import Picture

_GAP = 2.0  # a picture is averaged down to so many times the size that is wanted, and filtered from there


@dataclass(frozen=True)
class Face:
    """An aligned crop.

    Attributes:
        crop: RGB; one flat colour wherever the frame runs off the picture.
        valid: White where the crop's pixels came from the picture.
        transform: 3x3, from the crop's pixel coordinates to the picture's.
    """

    crop: Image.Image
    valid: Image.Image
    transform: np.ndarray


def similarity(centre: complex, half: complex, size: int) -> np.ndarray:
    """From the pixels of a `size` square to the square about `centre` whose right edge is at `centre + half`."""
    corner, step = centre - half * (1 + 1j), 2 * half / size
    return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag], [0, 0, 1]])


def ffhq_transform(landmarks: np.ndarray, size: int = INPUT_SIZE) -> np.ndarray:
    """The similarity from a crop's pixels to the picture's, for five landmarks."""
    left_eye, right_eye, _, left_corner, right_corner = landmarks @ [1, 1j]
    eyes = (left_eye + right_eye) / 2
    across, down = right_eye - left_eye, (left_corner + right_corner) / 2 - eyes
    direction = across - 1j * down
    half = direction / abs(direction) * max(2.0 * abs(across), 1.8 * abs(down))
    return similarity(eyes + 0.1 * down, half, size)


def aligned_side(landmarks: np.ndarray) -> float:
    """The side of a face's aligned frame, in the picture's pixels: about four times the distance between the eyes."""
    return math.hypot(*ffhq_transform(landmarks, 1)[:2, 0])


def resample(picture: Picture, transform: np.ndarray, size: tuple[int, int]) -> tuple[Image.Image, Image.Image]:
    """What a similarity from output to picture coordinates shows, without aliasing, and the mask of what it covers."""
    corners = transform @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
    shrink = max(math.hypot(*transform[:2, 0]), 1.0)
    low = np.clip(np.floor(corners[:2].min(1) - 2 * shrink), 0, np.array(picture.size) - 1)
    high = np.clip(np.ceil(corners[:2].max(1) + 2 * shrink), low + 1, picture.size)
    width, height = np.ceil((high - low) / shrink).astype(int).tolist()
    part = picture.resize((width, height), Image.Resampling.LANCZOS, (*low, *high), _GAP)
    to_part = np.diag([width, height] / (high - low)) @ np.hstack([np.eye(2), -low[:, None]]) @ transform
    data = to_part.ravel().tolist()
    return (
        part.transform(size, Image.Transform.AFFINE, data, Image.Resampling.BICUBIC),
        Image.new("L", part.size, 255).transform(size, Image.Transform.AFFINE, data),
    )


def as_aligned(picture: Picture, size: int = INPUT_SIZE) -> Face:
    """Take the picture's central square as the aligned crop."""
    side = min(picture.size)
    left, top = ((length - side) / 2 for length in picture.size)
    transform = np.array([[side / size, 0, left], [0, side / size, top], [0, 0, 1]])
    crop = picture.resize((size, size), Image.Resampling.LANCZOS, (left, top, left + side, top + side), _GAP)
    return Face(crop, Image.new("L", (size, size), 255), transform)


def align(picture: Picture, landmarks: np.ndarray, size: int = INPUT_SIZE) -> Face:
    return cut(picture, ffhq_transform(landmarks, size), size)


def cut(picture: Picture, transform: np.ndarray, size: int) -> Face:
    """The square that a similarity from its pixels to the picture's shows."""
    crop, valid = resample(picture, transform, (size, size))
    if valid.getextrema() != (255, 255):
        # Beside the head is the likeliest place to find the background's colour.
        sides = valid.copy()
        sides.paste(0, (size * 3 // 10, 0, size * 7 // 10, size))
        colour = ImageStat.Stat(crop, sides if sides.getbbox() else None).median
        crop = Image.composite(crop, Image.new("RGB", crop.size, tuple(colour)), valid)
    return Face(crop, valid, transform)
