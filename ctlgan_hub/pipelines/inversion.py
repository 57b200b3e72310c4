"""Finding a photo's z+ by optimisation, for a base that has no encoder."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ctlgan_hub.devices import fast_precision
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.losses.inversion import path1_loss
from ctlgan_hub.losses.perceptual import lpips
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.features.vgg import Vgg
from ctlgan_hub.models.filters import resized
from ctlgan_hub.pretrained import VGG16

RATE = 0.1
SPREAD_WEIGHT = 0.05  # styles are learned on z+ whose layers agree


@dataclass(frozen=True)
class Inversion:
    """Adam on the encoder's own loss, equation 9, without its ArcFace term.

    Attributes:
        steps: For each picture.
        vgg: VGG16 weights for LPIPS: a Hub id or a safetensors file.
    """

    steps: int = 200
    vgg: str = VGG16

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise CtlganError(f"--inversion-steps must be at least 1, not {self.steps}")

    def __call__(self, decoder: Decoder, pictures: Tensor) -> Tensor:
        """The z+ from which `decoder` draws each picture. It does not depend on the other pictures."""
        z, w = decoder.typical_latents()
        start = z[(w - w.mean(0)).norm(dim=1).argmin()].expand(1, decoder.latent_count, -1)
        return torch.cat([self._fit(decoder, picture, start) for picture in pictures.split(1)])

    @torch.enable_grad()
    def _fit(self, decoder: Decoder, picture: Tensor, start: Tensor) -> Tensor:
        vgg, noise = _vgg(self.vgg, picture.device), decoder.make_noise(0)
        z_plus = start.clone().requires_grad_()
        optimiser = torch.optim.Adam([z_plus], RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        with fast_precision(picture.device):
            wanted = vgg(picture)
        for _ in range(self.steps):
            with fast_precision(picture.device):
                drawn = resized(decoder(z_plus, noise=noise), picture.shape[2])
                loss = path1_loss(picture, drawn, lpips(wanted, vgg(drawn), vgg.calibration))
            optimiser.zero_grad()
            (loss + SPREAD_WEIGHT * z_plus.var(1).mean()).backward(inputs=[z_plus])
            optimiser.step()
            schedule.step()
        return z_plus.detach()


@cache
def _vgg(source: str, device: torch.device) -> Vgg:
    return Vgg(source).to(device)
