"""Batches streamed from folders. A batch depends only on the seed and its number, so resume is exact."""

import itertools
import logging
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from ctlgan_hub.errors import CtlganError, NoFaceError, PictureError
from ctlgan_hub.faces.align import Face, align, as_aligned
from ctlgan_hub.faces.detect import find_landmarks
from ctlgan_hub.faces.regions import UNLABELLED, cheek_brightness, from_celeba
from ctlgan_hub.models.ctlgan.encoder import INPUT_SIZE
from ctlgan_hub.pictures.read import Source, list_pictures, read_picture
from ctlgan_hub.pictures.tensors import from_bytes
from ctlgan_hub.trainers import augment
from ctlgan_hub.trainers.harness import Run
from ctlgan_hub.trainers.settings import RunSettings, setting

TONES = 10
SURVEYED = 400
MOST_TRIES = 5000
PREVIEW_BATCH = 2**31  # the number of a batch that no run reaches

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSettings(RunSettings):
    faces: tuple[str, ...] = setting((), "folders of aligned faces; each folder is drawn from equally often")
    masks: str = setting("", "CelebAMask-HQ label pictures, named like the faces of the first folder")
    extras: tuple[str, ...] = setting((), "folders of other pictures that the base should also reproduce")
    workers: int = setting(0, "processes that read pictures")


def read_square(source: Source, size: int = INPUT_SIZE) -> Image.Image:
    return as_aligned(read_picture(source), size).crop


def _tone_bin(face: Image.Image) -> int:
    return min(int(cheek_brightness(face) * TONES), TONES - 1)


def balance(counts: np.ndarray) -> np.ndarray:
    """The chance of keeping a face of each tone: rare tones gain by the root of their rarity, up to 4 times."""
    return np.minimum(np.sqrt(counts.max() / np.maximum(counts, 1)), 4) / 4


class Folder:
    """Faces that are read only when drawn. Their mix of skin tones is estimated from a few."""

    def __init__(self, source: Source | Sequence[Source], aligned: bool = True, size: int = INPUT_SIZE) -> None:
        self.files, self.aligned, self.size = list_pictures(source), aligned, size
        self.detected: LRUCache[int, list[Face]] = LRUCache(SURVEYED)
        surveyed = range(0, len(self.files), -(-len(self.files) // SURVEYED))
        tones = [_tone_bin(face.crop) for row in surveyed for face in self._read(row, size)]
        if not tones:
            raise NoFaceError("found no face in --photos; if they are aligned crops, pass --aligned-photos")
        self.kept = balance(np.bincount(tones, minlength=TONES))

    def _read(self, row: int, size: int) -> list[Face]:
        if self.aligned:
            return [as_aligned(read_picture(self.files[row]), size)]
        if row not in self.detected:
            picture = read_picture(self.files[row])
            self.detected[row] = [align(picture, points, size) for points in find_landmarks(picture)]
        return self.detected[row]

    def draw(self, rng: np.random.Generator, size: int | None = None) -> tuple[Source, Face]:
        """A damaged file is passed over, since a run that resumed would only meet it again."""
        for _ in range(MOST_TRIES):
            row = int(rng.integers(len(self.files)))
            try:
                faces = self._read(row, size or self.size)
            except PictureError as error:
                logger.warning("%s", error)
                continue
            if faces and rng.random() < self.kept[_tone_bin((face := faces[rng.integers(len(faces))]).crop)]:
                return self.files[row], face
        raise PictureError(f"no face could be read in {MOST_TRIES} draws from the training pictures")


class Faces(Dataset[tuple[Tensor, Tensor]]):
    """Item `n` is the whole of batch `n`: `plain` aligned photos, then `varied` pictures of any framing and look."""

    def __init__(
        self, settings: DataSettings, plain: int, varied: int, aligned: bool = True, size: int = INPUT_SIZE
    ) -> None:
        """Photos that are not `aligned` count as one folder, and their faces are found as they are drawn."""
        self.folders = [Folder(x, aligned, size) for x in (settings.faces if aligned else [settings.faces])]
        if not self.folders:
            raise CtlganError("--faces must name at least one folder of aligned faces")
        self.count = sum(len(folder.files) for folder in self.folders)
        self.extras = list_pictures(settings.extras)
        self.settings, self.plain, self.varied, self.size = settings, plain, varied, size

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng([self.settings.seed, number])
        rows = [self._plain(rng) for _ in range(self.plain)] + [self._varied(rng) for _ in range(self.varied)]
        pictures, labels = (torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
        return pictures, labels

    def _plain(self, rng: np.random.Generator, labelled: bool = False) -> augment.Labelled:
        index = 0 if labelled and self.settings.masks else rng.integers(len(self.folders))
        file, face = self.folders[index].draw(rng)
        picture, labels = face.crop, Image.new("L", (self.size, self.size), UNLABELLED)
        if index == 0 and self.settings.masks:
            with Image.open(Path(self.settings.masks, Path(str(file)).stem + ".png")) as mask:
                labels = from_celeba(mask.resize(picture.size, 0))
        if rng.random() < 0.5:
            picture, labels = ImageOps.mirror(picture), ImageOps.mirror(labels)
        return augment.jitter(picture, labels, rng) if rng.random() < 0.5 else (picture, labels)

    def _varied(self, rng: np.random.Generator) -> augment.Labelled:
        if self.extras and rng.random() < 0.12:
            picture = read_square(self.extras[rng.integers(len(self.extras))], self.size)
            picture = augment.recolour(picture, rng) if rng.random() < 0.5 else picture
            labels = Image.new("L", (self.size, self.size), UNLABELLED)
        else:
            picture, labels = self._plain(rng, labelled=rng.random() < 0.8)
            picture = augment.restyle(picture, rng) if rng.random() < 0.6 else picture
        change = (augment.reframe, augment.crop_tightly, augment.jitter)[rng.choice(3, p=(0.45, 0.2, 0.35))]
        return change(picture, labels, rng)

    def batch(self, number: int, device: torch.device) -> tuple[Tensor, Tensor]:
        return _move(*self[number], device)

    def stream(self, run: Run, done: int) -> Iterator[tuple[Tensor, Tensor]]:
        """This process's batches, from its `done`-th on."""
        count = run.accelerator.num_processes
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=itertools.count(done * count + run.accelerator.process_index, count),
            num_workers=self.settings.workers,
            worker_init_fn=_ignore_interrupts,
            pin_memory=run.device.type == "cuda",
        )
        return (_move(pictures, labels, run.device) for pictures, labels in loader)


def _ignore_interrupts(_: int) -> None:
    """Ctrl-C reaches every process, and the run needs its readers until it has saved."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _move(pictures: Tensor, labels: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
    overlap = device.type == "cuda"
    return from_bytes(pictures.to(device, non_blocking=overlap)), labels.to(device, non_blocking=overlap)
