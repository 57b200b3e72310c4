"""Discriminators as small heads on frozen features, so that none has to be pretrained."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrizations, parametrize

from ctlgan_hub.models.layers import SLOPE


class _SpectralNorm(parametrizations._SpectralNorm):
    """Torch's own, with `dot` in place of `vdot`, which MPS lacks."""

    def forward(self, weight: Tensor) -> Tensor:
        matrix = weight.flatten(1)
        if self.training:
            self._power_method(matrix, self.n_power_iterations)
        return weight / torch.dot(self._u.clone(), torch.mv(matrix, self._v.clone()))


def spectral_norm(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    return parametrize.register_parametrization(layer, "weight", _SpectralNorm(layer.weight))


class PatchGan(nn.Module):
    """Spectral-norm convolutions from pixels or features to a logit for each patch."""

    def __init__(self, example: Tensor, widths: Sequence[int], halve: bool = True, code_size: int = 0) -> None:
        """`example` is a batch of real inputs, whose statistics standardise every input.

        Each layer halves the map, or is 1x1 if `halve` is False. With a `code_size`, logits also depend on a style.
        """
        super().__init__()
        deviation, mean = torch.std_mean(example.float(), (0, 2, 3), keepdim=True)
        gain = 1 / (deviation + 0.3 * deviation.mean() + 1e-6)
        self.gain, self.offset = nn.Buffer(gain), nn.Buffer(-mean * gain)
        kernel, layers = (4, 2, 1) if halve else (1, 1, 0), []
        for inputs, width in zip([example.shape[1], *widths], widths, strict=False):
            layers += [spectral_norm(nn.Conv2d(inputs, width, *kernel)), nn.LeakyReLU(SLOPE)]
        self.blocks = nn.Sequential(*layers)
        self.output = spectral_norm(nn.Conv2d(widths[-1], 1, 3, padding=1))
        self.projection = nn.Linear(code_size, widths[-1], bias=False) if code_size else None

    def forward(self, x: Tensor, codes: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The logits, and the features that they were read from."""
        hidden = self.blocks(torch.addcmul(self.offset.to(x.dtype), x, self.gain.to(x.dtype)))
        logits = self.output(hidden).float()
        if self.projection is not None:
            logits = logits + (hidden * self.projection(codes)[:, :, None, None]).mean(1, keepdim=True)
        return logits, hidden


class FeatureDiscriminator(nn.Module):
    """One `PatchGan` for each of several feature maps; each of its `halvings` widens its view."""

    def __init__(self, examples: Sequence[Tensor], width: int, halvings: Sequence[int]) -> None:
        super().__init__()
        self.heads = nn.ModuleList(
            PatchGan(x, [width] * max(count, 1), count > 0) for x, count in zip(examples, halvings, strict=True)
        )

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [head(x)[0] for head, x in zip(self.heads, features, strict=True)]


class PlaceCritic(nn.Module):
    """Judges the features of one place at a time, as a piece of skin, of hair or of whatever part it is."""

    def __init__(self, examples: Sequence[Tensor], parts: int, width: int = 128) -> None:
        """`examples` holds the real, centred rows of each layer that it reads, whose spread standardises its input."""
        super().__init__()
        deviations = [x[:: len(x) // 4096 + 1].float().std(0) for x in examples]
        self.gain = nn.Buffer(torch.cat([1 / (x + 0.3 * x.mean() + 1e-6) for x in deviations]))
        hidden = [spectral_norm(nn.Linear(inputs, width)) for inputs in (len(self.gain), width)]
        self.layers = nn.Sequential(hidden[0], nn.LeakyReLU(SLOPE), hidden[1], nn.LeakyReLU(SLOPE))
        self.output = spectral_norm(nn.Linear(width, parts))

    def forward(self, rows: Tensor, parts: Tensor) -> Tensor:
        return (self.output(self.layers(rows * self.gain.to(rows.dtype))) * parts).sum(1)


@contextmanager
def frozen(discriminator: nn.Module) -> Iterator[None]:
    """Let the generator's loss pass through a discriminator without training it."""
    discriminator.requires_grad_(False).eval()
    try:
        yield
    finally:
        discriminator.requires_grad_(True).train()
