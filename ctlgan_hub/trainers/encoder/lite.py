"""Stage 3 of a base: the paper's dual-path training of z+ against the frozen decoder (section 3.2)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.hub.folders import finish_saves
from ctlgan_hub.losses.base import pixel_loss
from ctlgan_hub.losses.inversion import path1_loss, path2_loss, z_predict_loss
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.features.arcface import ARCFACE_FILE
from ctlgan_hub.trainers.base.stage import BaseSettings, BaseTrainer
from ctlgan_hub.trainers.harness import Progress, Run
from ctlgan_hub.trainers.settings import setting


@dataclass(frozen=True)
class EncoderSettings(BaseSettings):
    dual_from: float = setting(0.15, "share of the run that trains path 1 alone (1: all of it)")
    learning_rate: float = setting(2e-4, "Adam's rate")
    architecture: str = setting(
        "lite",
        "lite trains a lite base's z+; psp, linear, attention or transformer makes a new encoder on pSp's pyramid "
        "with that sub-encoder; keep goes on with the base's own encoder on that pyramid",
    )
    fresh: bool = setting(False, "start the lite sub-encoder from new weights")
    space: str = setting("z", "of a new encoder: z for Z+, or w for W+")
    depth: int = setting(6, "layers of a new linear, attention or transformer sub-encoder")
    learn: tuple[str, ...] = setting(
        ("latents",), "what an encoder on pSp's pyramid learns: latents, structure or both"
    )
    arcface: str = setting("", "ArcFace IR-SE50 weights, for the identity loss and a new encoder's start ('': neither)")

    def sampled(self, progress: Progress) -> int:
        """How many of the decoder's own samples join the photos of this step, for path 2."""
        return 0 if progress.done < self.dual_from else max(self.batch // 2, 1)

    def refuse(self, *names: str) -> None:
        """Stop if any of these settings, which the architecture would ignore, was changed."""
        for name in names:
            if getattr(self, name) != getattr(EncoderSettings, name):
                raise CtlganError(f"--{name} does not apply to --architecture {self.architecture}")


_PAPER = EncoderSettings(
    steps=240_000,
    dual_from=170_000 / 240_000,
    batch=8,
    learning_rate=1e-4,
    architecture="transformer",
    arcface=ARCFACE_FILE,
    save_every=1800.0,
)
PRESETS = {
    "lite": EncoderSettings(steps=456, batch=24),
    "paper": _PAPER,
    "structure": replace(_PAPER, steps=20_000, dual_from=0.0, architecture="keep", learn=("structure",)),
}


class EncoderTrainer(BaseTrainer):
    """Only the sub-encoder learns, so the structure code stays as it is."""

    settings: EncoderSettings

    def __init__(self, run: Run, settings: EncoderSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name the output of training/train_base.py")
        settings.refuse("space", "depth", "learn", "arcface")
        finish_saves(settings.base)
        if not Path(settings.base, "encoder").is_dir():
            raise CtlganError(f"--base {settings.base} has no encoder/ to train; --preset paper makes a new one")
        super().__init__(run, settings, settings.batch, max(settings.batch // 8, 1))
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
        pictures = next(self.batches)[0]
        count, sampled = self.faces.plain, self.settings.sampled(progress)
        z = torch.randn(sampled, self.decoder.config.latent_size, device=pictures.device)
        if sampled:
            pictures = torch.cat([self.decoder(z).clamp(-1, 1), pictures])  # path 2a
        aligned = sampled + count
        z_plus, code = self.encoder(pictures)
        w = self.decoder.to_w_plus(z_plus)
        rebuilt = self.decoder.fine(torch.cat([self.decoder.coarse(w[:aligned])[0], code[aligned:]]), w)[0]
        distances = self.perceptual(pictures[:aligned], rebuilt[:aligned])

        def path1(rows: slice) -> Tensor:
            return path1_loss(pictures[rows], rebuilt[rows], distances[rows])

        terms = {
            "path1": path1(slice(sampled, aligned)),
            # z+ must also suit the fine layers when a structure code is given, whatever the picture.
            "restore": 0.3 * pixel_loss(pictures[aligned:], rebuilt[aligned:]).mean(),
        }
        if sampled:
            terms["path2"] = path2_loss(path1(slice(sampled)), z_predict_loss(z, z_plus[:sampled]))
        return terms
