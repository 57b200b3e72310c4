"""Stage 3 of a base: the paper's dual-path training of z+ against the frozen decoder (section 3.2)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.losses.base import pixel_loss
from ctlgan_hub.losses.inversion import path1_loss, path2_loss, z_predict_loss
from ctlgan_hub.trainers.base import BaseSettings, BaseTrainer
from ctlgan_hub.trainers.harness import Moment, Run
from ctlgan_hub.trainers.settings import setting


@dataclass(frozen=True)
class EncoderSettings(BaseSettings):
    dual_from: float = setting(0.15, "share of the run that trains path 1 alone")


PRESETS = {"lite": EncoderSettings(steps=456, batch=24)}


class EncoderTrainer(BaseTrainer):
    """Only the sub-encoder learns, so the structure code stays as it is."""

    settings: EncoderSettings

    def __init__(self, run: Run, settings: EncoderSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name the output of training/train_base.py")
        super().__init__(run, settings, settings.batch, max(settings.batch // 8, 1))
        self.encoder.requires_grad_(False).sub_encoder.requires_grad_(True)
        self.decoder.requires_grad_(False)

    def groups(self) -> list[dict[str, Any]]:
        return [{"params": list(self.encoder.sub_encoder.parameters()), "lr": 2e-4, "betas": (0.9, 0.99), "clip": 1.0}]

    def losses(self, moment: Moment) -> dict[str, Tensor]:
        pictures = next(self.batches)[0]
        count = self.faces.plain
        sampled = 0 if moment.done < self.settings.dual_from else max(count // 2, 1)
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
