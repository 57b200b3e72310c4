"""The last phase, which is not in the paper: a `Pen` learns what marks the drawings of each style code have."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from scipy import ndimage
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.models.drawing.pen import Pen
from ctlgan_hub.pen.marks import measure
from ctlgan_hub.pictures.tensors import contact_sheet, to_tensor
from ctlgan_hub.pipelines.drawing import DrawingPipeline
from ctlgan_hub.trainers.drawing.data import Drawings, DrawingSetSettings
from ctlgan_hub.trainers.harness import Progress, Run, Trainer
from ctlgan_hub.trainers.settings import setting

RATE = 1e-2
CODE_NOISE = 0.02  # keeps the network from learning single drawings
TOLERANCES = (0.1, 0.1, 0.1, 0.04, 0.06, 0.06, 0.05)  # an error in each of the marks that counts as one


@dataclass(frozen=True)
class PenSettings(DrawingSetSettings):
    model: str = setting("", "the output of train_drawing.py, or a Hub id (default: the built-in model)")
    copies: int = setting(2, "redrawn copies of each drawing")


PRESETS = {"default": PenSettings(steps=4000, batch=256)}


def redrawn(drawing: Image.Image, rng: np.random.Generator) -> Image.Image:
    """In another ink and at another scale. Few drawings have fine lines beside solid black, and these often do."""
    ink = 1 - np.asarray(ImageOps.scale(drawing.convert("L"), 2), np.float32) / 255
    ink /= max(float(np.quantile(ink, 0.99)), 0.1)
    crowding, level, edge = rng.uniform(0, 1.2), rng.uniform(0.4, 0.9), 0.5 * rng.random() ** 2 + 0.02
    ink = ink + crowding * ndimage.gaussian_filter(ink, drawing.width / 32)
    ink = ((ink - level) / (2 * min(edge, level)) + 0.5).clip(0, 1)
    side = round(drawing.width * rng.uniform(0.75, 1.1))
    scaled = Image.fromarray((255 * (1 - ink)).astype(np.uint8)).resize((side, side), Image.Resampling.LANCZOS)
    sheet = Image.new("RGB", drawing.size, "white")
    sheet.paste(scaled, ((drawing.width - side) // 2, (drawing.width - side) // 2))
    return sheet


class PenTrainer(Trainer):
    """Two thirds of a batch are drawings as they are, and the rest redrawn copies. Each is measured once."""

    def __init__(self, run: Run, settings: PenSettings) -> None:
        super().__init__()
        self.run, self.settings = run, settings
        self.pipeline = DrawingPipeline.from_pretrained(settings.model or None, run.device)
        if settings.resolution != (resolution := self.pipeline.bank.config.resolution):
            raise CtlganError(f"the bank of --model needs --resolution {resolution}")
        if settings.copies < 1:
            raise CtlganError("--copies must be at least 1")
        self.drawings, self.example = Drawings(settings), cache(self._example)
        self.pen = Pen(self.pipeline.generator.config.code_size).to(run.device)

    def _picture(self, row: int, copy: int) -> Image.Image:
        drawing = self.drawings.picture(row)
        return redrawn(drawing, np.random.default_rng([self.settings.seed, row, copy])) if copy else drawing

    @torch.no_grad()
    def _example(self, row: int, copy: int) -> tuple[Tensor, Tensor]:
        picture, bank = self._picture(row, copy), self.pipeline.bank
        feature, (width, *shares) = bank.features(to_tensor([picture], self.run.device)), measure(picture)
        code = bank.code(feature) if self.pipeline.generator.config.use_bank else feature
        return code.float(), torch.tensor([[math.log(max(width, 1)), *shares]], device=self.run.device)

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.pen.parameters()), "lr": RATE}]

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        rows = self.drawings.chances.multinomial(self.settings.batch, replacement=True)
        copies = torch.randint(1 - 2 * self.settings.copies, 1 + self.settings.copies, rows.shape).clamp(min=0)
        codes, marks = map(torch.cat, zip(*map(self.example, rows.tolist(), copies.tolist()), strict=True))
        found, tolerances = self.pen(codes + CODE_NOISE * torch.randn_like(codes)), marks.new_tensor(TOLERANCES)
        return {"marks": F.smooth_l1_loss(found / tolerances, marks / tolerances)}

    def preview(self) -> Image.Image:
        """Some drawings, above their copies."""
        rows = self.drawings.surveyed[:: math.ceil(len(self.drawings.surveyed) / 8)]
        copies = range(1 + self.settings.copies)
        return contact_sheet([to_tensor([self._picture(row, copy) for row in rows]) for copy in copies])

    def results(self) -> list[Pen]:
        return [self.pen]

    def export(self, folder: Path) -> None:
        self.pipeline.generator.hold(self.pen)
        self.pipeline.generator.save_pretrained(folder / "generator")
        self.pipeline.bank.save_pretrained(folder / "bank")
