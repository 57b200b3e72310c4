"""The unlabelled drawings and photos that both phases of APDrawing learn from."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import as_aligned
from ctlgan_hub.faces.paper import prepare_drawing
from ctlgan_hub.faces.read import list_pictures, read_picture
from ctlgan_hub.trainers import augment
from ctlgan_hub.trainers.data import DataSettings, Faces
from ctlgan_hub.trainers.settings import RunSettings, setting


@dataclass(frozen=True)
class DrawingSetSettings(RunSettings):
    drawings: tuple[str, ...] = setting((), "folders of portrait drawings; each folder is drawn from equally often")
    aligned: bool = setting(False, "the drawings are already aligned: skip detection")
    resolution: int = setting(256, "side of the aligned frame")


class Drawings:
    """Every drawing, aligned and on white paper, with its chance of being drawn."""

    def __init__(self, settings: DrawingSetSettings) -> None:
        if not settings.drawings:
            raise CtlganError("--drawings must name at least one folder of drawings")
        folders = [list_pictures(folder) for folder in settings.drawings]
        self.files = [file for folder in folders for file in folder]
        self.chances = torch.cat([torch.full([len(folder)], 1 / len(folder)) for folder in folders])
        # The detector is made on first use, from the global random state, so only one thread may run it.
        with ThreadPoolExecutor(None if settings.aligned else 1) as pool:
            pictures = pool.map(read_picture, self.files)
            self.pictures = list(
                pool.map(lambda x: prepare_drawing(x, settings.aligned, settings.resolution), pictures)
            )


class Photos(Faces):
    """Aligned photos at any resolution, mirrored, shifted a little and variously exposed."""

    def __init__(self, folders: Sequence[str], settings: DrawingSetSettings, workers: int) -> None:
        if not folders:
            raise CtlganError("--photos must name at least one folder of aligned faces")
        super().__init__(DataSettings(faces=tuple(folders), seed=settings.seed, workers=workers), settings.batch, 0)
        self.resolution = settings.resolution

    def _plain(self, rng: np.random.Generator, labelled: bool = False) -> augment.Labelled:
        file = self.files[int(self.chances.searchsorted(rng.uniform(0, self.chances[-1])))]
        face = as_aligned(read_picture(file), self.resolution)
        picture, _ = augment.jitter(face.crop, face.valid, rng)
        gamma = np.exp(rng.normal(0, 0.15))
        picture = picture.point(lambda level: round(255 * (level / 255) ** gamma))
        return ImageOps.mirror(picture) if rng.random() < 0.5 else picture, Image.new("L", (1, 1))


def as_grey_bytes(pictures: Sequence[Image.Image]) -> Tensor:
    """Uint8 [count, height, width, 1]."""
    return torch.from_numpy(np.stack([np.asarray(picture.convert("L")) for picture in pictures]))[..., None]
