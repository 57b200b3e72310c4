"""Labelled heads and shoulders, varied in framing, background, skin and light."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image, ImageChops, ImageFilter, ImageOps
from torch import Tensor

from ctlgan_hub.faces.regions import UNLABELLED, from_celeba
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.pictures.read import list_pictures, read_picture
from ctlgan_hub.trainers.augment import recolour

SIDE = 224
PERSON = 254  # the label of a person's pixel whose region is not known
_SKIN = (Region.SKIN, Region.NOSE, Region.EARS, Region.NECK, Region.LIPS, Region.BROWS, Region.EYES)
_FACE_WIDTHS, _PORTRAIT_WIDTHS = (150, 260), (160, 290)  # of a whole picture, in the window
_HELD = 300  # the width at which pictures are kept in memory
_RARE_WEIGHT = 5.0  # how much more often a hat or a bald head is drawn
_CHANCES = {"background": 0.2, "darker skin": 0.25, "dyed clothes": 0.3, "recolour": 0.35, "grey": 0.08, "blur": 0.12}


class LabelledPeople:
    """Half of a batch has every region labelled, and half only the person's outline."""

    def __init__(self, faces: str, masks: str, portraits: str, outlines: str, scenes: Sequence[str]) -> None:
        self.faces, self.portraits = _paired(faces, masks), _paired(portraits, outlines)
        self.scenes = [ImageOps.cover(read_picture(x), (3 * SIDE,) * 2) for x in list_pictures(scenes)]
        weights = np.array([_RARE_WEIGHT if _is_rare(mask) else 1 for _, mask in self.faces])
        self.chances = weights / weights.sum()

    def batch(self, count: int, rng: Generator) -> tuple[Tensor, Tensor]:
        """uint8 pictures and their labels."""
        rows = [self._varied(*(self._portrait if row % 2 else self._face)(rng), rng) for row in range(count)]
        pictures, labels = (torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
        return pictures, labels

    def _face(self, rng: Generator) -> tuple[Image.Image, Image.Image]:
        photo, mask = self.faces[rng.choice(len(self.faces), p=self.chances)]
        labels = np.array(from_celeba(_held(mask, labels=True)))
        # CelebAMask-HQ calls bare shoulders and hands background.
        low = labels[len(labels) * 3 // 4 :]
        low[low == Region.BACKGROUND] = UNLABELLED
        return _window(_held(photo), Image.fromarray(labels), rng.uniform(*_FACE_WIDTHS), rng)

    def _portrait(self, rng: Generator) -> tuple[Image.Image, Image.Image]:
        photo, outline = self.portraits[rng.integers(len(self.portraits))]
        labels = _held(outline, labels=True).convert("L").point([0] * 128 + [PERSON] * 128)
        return _window(_held(photo), labels, rng.uniform(*_PORTRAIT_WIDTHS), rng)

    def _varied(self, picture: Image.Image, labels: Image.Image, rng: Generator) -> tuple[Image.Image, Image.Image]:
        does = {name: rng.random() < chance for name, chance in _CHANCES.items()}
        if does["background"] and self.scenes:
            scene = self.scenes[rng.integers(len(self.scenes))]
            left, top = (int(rng.integers(side - SIDE)) for side in scene.size)
            behind = labels.point(lambda x: 255 * (x == Region.BACKGROUND)).filter(ImageFilter.GaussianBlur(0.7))
            picture.paste(recolour(scene.crop((left, top, left + SIDE, top + SIDE)), rng), mask=behind)
        if does["darker skin"]:
            power, gain = rng.uniform(1, 1.8), rng.uniform(0.45, 0.8)
            skin = labels.point(lambda x: 255 * (x in _SKIN)).filter(ImageFilter.GaussianBlur(1))
            picture.paste(picture.point(lambda x: 255 * gain * (x / 255) ** power), mask=skin)
        if does["dyed clothes"]:
            worn = labels.point(lambda x: 255 * (x in (Region.CLOTHES, Region.HAT, PERSON)))
            if PERSON in np.asarray(labels):  # only the lowest part is surely not the head
                worn.paste(0, (0, 0, SIDE, int(SIDE * rng.uniform(0.75, 0.9))))
            dye = Image.new("RGB", picture.size, tuple(rng.integers(0, 256, 3).tolist()))
            picture.paste(ImageChops.overlay(picture.convert("L").convert("RGB"), dye), mask=worn)
        picture = recolour(picture, rng) if does["recolour"] else picture
        picture = picture.convert("L").convert("RGB") if does["grey"] else picture
        picture = picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 1.8))) if does["blur"] else picture
        return (ImageOps.mirror(picture), ImageOps.mirror(labels)) if rng.random() < 0.5 else (picture, labels)


def _paired(pictures: str, masks: str) -> list[tuple[Path, Path]]:
    return [(Path(str(file)), Path(masks, Path(str(file)).stem + ".png")) for file in list_pictures(pictures)]


@cache
def _held(file: Path, labels: bool = False) -> Image.Image:
    picture = Image.open(file) if labels else read_picture(file)
    size = _HELD, _HELD * picture.height // picture.width
    return picture.resize(size, Image.Resampling.NEAREST if labels else Image.Resampling.BILINEAR)


def _is_rare(mask: Path) -> bool:
    labels = np.asarray(from_celeba(Image.open(mask).resize((32, 32), Image.Resampling.NEAREST)))
    return bool((labels == Region.HAT).any() or (labels == Region.HAIR).mean() < 0.04)


def _window(picture: Image.Image, labels: Image.Image, width: float, rng: Generator) -> tuple[Image.Image, Image.Image]:
    """Scaled, tilted and shifted. Padding is one colour, as a frame's is, and is never under the body."""
    size = (round(width), round(width * picture.height / picture.width))
    left, top = (round(rng.uniform(min(SIDE - side, 0), max(SIDE - side, 0))) for side in size)
    top, angle = max(top, SIDE - size[1]), rng.normal(0, 12) * (rng.random() < 0.4)

    def placed(x: Image.Image, resample: Image.Resampling, padding: int | tuple[int, ...]) -> Image.Image:
        window = Image.new(x.mode, (SIDE, SIDE), padding)
        window.paste(x.resize(size, resample).rotate(angle, resample, fillcolor=padding), (left, top))
        return window

    colour = tuple(rng.integers(0, 256, 3).tolist())
    # Low padding has no label: a flat colour that was always background would teach that plain clothes are.
    marks, low = (np.array(placed(labels, Image.Resampling.NEAREST, x)) for x in (Region.BACKGROUND, UNLABELLED))
    marks[SIDE // 2 :] = low[SIDE // 2 :]
    return placed(picture, Image.Resampling.BILINEAR, colour), Image.fromarray(marks)
