"""The enlarger learns to restore paintings that were made smaller and softer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageFilter
from torch import Tensor

from ctlgan_hub.models.enlarger import Enlarger
from ctlgan_hub.pictures.read import list_pictures, read_picture
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.trainers.harness import Progress, Run, Trainer
from ctlgan_hub.trainers.settings import RunSettings, setting

SIDE = 64
SHRINK = (1.0, 1.8)  # a painting made smaller has crisper lines than the decoder draws
SOFTNESS = (0.4, 1.2)  # pixels of blur that the enlarger learns to undo


@dataclass(frozen=True)
class EnlargerSettings(RunSettings):
    paintings: tuple[str, ...] = setting((), "folders of artworks, and of portraits in every style")


PRESETS = {"default": EnlargerSettings(steps=12000, batch=16)}


class EnlargerTrainer(Trainer):
    def __init__(self, run: Run, settings: EnlargerSettings) -> None:
        super().__init__()
        self.device, self.settings, self.enlarger = run.device, settings, Enlarger()
        self.paintings = [read_picture(file).convert("L") for file in list_pictures(settings.paintings)]

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": 2e-3, "clip": 1.0}]

    def _pair(self, rng: np.random.Generator) -> list[Image.Image]:
        painting = self.paintings[rng.integers(len(self.paintings))]
        side = SIDE * rng.uniform(*SHRINK)
        left, top = (rng.uniform(0, length - side) for length in painting.size)
        sharp = painting.resize((SIDE, SIDE), Image.Resampling.LANCZOS, (left, top, left + side, top + side))
        sharp = sharp.rotate(90 * int(rng.integers(4)))
        return [sharp.filter(ImageFilter.GaussianBlur(rng.uniform(*SOFTNESS))), sharp]

    def _batch(self, seed: int) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng(seed)
        pairs = np.array([self._pair(rng) for _ in range(self.settings.batch)], np.float32)
        soft, sharp = torch.from_numpy(pairs / 127.5 - 1).to(self.device).chunk(2, 1)
        return F.avg_pool2d(soft, 2), sharp

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        small, sharp = self._batch(torch.initial_seed())
        return {"pixels": F.l1_loss(self.enlarger(small), sharp)}

    def preview(self) -> Image.Image:
        small, sharp = self._batch(0)
        rows = [F.interpolate(small, scale_factor=2, mode="bicubic"), self.enlarger(small), sharp]
        return contact_sheet([row.expand(-1, 3, -1, -1) for row in rows])

    def results(self) -> list[Enlarger]:
        return [self.enlarger]

    def export(self, folder: Path) -> None:
        self.enlarger.save_pretrained(folder)
