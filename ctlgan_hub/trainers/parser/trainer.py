"""The parser, fine-tuned from a base's encoder, which already knows the regions of an aligned face."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ctlgan_hub.faces.regions import UNLABELLED
from ctlgan_hub.losses.base import parsing_loss
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.parser import Parser, probabilities
from ctlgan_hub.pictures.tensors import contact_sheet, from_bytes
from ctlgan_hub.styles.load import load_base
from ctlgan_hub.trainers.harness import Progress, Run, Trainer
from ctlgan_hub.trainers.parser.data import PERSON, LabelledPeople
from ctlgan_hub.trainers.settings import RunSettings, setting

PERSON_WEIGHT = 4.0


@dataclass(frozen=True)
class ParserSettings(RunSettings):
    faces: str = setting("", "a folder of aligned faces")
    masks: str = setting("", "their CelebAMask-HQ label pictures, named like them")
    portraits: str = setting("", "a folder of heads and shoulders")
    outlines: str = setting("", "their masks, white on the person, named like them")
    scenes: tuple[str, ...] = setting((), "pictures with no people, to put behind them")
    base: str = setting("", "the base whose encoder the parser starts from (default: the built-in one)")


PRESETS = {"default": ParserSettings(steps=9000, batch=8)}


class ParserTrainer(Trainer):
    def __init__(self, run: Run, settings: ParserSettings) -> None:
        super().__init__()
        self.device, self.settings = run.device, settings
        self.people = LabelledPeople(
            settings.faces, settings.masks, settings.portraits, settings.outlines, settings.scenes
        )
        encoder = load_base(settings.base)[0]
        self.parser = Parser(encoder.config.widths[0]).eval()  # the batch statistics stay the encoder's
        ours = self.parser.state_dict()
        fitting = {name: x for name, x in encoder.state_dict().items() if name in ours and x.shape == ours[name].shape}
        self.parser.load_state_dict(fitting, strict=False)
        for name, parameter in self.parser.backbone.named_parameters():
            parameter.requires_grad_(name.startswith(("layer2", "layer3", "layer4")) and parameter.ndim > 1)

    def groups(self) -> list[dict[str, Any]]:
        backbone = [p for p in self.parser.backbone.parameters() if p.requires_grad]
        rest = [p for name, p in self.parser.named_parameters() if not name.startswith("backbone")]
        return [{"params": backbone, "lr": 4e-4, "clip": 1.0}, {"params": rest, "lr": 1.5e-3, "clip": 1.0}]

    def _batch(self, seed: int) -> tuple[Tensor, Tensor]:
        pictures, labels = self.people.batch(self.settings.batch, np.random.default_rng(seed))
        return from_bytes(pictures.to(self.device)), labels.to(self.device)

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures, labels = self._batch(torch.initial_seed())
        logits = self.parser(pictures)
        background, known = (F.avg_pool2d(x[:, None].float(), 2) for x in (labels == 0, labels != UNLABELLED))
        regions = labels.masked_fill((labels == Region.BACKGROUND) | (labels == PERSON), UNLABELLED)
        return {
            "person": PERSON_WEIGHT * F.binary_cross_entropy_with_logits(logits[:, :1], background, known.floor()),
            "regions": parsing_loss(F.pad(logits[:, 1:], (0, 0, 0, 0, 1, 0), value=-1e4), regions),
        }

    def preview(self) -> Image.Image:
        pictures = self._batch(0)[0]
        colours = torch.rand(len(Region), 3, generator=torch.Generator().manual_seed(0)).to(self.device) * 2 - 1
        parsing = torch.einsum("brhw,rc->bchw", probabilities(self.parser(pictures)), colours)
        return contact_sheet([pictures, F.interpolate(parsing, scale_factor=2)])

    def results(self) -> list[Parser]:
        return [self.parser]

    def export(self, folder: Path) -> None:
        self.parser.save_pretrained(folder)
