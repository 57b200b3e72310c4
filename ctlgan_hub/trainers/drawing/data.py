"""The unlabelled drawings and photos that both phases of APDrawing learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.paper import prepare_drawing
from ctlgan_hub.pictures.read import list_pictures, read_picture
from ctlgan_hub.trainers import augment
from ctlgan_hub.trainers.data import DataSettings, Faces
from ctlgan_hub.trainers.settings import RunSettings, setting

HELD = 750


@dataclass(frozen=True)
class DrawingSetSettings(RunSettings):
    drawings: tuple[str, ...] = setting((), "folders of portrait drawings; each folder is drawn from equally often")
    aligned: bool = setting(False, "the drawings are already aligned: skip detection")
    resolution: int = setting(256, "side of the aligned frame")


class References(NamedTuple):
    """Drawings, with their style codes and their parsing."""

    drawings: Tensor
    codes: Tensor
    regions: Tensor  # empty unless the generator has a base's encoder


class Drawings:
    """Drawings, aligned and on white paper, that are read when drawn. The latest `HELD` are kept.

    Attributes:
        chances: Each drawing's chance of being drawn.
        surveyed: At most `HELD` rows, evenly spaced, that stand for them all.
    """

    def __init__(self, settings: DrawingSetSettings) -> None:
        if not settings.drawings:
            raise CtlganError("--drawings must name at least one folder of drawings")
        folders = [list_pictures(folder) for folder in settings.drawings]
        self.settings, self.files = settings, [file for folder in folders for file in folder]
        self.chances = torch.cat([torch.full([len(folder)], 1 / len(folder)) for folder in folders])
        self.surveyed = list(range(0, len(self.files), -(-len(self.files) // HELD)))
        self.picture = lru_cache(HELD)(self._read)
        # The detector is made on first use, from the global random state, which must not happen during a step.
        self.picture(0)

    def _read(self, row: int) -> Image.Image:
        return prepare_drawing(read_picture(self.files[row]), self.settings.aligned, self.settings.resolution)


class Photos(Faces):
    """Aligned photos at any resolution, mirrored, shifted a little and variously exposed."""

    def __init__(self, folders: Sequence[str], settings: DrawingSetSettings, workers: int) -> None:
        if not folders:
            raise CtlganError("--photos must name at least one folder of aligned faces")
        super().__init__(DataSettings(faces=tuple(folders), seed=settings.seed, workers=workers), settings.batch, 0)
        self.resolution = settings.resolution

    def _plain(self, rng: np.random.Generator, labelled: bool = False) -> augment.Labelled:
        _, face = self.folders[rng.integers(len(self.folders))].draw(rng, self.resolution)
        picture, _ = augment.jitter(face.crop, face.valid, rng)
        gamma = np.exp(rng.normal(0, 0.15))
        picture = picture.point(lambda level: round(255 * (level / 255) ** gamma))
        return ImageOps.mirror(picture) if rng.random() < 0.5 else picture, Image.new("L", (1, 1))
