"""Stage 3 of a base: the paper's dual-path training of z+ against the frozen decoder (section 3.2)."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.hub.folders import finish_saves
from ctlgan_hub.losses.base import pixel_loss
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.trainers.base.stage import PLAIN_PER_VARIED, RESTORE
from ctlgan_hub.trainers.encoder.dual_path import DualPathTrainer
from ctlgan_hub.trainers.encoder.recipes import EncoderSettings
from ctlgan_hub.trainers.harness import Progress, Run


class LiteEncoderTrainer(DualPathTrainer):
    """Only the sub-encoder learns, so the structure code stays as it is."""

    def __init__(self, run: Run, settings: EncoderSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name the output of training/train_base.py")
        settings.refuse("space", "depth", "learn", "arcface")
        finish_saves(settings.base)
        if not Path(settings.base, "encoder").is_dir():
            raise CtlganError(f"--base {settings.base} has no encoder/ to train; --preset paper makes a new one")
        super().__init__(run, settings, settings.batch, max(settings.batch // PLAIN_PER_VARIED, 1))
        if self.encoder.config.architecture != "lite":
            raise CtlganError(f"--base {settings.base} has no lite encoder: pass --preset paper --architecture keep")
        if settings.fresh:
            self.encoder.sub_encoder = Encoder.from_config(self.encoder.config).sub_encoder
        self.encoder.requires_grad_(False).sub_encoder.requires_grad_(True)
        self.decoder.requires_grad_(False)

    def groups(self) -> list[dict[str, Any]]:
        parameters = list(self.encoder.sub_encoder.parameters())
        return [{"params": parameters, "lr": self.settings.learning_rate, "betas": (0.9, 0.99), "clip": 1.0}]

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures, z = self.next_batch(progress)
        aligned = len(z) + self.faces.plain
        z_plus, code = self.encoder(pictures)
        w = self.decoder.to_w_plus(z_plus)
        rebuilt = self.decoder.fine(torch.cat([self.decoder.coarse(w[:aligned])[0], code[aligned:]]), w)[0]
        # z+ must also suit the fine layers when a structure code is given, whatever the picture.
        restore = RESTORE * pixel_loss(pictures[aligned:], rebuilt[aligned:]).mean()
        return self.path_terms(pictures[:aligned], rebuilt[:aligned], z_plus, z) | {"restore": restore}
