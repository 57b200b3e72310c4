"""The landmarker, trained on the frozen features of the built-in encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from ctlgan_hub.models.built_in import encoder_for
from ctlgan_hub.models.landmarker import WINDOW, Landmarker, Landmarks
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.trainers.harness import Progress, Run, Trainer, weighted
from ctlgan_hub.trainers.landmarks.data import LabelledFaces
from ctlgan_hub.trainers.settings import RunSettings, setting

SHOWN = 8


@dataclass(frozen=True)
class LandmarkSettings(RunSettings):
    faces: tuple[str, ...] = setting((), "folders of aligned photos and artworks, labelled by label_landmarks.py")
    copies: int = setting(480, "faces that are painted in the built-in styles; three times as many become cartoons")
    learning_rate: float = setting(4e-3, "Adam's")


PRESETS = {"default": LandmarkSettings(steps=6400, batch=16)}


class LandmarkTrainer(Trainer):
    def __init__(self, run: Run, settings: LandmarkSettings) -> None:
        super().__init__()
        self.settings, self.landmarker = settings, Landmarker()
        self.faces = LabelledFaces(settings.faces, settings.copies, settings.seed, run.device)

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.parameters()), "lr": self.settings.learning_rate, "betas": (0.9, 0.98), "clip": 5}]

    def _found(self, pictures: Tensor) -> Landmarks:
        return self.landmarker(encoder_for(pictures).backbone(pictures.contiguous(memory_format=torch.channels_last)))

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures, points = self.faces.batch(self.settings.batch)
        found = self._found(pictures)
        # The chance that each map gives to its true place. It teaches a map to have one peak, which is quickly learned.
        chances = F.grid_sample(
            found.maps.flatten(0, 1)[:, None], points[:, :, :2].reshape(-1, 1, 1, 2), "bilinear", "border", False
        )
        return weighted(
            maps=(progress.between(1, 0.3), -chances.mean()),
            places=(40, (found.points - points)[:, :, :2].norm(dim=2).mean()),
            depth=(15, F.l1_loss(found.points[:, :, 2], points[:, :, 2])),
        )

    def preview(self) -> Image.Image:
        pictures = self.faces.batch(SHOWN)[0]
        self.landmarker.eval()
        points = (self._found(pictures).points[:, :, :2] + 1) * WINDOW / 2
        self.landmarker.train()
        sheet = contact_sheet([pictures])
        pen = ImageDraw.Draw(sheet)
        for column, face in enumerate(points.tolist()):
            for x, y in face:
                pen.circle((column * WINDOW + x, y), 1.2, "lime")
        return sheet

    def results(self) -> list[Landmarker]:
        return [self.landmarker]

    def export(self, folder: Path) -> None:
        self.landmarker.save_pretrained(folder)
