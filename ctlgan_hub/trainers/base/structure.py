"""Stage 1 of a base: the structure code, the layers that paint it, and the parser."""

import math
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.losses.base import moment_loss, parsing_loss, pixel_loss, prior_loss, spread_loss
from ctlgan_hub.models.ctlgan.encoder import STRIDE
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.features.weights import read_weights
from ctlgan_hub.pictures.tensors import luminance
from ctlgan_hub.pretrained import RESNET18
from ctlgan_hub.trainers.base.stage import BaseSettings, BaseTrainer
from ctlgan_hub.trainers.harness import Progress, Run, weighted
from ctlgan_hub.trainers.settings import setting

CODE_NOISE = (0.2, 0.08)  # at the start and at the end
FROZEN_STATISTICS = 0.7  # the share of the run after which it sees what inference sees
CROP = 128


def cosine_basis(count: int) -> Tensor:
    """The `count` smoothest cosine patterns of one cell, scaled up by frequency so that fine detail is not lost."""
    waves = torch.cos(math.pi / STRIDE * torch.arange(STRIDE)[:, None] * (torch.arange(STRIDE) + 0.5))
    waves = F.normalize(waves, dim=1)
    pairs = sorted(((u, v) for u in range(STRIDE) for v in range(STRIDE)), key=lambda pair: math.hypot(*pair))
    return torch.stack([(0.15 + 0.45 * math.hypot(u, v)) * torch.outer(waves[u], waves[v]) for u, v in pairs[:count]])


@dataclass(frozen=True)
class StructureSettings(BaseSettings):
    backbone: str = setting(RESNET18, "ResNet-18 weights that the structure stage starts a new encoder from")


class StructureTrainer(BaseTrainer):
    """An autoencoder through the structure code.

    A few pictures a step have their code taken from a grey copy, so the fine layers learn to colour each region
    as w says. The coarse layers regress the code from z, which is the next stage's starting point.
    """

    def __init__(self, run: Run, settings: StructureSettings) -> None:
        plain = max(settings.batch // 2, 1)
        super().__init__(run, settings, plain, settings.batch - plain)
        if not settings.base:
            self._initialise(settings.backbone)
        widths = self.decoder.config.widths
        # Linear probes keep the regions readable in the decoder's features, where a style needs them.
        self.probes = nn.ModuleList(nn.Conv2d(width, len(Region), 1) for width in widths[3:5])
        self.log_deviation = nn.Parameter(torch.full([self.decoder.config.latent_size], -1.0))
        self.encoder.train()

    @torch.no_grad()
    def _initialise(self, backbone: str) -> None:
        ours = self.encoder.backbone.state_dict()
        theirs = read_weights(backbone)
        fitting = {name: tensor for name, tensor in theirs.items() if name in ours and not name.startswith("layer4")}
        self.encoder.backbone.load_state_dict(fitting, strict=False)
        colours = F.normalize(torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]]), dim=1)
        cells = [
            gain * colour[:, None, None] * cosine_basis(count)[:, None]
            for colour, count, gain in zip(colours, (56, 10, 6), (1, 3, 5), strict=True)
        ]
        basis = torch.cat([*cells, *(-cell[:count] for cell, count in zip(cells, (6, 1, 1), strict=True))])
        self.encoder.pixels.weight.zero_()[: len(basis)] = basis
        self.encoder.merge.weight[: len(basis)] *= 0.2
        fine = set(self.decoder.fine_parameters())
        for name, parameter in self.decoder.named_parameters():
            if parameter in fine and name.endswith(("affine.weight", "rgb.weight")):
                parameter.mul_(0.15)

    def groups(self) -> list[dict[str, Any]]:
        encoder = self.encoder
        slow = [*encoder.backbone.parameters(), *encoder.sub_encoder.parameters()]
        rest = [p for p in encoder.parameters() if p not in set(slow)]
        shared = {"betas": (0.9, 0.99), "clip": 1.0}
        return [
            {"params": list(encoder.backbone.parameters()), "lr": 1e-3, **shared},
            {"params": list(encoder.sub_encoder.parameters()), "lr": 3e-4, **shared},
            {"params": [*rest, *self.probes.parameters()], "lr": 8e-4, **shared},
            {"params": [*self.decoder.parameters(), self.log_deviation], "lr": 0.02, **shared},
        ]

    def losses(self, progress: Progress) -> dict[str, Tensor]:
        self.encoder.train(progress.done < FROZEN_STATISTICS)
        pictures, labels = next(self.batches)
        plain, grey = self.faces.plain, max(self.faces.plain // 4, 1)
        pyramid, code = self.encoder.extract(torch.cat([pictures, luminance(pictures[:grey]).expand(-1, 3, -1, -1)]))
        z_plus = self.encoder.sub_encoder([level[:-grey] for level in pyramid])
        w = self.decoder.to_w_plus(z_plus)
        # Half of the plain photos get a stranger's w: where the code has colour, the code decides.
        w = torch.cat([w[: plain // 2].roll(1, 0).detach(), w[plain // 2 :], w[:grey]])
        level = progress.between(*CODE_NOISE) * torch.rand(len(code), 1, 1, 1, device=code.device)
        painted, features = self.decoder.fine(code + (level * torch.randn_like(code)).to(code.dtype), w)

        top, left = torch.randint(pictures.shape[2] - CROP + 1, (2,)).tolist()
        window = (slice(len(pictures)), slice(None), slice(top, top + CROP), slice(left, left + CROP))
        probed = [parsing_loss(probe(x[:-grey]), labels) for probe, x in zip(self.probes, features, strict=False)]
        mean = z_plus[:plain].mean(1)
        z = mean + self.log_deviation.exp() * torch.randn_like(mean)
        guessed = self.decoder.coarse(self.decoder.to_w_plus(z))[0]
        return weighted(
            pixels=(1.0, pixel_loss(pictures, painted[:-grey]).mean()),
            lpips=(0.6, self.perceptual(pictures[window], painted[window]).mean()),
            colour=(0.05, F.l1_loss(painted[-grey:], pictures[:grey])),
            parsing=(0.1, parsing_loss(self.encoder.parse(code[:-grey]), labels)),
            probes=(0.015, torch.stack(probed).sum()),
            moments=(0.02, moment_loss(code)),
            coarse=(0.1, F.mse_loss(guessed.float(), code[:plain].detach().float())),
            prior=(2e-5, prior_loss(z_plus[:plain], self.log_deviation)),
            spread=(0.1, spread_loss(z_plus[:plain])),
        )
