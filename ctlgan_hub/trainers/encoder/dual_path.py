"""The paper's dual-path objective for an encoder against a frozen decoder (section 3.2)."""

import torch
from torch import Tensor

from ctlgan_hub.losses.inversion import path2_loss, z_predict_loss
from ctlgan_hub.models.filters import resized
from ctlgan_hub.trainers.base.stage import BaseTrainer
from ctlgan_hub.trainers.encoder.recipes import EncoderSettings
from ctlgan_hub.trainers.harness import Progress


class DualPathTrainer(BaseTrainer):
    """Path 1 rebuilds photos. Path 2 rebuilds the decoder's own samples, and also asks for their z back."""

    settings: EncoderSettings

    def next_batch(self, progress: Progress) -> tuple[Tensor, Tensor]:
        """Pictures, of which the first rows are the decoder's samples, and the z of those."""
        pictures = next(self.batches)[0]
        z = torch.randn(self.settings.sampled(progress), self.decoder.config.latent_size, device=pictures.device)
        if len(z):
            pictures = torch.cat([resized(self.decoder(z), self.faces.size).clamp(-1, 1), pictures])
        return pictures, z

    def path_terms(self, pictures: Tensor, rebuilt: Tensor, latents: Tensor, z: Tensor) -> dict[str, Tensor]:
        """Equations 9 and 11."""
        sampled = len(z)
        terms = {"path1": self.path1(pictures[sampled:], rebuilt[sampled:])}
        if sampled:
            truth = z if self.encoder.config.space == "z" else self.decoder.to_w_plus(z)[:, 0]
            path1 = self.path1(pictures[:sampled], rebuilt[:sampled])
            terms["path2"] = path2_loss(path1, z_predict_loss(truth, latents[:sampled]))
        return terms
