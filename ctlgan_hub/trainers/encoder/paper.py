"""The paper's encoder, trained against a frozen decoder of any size (section 3.2 and appendix E.2)."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.losses.inversion import identity_loss, path1_loss, structure_loss
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.styles.base import Base
from ctlgan_hub.trainers.data import PREVIEW_BATCH
from ctlgan_hub.trainers.encoder.dual_path import DualPathTrainer
from ctlgan_hub.trainers.encoder.recipes import EncoderSettings
from ctlgan_hub.trainers.encoder.start import read_arcface, starting_encoder
from ctlgan_hub.trainers.harness import Progress, Run, weighted

WARM_UP_STEPS = 200
_PARTS = {"latents", "structure"}


class PaperEncoderTrainer(DualPathTrainer):
    """The pyramid learns only if everything that reads it does, so a part that is left out gives what it gave."""

    def __init__(self, run: Run, settings: EncoderSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name a base, such as the output of ctlgan convert")
        if not settings.learn or set(settings.learn) - _PARTS:
            raise CtlganError(f"--learn takes latents, structure or both, not {' '.join(settings.learn)!r}")
        arcface = read_arcface(settings.arcface) if settings.arcface else None
        base = Base.from_pretrained(settings.base)
        decoder = base.decoder.requires_grad_(False).to(run.device)
        super().__init__(run, settings, settings.batch, 0, (starting_encoder(settings, decoder, arcface), decoder))
        self.base, self.arcface, self.identity = base, arcface, run.compile(self._identity)

        latents, structure = "latents" in settings.learn, "structure" in settings.learn
        self.whole = latents and structure == self.encoder.has_structure
        self.encoder.requires_grad_(structure).sub_encoder.requires_grad_(latents)
        self.encoder.backbone.requires_grad_(self.whole)

    def groups(self) -> list[dict[str, Any]]:
        parameters = [p for p in self.encoder.parameters() if p.requires_grad]
        return [{"params": parameters, "lr": self.settings.learning_rate}]

    def learning_rate(self, progress: Progress) -> float:
        """The paper's constant rate, after a short rise that lets Adam's moments settle."""
        return min(1.0, (progress.step + 1) / WARM_UP_STEPS)

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures, z = self.next_batch(progress)
        latents, structure = self.encoder.train(self.whole)(pictures)
        terms = self.path_terms(pictures, self._render(latents), latents, z) if "latents" in self.settings.learn else {}
        if "structure" in self.settings.learn:
            terms |= self._structure_terms(pictures, latents, structure, z)
        return terms

    def _structure_terms(self, pictures: Tensor, latents: Tensor, structure: Tensor, z: Tensor) -> dict[str, Tensor]:
        """The code rebuilds the picture, and stays near the decoder's own features, on which styles are learned.

        A sample's features are known. For a photo, those of its predicted latents stand in.
        """
        w = self.decoder.to_w_plus(latents[len(z) :].detach(), self.encoder.config.space)
        features = self.decoder.coarse(torch.cat([self.decoder.to_w_plus(z), w]) if len(z) else w)[0]
        assert self.encoder.structure_head is not None
        return weighted(
            structure=(1.0, self.path1(pictures, self._render(latents, structure))),
            features=(0.1, structure_loss(structure, features, self.encoder.structure_head.deviation)),
        )

    def _render(self, latents: Tensor, structure: Tensor | None = None) -> Tensor:
        return resized(self.decoder(latents, structure, space=self.encoder.config.space), self.faces.size)

    def path1(self, pictures: Tensor, rebuilt: Tensor) -> Tensor:
        return path1_loss(pictures, rebuilt, self.perceptual(pictures, rebuilt), self.identity(pictures, rebuilt))

    def _identity(self, pictures: Tensor, rebuilt: Tensor) -> Tensor | None:
        return None if self.arcface is None else identity_loss(self.arcface(pictures), self.arcface(rebuilt))

    def preview(self) -> Image.Image:
        """Rows: photos, what their latents give, and what those give with the structure code."""
        pictures = self.faces.batch(PREVIEW_BATCH, self.run.device)[0][:8]
        latents, structure = self.encoder.eval()(pictures)
        rows = [pictures, self._render(latents)]
        return contact_sheet(rows if structure is None else [*rows, self._render(latents, structure)])

    def export(self, folder: Path) -> None:
        self.decoder.register_to_config(encoder_fingerprint=None)  # the encoder has changed since it was paired
        self.decoder.pair_with(self.encoder)
        self.base.save_pretrained(folder)
