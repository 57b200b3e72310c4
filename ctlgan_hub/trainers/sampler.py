"""Stage 2 of a base: the mapping network and the 4 to 32 px layers, so that any z gives a face."""

import copy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.losses.adversarial import discriminator_loss, generator_loss
from ctlgan_hub.losses.base import pixel_loss, prior_loss, spread_loss
from ctlgan_hub.losses.inversion import path1_loss
from ctlgan_hub.models.decoder import Decoder
from ctlgan_hub.models.discriminators import FeatureDiscriminator, frozen
from ctlgan_hub.trainers.base import BaseSettings, BaseTrainer
from ctlgan_hub.trainers.harness import Moment, Run, follow


def disturb(pictures: Tensor) -> Tensor:
    """A differentiable shift and change of colour, which keeps the discriminator from memorising the photos."""
    light, saturation, contrast = torch.rand(3, len(pictures), 1, 1, 1, device=pictures.device) - 0.5
    grey = pictures.mean(1, keepdim=True)
    pictures = (grey + (pictures - grey) * (1 + 0.8 * saturation)) * (1 + 0.4 * contrast) + 0.3 * light
    top, left = torch.randint(33, (2,)).tolist()
    shifted = F.pad(pictures, (left, 32 - left, top, 32 - top))[:, :, 16:-16, 16:-16]
    return shifted.contiguous(memory_format=torch.channels_last)


class SamplerTrainer(BaseTrainer):
    """A GAN on frozen features, held to the whole variety of the photos by also reconstructing them from z+.

    The structure code and the layers that paint it do not change.
    """

    cool_down = 0.3
    reconstruction_pull: Tensor

    def __init__(self, run: Run, settings: BaseSettings) -> None:
        if not settings.base:
            raise CtlganError("--base must name the output of the structure stage")
        super().__init__(run, settings, settings.batch, max(settings.batch // 8, 1))
        self.encoder.requires_grad_(False).sub_encoder.requires_grad_(True)
        for parameter in self.decoder.fine_parameters():
            parameter.requires_grad_(False)
        self.average = copy.deepcopy(self.decoder).requires_grad_(False)
        self.log_deviation = nn.Parameter(torch.full([self.decoder.config.latent_size], -0.7))
        self.register_buffer("reconstruction_pull", torch.zeros(()))
        self.to(run.device)
        examples = self._features(self.faces.batch(0, run.device)[0])
        self.discriminator = FeatureDiscriminator(examples, 192, (3, 3, 2, 3, 2, 1))
        self.features, self.render = run.compile(self._features), run.compile(self._render)
        self.extract, self.embed = run.compile(self.encoder.extract), run.compile(self.encoder.sub_encoder.forward)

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
            {"params": generator, "lr": 0.008, "betas": (0.3, 0.99)},
            {"params": [self.log_deviation], "lr": 0.005},
            {"params": list(self.encoder.sub_encoder.parameters()), "lr": 3e-4, "betas": (0.9, 0.99), "clip": 1.0},
            {"params": list(self.discriminator.parameters()), "lr": 4e-4, "betas": (0.0, 0.99)},
        ]

    def losses(self, moment: Moment) -> dict[str, Tensor]:
        pictures = next(self.batches)[0]
        count, varied, half = self.faces.plain, self.faces.varied, max(self.faces.plain // 2, 1)
        encoded = torch.cat([pictures[:half], pictures[count:]])
        pyramid, code = self.extract(encoded)
        z_plus = self.embed(pyramid)
        # Half of the reconstructions go through one noisy z, as in a VAE, and the others through the whole z+.
        mean = z_plus[:half].mean(1)
        noisy = (mean + self.log_deviation.exp() * torch.randn_like(mean))[: half // 2]
        z = torch.cat([torch.randn(count, mean.shape[1], device=mean.device), noisy])
        latents = torch.cat([z[:, None].expand(-1, z_plus.shape[1], -1), z_plus[half // 2 :]])
        rendered, made = self.render(latents, code[half:])
        samples, rebuilt, restored = rendered.split([count, half, varied])
        self._balance(samples, rebuilt, 1 + 2 * moment.done)

        real, fake = self.features(disturb(pictures[:count])), self.features(disturb(samples))
        with frozen(self.discriminator):
            fooled = generator_loss(self.discriminator(fake))
        judged = self.discriminator([torch.cat([a, b.detach()]) for a, b in zip(real, fake, strict=True)])
        # A style learned on sampled codes carries over to photos only if both kinds of code share one space.
        seen = self.extract(samples.detach()[: len(encoded)].clamp(-1, 1))[1]
        return {
            "rebuild": path1_loss(pictures[:half], rebuilt, self.perceptual(pictures[:half], rebuilt)),
            "prior": 1e-4 * prior_loss(z_plus[:half], self.log_deviation) + 0.5 * spread_loss(z_plus[:half]),
            "restore": 0.3 * pixel_loss(pictures[count:], restored).mean(),
            "space": 0.05 * F.mse_loss(made[: len(seen)].float(), seen.float()),
            "generator": fooled,
            "discriminator": discriminator_loss([x[:count] for x in judged], [x[count:] for x in judged]),
        }

    def _balance(self, samples: Tensor, rebuilt: Tensor, ratio: float) -> None:
        """Rescale the adversarial gradient to `ratio` times the reconstruction's, whose size is far steadier."""
        pull = self.reconstruction_pull.clone()

        def record(gradient: Tensor) -> None:
            self.reconstruction_pull.lerp_(gradient.norm(), 0.1)

        rebuilt.register_hook(record)
        samples.register_hook(lambda gradient: gradient * (ratio * pull / (gradient.norm() + 1e-12)))

    def after_step(self, moment: Moment) -> None:
        follow(self.average, self.decoder, min(0.996, moment.step / (moment.step + 20)))

    def result(self) -> Decoder:
        return self.average
