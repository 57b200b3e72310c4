"""Stage 2 of a base: the mapping network and the 4 to 32 px layers, so that any z gives a face."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.losses.adversarial import gan_losses
from ctlgan_hub.losses.base import pixel_loss
from ctlgan_hub.models.ctlgan.decoder import Decoder
from ctlgan_hub.models.features.discriminators import FeatureDiscriminator
from ctlgan_hub.trainers.base.stage import PLAIN_PER_VARIED, RESTORE, BaseSettings, BaseTrainer
from ctlgan_hub.trainers.harness import Progress, Run, update_ema, weighted

FITTING_BATCHES = 192
HEAD_WIDTH, HEAD_HALVINGS = 192, (3, 3, 2, 3, 2, 1)  # of the discriminator
PHOTO_Z, Z_NOISE = 0.95, 0.3  # the mix of a photo's z and fresh noise
ADVERSARIAL_RATIO = (0.4, 2.2)  # of its gradient to the reconstruction's, at the start and at the end


def augmented(pictures: Tensor) -> Tensor:
    """A differentiable shift and change of colour, which keeps the discriminator from memorising the photos."""
    light, saturation, contrast = torch.rand(3, len(pictures), 1, 1, 1, device=pictures.device) - 0.5
    grey = pictures.mean(1, keepdim=True)
    pictures = (grey + (pictures - grey) * (1 + 0.6 * saturation)) * (1 + 0.3 * contrast) + 0.2 * light
    top, left = torch.randint(17, (2,)).tolist()
    shifted = F.pad(pictures, (left, 16 - left, top, 16 - top))[:, :, 8:-8, 8:-8]
    return shifted.contiguous(memory_format=torch.channels_last)


class Whitening(nn.Module):
    """A fixed z for every photo: the whitened principal components of its structure code, with the face stressed."""

    mean: Tensor
    basis: Tensor

    def __init__(self, channels: int, latent_size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(16 * 16 * channels))
        self.register_buffer("basis", torch.zeros(16 * 16 * channels, latent_size))

    @staticmethod
    def describe(codes: Tensor) -> Tensor:
        cells = F.avg_pool2d(codes, 2).float()
        cells[:, :, 6:14, 4:12] *= 2
        return cells.flatten(1)

    def fit(self, rows: Tensor, current: Tensor) -> None:
        """Of all whitenings, take the one nearest the `current` z of the same photos."""
        self.mean.copy_(rows.mean(0))
        centred = (rows - self.mean).cpu()  # MPS has no SVD
        _, spreads, axes = torch.svd_lowrank(centred, self.basis.shape[1], niter=3)
        basis = axes / spreads.clamp(min=1e-3 * spreads[0]) * len(rows) ** 0.5
        left, _, right = torch.linalg.svd((centred @ basis).T @ current.cpu(), full_matrices=False)
        self.basis.copy_(basis @ left @ right)

    def forward(self, codes: Tensor) -> Tensor:
        return ((self.describe(codes) - self.mean) @ self.basis).float()


class SamplerTrainer(BaseTrainer):
    """A GAN on frozen features that cannot collapse: half of its z come from photos, which it must also rebuild.

    Those z have the Gaussian's mean and covariance, so the generator cannot tell them from the sampled half. The
    sub-encoder learns alongside, by path 1. The structure code and the layers that paint it do not change.
    """

    cool_down = 0.35
    reconstruction_pull: Tensor

    def __init__(self, run: Run, settings: BaseSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name the output of the structure stage")
        super().__init__(run, settings, settings.batch, max(settings.batch // PLAIN_PER_VARIED, 1))
        self.encoder.requires_grad_(False).sub_encoder.requires_grad_(True)
        for parameter in self.decoder.fine_parameters():
            parameter.requires_grad_(False)
        self.average = copy.deepcopy(self.decoder).requires_grad_(False)
        self.whitening = Whitening(self.encoder.config.structure_size, self.decoder.config.latent_size)
        self.register_buffer("reconstruction_pull", torch.zeros(()))
        self.to(run.device)
        examples = self._features(self.faces.batch(0, run.device)[0])
        self.discriminator = FeatureDiscriminator(examples, HEAD_WIDTH, HEAD_HALVINGS)
        self.features, self.render = run.compile(self._features), run.compile(self._render)
        self.extract, self.embed = run.compile(self.encoder.extract), run.compile(self.encoder.sub_encoder.forward)

    @torch.no_grad()
    def start(self, draws: int) -> None:
        count = min(FITTING_BATCHES, -(-self.faces.count // self.faces.plain))
        self.batches = self.faces.stream(self.run, draws + count if draws else 0)
        if draws:
            return
        rows, current = [], []
        for _ in range(count):
            with self.run.autocast():
                z_plus, codes = self.encoder(next(self.batches)[0])
            rows.append(self.whitening.describe(codes[: self.faces.plain]))
            current.append(z_plus[: self.faces.plain].mean(1))
        self.whitening.fit(
            self.run.accelerator.gather(torch.cat(rows)), self.run.accelerator.gather(torch.cat(current))
        )

    def _features(self, pictures: Tensor) -> list[Tensor]:
        return [*self.encoder.backbone(pictures)[:3], *self.vgg(F.avg_pool2d(pictures, 2))[2:]]

    def _render(self, z_plus: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        """Pictures for all rows, of which the last take the `given` codes; and the codes made for the others."""
        w = self.decoder.to_w_plus(z_plus)
        made = self.decoder.coarse(w[: -len(given)])[0]
        return self.decoder.fine(torch.cat([made, given]), w)[0], made

    def groups(self) -> list[dict[str, Any]]:
        generator = [*self.decoder.mapping.parameters(), *self.decoder.coarse_parameters()]
        return [
            {"params": generator, "lr": 0.01, "betas": (0.5, 0.99)},
            {"params": list(self.encoder.sub_encoder.parameters()), "lr": 3e-4, "betas": (0.9, 0.99), "clip": 1.0},
            {"params": list(self.discriminator.parameters()), "lr": 4e-4, "betas": (0.0, 0.99)},
        ]

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        pictures = next(self.batches)[0]
        count, varied, half = self.faces.plain, self.faces.varied, max(self.faces.plain // 2, 1)
        pyramid, code = self.extract(torch.cat([pictures[:half], pictures[count:]]))
        z_plus, fixed = self.embed(pyramid), self.whitening(code[:half])
        z = torch.cat([torch.randn_like(fixed), PHOTO_Z * fixed + Z_NOISE * torch.randn_like(fixed)])
        rendered, made = self.render(torch.cat([z[:, None].expand(-1, z_plus.shape[1], -1), z_plus]), code[half:])
        samples, rebuilt = rendered[: 2 * half], rendered[half : 3 * half]
        targets = pictures[:half].repeat(2, 1, 1, 1).contiguous(memory_format=torch.channels_last)
        self._balance(samples, rebuilt, progress.between(*ADVERSARIAL_RATIO))

        real, fake = self.features(augmented(pictures[:count])), self.features(augmented(samples))
        generator, discriminator = gan_losses(self.discriminator, real, fake)
        # A style's adapter works on sampled codes only if they lie where encoded ones do.
        seen = self.extract(samples.detach()[: half + varied].clamp(-1, 1))[1]
        return weighted(
            rebuild=(1.0, self.path1(targets, rebuilt)),
            prior=(0.01, F.mse_loss(z_plus[:half], fixed[:, None].expand_as(z_plus[:half]))),
            restore=(RESTORE, pixel_loss(pictures[count:], rendered[-varied:]).mean()),
            space=(0.03, F.mse_loss(made[: len(seen)].float(), seen.float())),
            generator=(1.0, generator),
            discriminator=(1.0, discriminator),
        )

    def _balance(self, samples: Tensor, rebuilt: Tensor, ratio: float) -> None:
        """Rescale the adversarial gradient to `ratio` times the reconstruction's, whose size is far steadier."""
        pull = self.reconstruction_pull.clone()

        def record(gradient: Tensor) -> None:
            size = gradient.norm()  # under fp16, it overflows now and then
            self.reconstruction_pull.lerp_(size.where(size.isfinite(), pull), 0.1)

        rebuilt.register_hook(record)
        samples.register_hook(lambda gradient: gradient * (ratio * pull / (gradient.norm() + 1e-12)))

    def after_step(self, progress: Progress) -> None:
        update_ema(self.average, self.decoder, progress.step, decay=0.995, ramp=20)

    def kept_decoder(self) -> Decoder:
        return self.average
