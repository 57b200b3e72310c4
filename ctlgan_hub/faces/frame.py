"""The frames of a portrait: the whole head and the shoulders, or the aligned face."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageStat

from ctlgan_hub.faces.align import Face, aligned_side, cut, ffhq_transform, similarity
from ctlgan_hub.faces.exposure import highlights, lifted_if_dim
from ctlgan_hub.faces.masks import joined_to, parse
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.geometry import Size
from ctlgan_hub.pictures.read import Picture
from ctlgan_hub.pictures.tensors import to_tensor


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.bottom - self.top


# Lengths are in sides of the face's aligned frame, and boxes are about its centre.
USUAL = Box(-0.62, -0.7, 0.62, 0.9)  # a head and shoulders
FACE = Box(-0.28, -0.25, 0.28, 0.42)  # from the forehead to the chin
_SURVEYED = Box(-1.0, -1.15, 1.0, 0.45)  # the largest hat or hair that is made room for
_SURVEY_SIDE = 144  # pixels to that length
_EARS = 0.36  # from the middle
_MOST_OF_CLOSE_UP = 0.75  # of its width
_OFF_CENTRE = 0.12  # the furthest that a turned head or a slanted hat moves the frame
_HEADROOM = 0.07
_SHARE_ABOVE = 0.25  # of the height that a tall frame has to spare
_NEAREST_SIDE, _LEAST_FILLED = 0.38, 0.85  # of the frame; a head near the photo's edge gets a closer one instead
_FADE = 0.05  # of a frame's short side, over which the photo fades into padding
_CLOSE_UP = 1.5  # an aligned frame so many times as large as its photo would be mostly padding


class Sitter(NamedTuple):
    """A face's own coordinates: the picture's (x + iy) is `centre + unit * ours`. `unit` is a quarter turn or none."""

    centre: complex
    unit: complex

    @classmethod
    def of(cls, landmarks: np.ndarray) -> "Sitter":
        transform = ffhq_transform(landmarks, 1)
        degrees = np.angle(complex(*transform[:2, 0]), deg=True)
        quarters = round(degrees / 90) if abs(degrees) > 60 else 0
        return cls(complex(*(transform @ [0.5, 0.5, 1])[:2]), aligned_side(landmarks) * (1, 1j, -1, -1j)[quarters])

    def in_picture(self, box: Box) -> Box:
        return _spanning(*(self.centre + self.unit * complex(*corner) for corner in (box[:2], box[2:])))

    def bounds(self, picture: Picture) -> Box:
        return _spanning(*((corner - self.centre) / self.unit for corner in (0, complex(*picture.size))))

    def transform(self, box: Box) -> np.ndarray:
        """3x3, from a box that runs from -1 to 1 both ways, to the picture's pixels."""
        centre = self.centre + self.unit * complex(box.left + box.right, box.top + box.bottom) / 2
        across, down = self.unit * box.size[0] / 2, 1j * self.unit * box.size[1] / 2
        return np.array([[across.real, down.real, centre.real], [across.imag, down.imag, centre.imag], [0, 0, 1]])


def face_frame(picture: Picture, landmarks: np.ndarray, size: int) -> Face:
    """The aligned crop or, of a close-up, as much of it as the photo fills."""
    transform = ffhq_transform(landmarks, size)
    if aligned_side(landmarks) > _CLOSE_UP * max(picture.size):
        across = complex(*transform[:2, 0])
        transform = similarity(complex(*picture.size) / 2, across / abs(across) * max(picture.size) / 2, size)
    return cut(picture, transform, size)


def portrait_box(picture: Picture, sitter: Sitter, aspect: float) -> Box:
    """The usual frame, grown to hold a hat, then shrunk and moved onto the photo while it still holds the head."""
    photo, head = sitter.bounds(picture), _head(picture, sitter)
    middle = float(np.clip((head.left + head.right) / 2, -_OFF_CENTRE, _OFF_CENTRE))
    top = min(USUAL.top, head.top)
    usual = max(USUAL.bottom - top, 2 * max(USUAL.right, head.right - middle, middle - head.left) / aspect)
    # Padding beside hair that the photo has cut would show the cut, so such a frame goes closer instead.
    is_cut, half = head.top + 0.8 * _HEADROOM < photo.top, min(_EARS, _MOST_OF_CLOSE_UP * photo.size[0] / 2)
    needed = _common(head._replace(left=middle - half, right=middle + half) if is_cut else head, photo)
    least = max(needed.size[1], needed.size[0] / aspect)
    fitting = min(photo.size[1], photo.size[0] / aspect)
    beside, below = min(middle - photo.left, photo.right - middle), photo.bottom - top
    composed = min(beside / _NEAREST_SIDE / aspect, below / _LEAST_FILLED)
    # Less room around the head is better than a sliver of padding.
    height = least if least > fitting + _HEADROOM else min(fitting, max(min(usual, composed), least))
    width = aspect * height

    left = np.clip(middle - width / 2, needed.right - width, needed.left)
    left = sorted((left, photo.left, photo.right - width))[1]
    top = np.clip(top - _SHARE_ABOVE * (height - (USUAL.bottom - top)), needed.bottom - height, needed.top)
    top = min(max(top, photo.top), photo.bottom - height)  # the body reaches the bottom, so padding goes above
    return Box(float(left), float(top), float(left + width), float(top + height))


def cut_box(picture: Picture, sitter: Sitter, box: Box, size: Size) -> Image.Image:
    """What a box shows, upright. Where it runs off the picture, that fades into the colour of its own corners."""
    seen = _common(box, sitter.bounds(picture))
    window = [round((edge - box[i % 2]) * size[i % 2] / box.size[i % 2]) for i, edge in enumerate(seen)]
    inner = max(window[2] - window[0], 1), max(window[3] - window[1], 1)
    source = _common(sitter.in_picture(seen), Box(0, 0, *picture.size))
    degrees = round(np.angle(sitter.unit, deg=True))
    part = picture.resize(inner[::-1] if degrees % 180 else inner, Image.Resampling.LANCZOS, source, 2.0)
    part = part.rotate(degrees, expand=True)
    if part.size == size:
        return part
    corners = Image.new("L", part.size)
    corners.paste(255, (0, 0, part.width, part.height // 4 + 1))
    corners.paste(0, (part.width // 8 + 1, 0, part.width * 7 // 8, part.height))
    padding = Image.new("RGB", size, tuple(ImageStat.Stat(part, corners).median))
    framed, mask, fade = padding.copy(), Image.new("L", size), _FADE * min(size)
    framed.paste(part, (window[0], window[1]))
    mask.paste(255, (window[0], window[1], window[0] + part.width, window[1] + part.height))
    return Image.composite(framed, padding, mask.filter(ImageFilter.BoxBlur(fade)).point(lambda x: 2 * x - 255))


@torch.no_grad()
def _head(picture: Picture, sitter: Sitter) -> Box:
    """The face with its hair, ears and hat, and a little room around them."""
    box = _common(_SURVEYED, sitter.bounds(picture))
    size = max(round(box.size[0] * _SURVEY_SIDE), 1), max(round(box.size[1] * _SURVEY_SIDE), 1)
    photo = to_tensor([cut_box(picture, sitter, box, size)])
    regions = parse(lifted_if_dim(photo, highlights(photo)), _SURVEY_SIDE, [_SURVEY_SIDE])
    x = torch.linspace(box.left, box.right, regions.shape[3])
    y = torch.linspace(box.top, box.bottom, regions.shape[2])[:, None]
    # Under the eyes, what is wide is a shoulder.
    person = (1 - regions[:, [Region.BACKGROUND]]) * (y < 0.05)
    head = (person * joined_to(person, (torch.hypot(x, y) < 0.15)[None, None]))[0, 0] > 0.5
    columns, rows = [*x[head.any(0)].tolist(), FACE.left, FACE.right], [*y[head.any(1), 0].tolist(), FACE.top]
    return Box(min(columns) - _HEADROOM, min(rows) - _HEADROOM, max(columns) + _HEADROOM, FACE.bottom + _HEADROOM)


def _spanning(first: complex, second: complex) -> Box:
    (left, right), (top, bottom) = sorted((first.real, second.real)), sorted((first.imag, second.imag))
    return Box(left, top, right, bottom)


def _common(first: Box, second: Box) -> Box:
    return Box(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
