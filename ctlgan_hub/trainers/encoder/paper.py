"""The paper's encoder, trained against a frozen decoder of any size (section 3.2 and appendix E.2)."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.align import SIZE
from ctlgan_hub.hub.cards import inherited
from ctlgan_hub.losses.inversion import feature_loss, identity_loss, path1_loss, path2_loss, z_predict_loss
from ctlgan_hub.losses.perceptual import lpips
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pictures.tensors import contact_sheet
from ctlgan_hub.styles.base import Base
from ctlgan_hub.trainers.data import Faces
from ctlgan_hub.trainers.encoder.lite import EncoderSettings
from ctlgan_hub.trainers.encoder.start import read_arcface, starting_encoder
from ctlgan_hub.trainers.harness import Progress, Run, Trainer

FEATURE_WEIGHT = 0.1
WARM_UP_STEPS = 200
_PARTS = {"latents", "structure"}


class PaperEncoderTrainer(Trainer):
    """The pyramid learns only if everything that reads it does, so a part that is left out gives what it gave."""

    def __init__(self, run: Run, settings: EncoderSettings) -> None:
        super().__init__()
        if not settings.base:
            raise CtlganError("--base must name a base, such as the output of ctlgan convert")
        if not settings.learn or set(settings.learn) - _PARTS:
            raise CtlganError(f"--learn takes latents, structure or both, not {' '.join(settings.learn)!r}")
        self.run, self.settings = run, settings
        self.arcface = read_arcface(settings.arcface) if settings.arcface else None
        self.base = Base.from_pretrained(settings.base)
        self.decoder = self.base.decoder.requires_grad_(False).to(run.device)
        self.encoder = starting_encoder(settings, self.decoder, self.arcface)
        for model in (self.encoder, self.decoder):
            model.facts = inherited(model.facts)
        self.faces = Faces(settings, settings.batch, 0)
        self.vgg = Vgg(settings.vgg)
        self.distances = run.compile(self._distances)

        latents, structure = "latents" in settings.learn, "structure" in settings.learn
        self.whole = latents and structure == self.encoder.has_structure
        self.encoder.requires_grad_(structure).sub_encoder.requires_grad_(latents)
        self.encoder.backbone.requires_grad_(self.whole)

    def start(self, draws: int) -> None:
        self.batches = self.faces.stream(self.run, draws)

    def groups(self) -> list[dict[str, Any]]:
        parameters = [p for p in self.encoder.parameters() if p.requires_grad]
        return [{"params": parameters, "lr": self.settings.learning_rate}]

    def learning_rate(self, progress: Progress) -> float:
        """The paper's constant rate, after a short rise that lets Adam's moments settle."""
        return min(1.0, (progress.step + 1) / WARM_UP_STEPS)

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures, sampled = next(self.batches)[0], self.settings.sampled(progress)
        z = torch.randn(sampled, self.decoder.config.latent_size, device=pictures.device)
        if sampled:
            pictures = torch.cat([resized(self.decoder(z), SIZE).clamp(-1, 1), pictures])  # path 2a
        latents, structure = self.encoder.train(self.whole)(pictures)
        terms = self._path_losses(pictures, latents, z) if "latents" in self.settings.learn else {}
        if "structure" in self.settings.learn:
            terms |= self._structure_losses(pictures, latents, structure, z)
        return terms

    def _path_losses(self, pictures: Tensor, latents: Tensor, z: Tensor) -> dict[str, Tensor]:
        """The first rows are the decoder's pictures of `z`, and the rest are photos."""
        sampled, rebuilt = len(z), self._render(latents)
        terms = {"path1": self._path1(pictures[sampled:], rebuilt[sampled:])}
        if sampled:
            truth = z if self.encoder.config.space == "z" else self.decoder.to_w_plus(z)[:, 0]
            path1 = self._path1(pictures[:sampled], rebuilt[:sampled])
            terms["path2"] = path2_loss(path1, z_predict_loss(truth, latents[:sampled]))
        return terms

    def _structure_losses(self, pictures: Tensor, latents: Tensor, structure: Tensor, z: Tensor) -> dict[str, Tensor]:
        """The code rebuilds the picture, and stays near the decoder's own features, on which styles are learned.

        A sample's features are known. For a photo, those of its predicted latents stand in.
        """
        w = self.decoder.to_w_plus(latents[len(z) :].detach(), self.encoder.config.space)
        features = self.decoder.coarse(torch.cat([self.decoder.to_w_plus(z), w]) if len(z) else w)[0]
        assert self.encoder.structure_head is not None
        return {
            "structure": self._path1(pictures, self._render(latents, structure)),
            "features": FEATURE_WEIGHT * feature_loss(structure, features, self.encoder.structure_head.deviation),
        }

    def _render(self, latents: Tensor, structure: Tensor | None = None) -> Tensor:
        return resized(self.decoder(latents, structure, space=self.encoder.config.space), SIZE)

    def _path1(self, pictures: Tensor, rebuilt: Tensor) -> Tensor:
        return path1_loss(pictures, rebuilt, *self.distances(pictures, rebuilt))

    def _distances(self, pictures: Tensor, rebuilt: Tensor) -> tuple[Tensor, Tensor | None]:
        """LPIPS, and the identity loss if there is an ArcFace."""
        identity = None if self.arcface is None else identity_loss(self.arcface(pictures), self.arcface(rebuilt))
        return lpips(self.vgg(pictures), self.vgg(rebuilt), self.vgg.calibration), identity

    def preview(self) -> Image.Image:
        """Rows: photos, what their latents give, and what those give with the structure code."""
        pictures = self.faces.batch(2**31, self.run.device)[0][:8]
        latents, structure = self.encoder.eval()(pictures)
        rows = [pictures, self._render(latents)]
        return contact_sheet(rows if structure is None else [*rows, self._render(latents, structure)])

    def results(self) -> list[Any]:
        return [self.encoder, self.decoder]

    def export(self, folder: Path) -> None:
        self.decoder.register_to_config(encoder_fingerprint=None)  # the encoder has changed since it was paired
        self.decoder.pair_with(self.encoder)
        self.base.save_pretrained(folder)
