"""The sub-encoders that CtlGAN's appendix D.2 compares, and those of pSp and e4e."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.ctlgan.psp import Tokens
from ctlgan_hub.models.layers import SLOPE, EqualisedLinear

HEADS = 14
HEAD_SIZE = 64
MLP_SIZE = 1024


class Separate(nn.ModuleList):
    """Each token goes through a module of its own."""

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.stack([module(token) for module, token in zip(self, tokens.unbind(1), strict=True)], 1)


class Offsets(Separate):
    """As in e4e (Tov et al. 2021): the first token gives one latent, and each other an offset from it."""

    def forward(self, tokens: Tensor) -> Tensor:
        latents = super().forward(tokens)
        return torch.cat([latents[:, :1], latents[:, :1] + latents[:, 1:]], 1)


class Attention(nn.Module):
    """ViT's residual self-attention, whose heads together are wider than a token."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)
        self.project = nn.Linear(size, 3 * HEADS * HEAD_SIZE, bias=False)
        self.output = nn.Linear(HEADS * HEAD_SIZE, size)

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.project(self.norm(tokens)).unflatten(2, (3 * HEADS, HEAD_SIZE)).transpose(1, 2)
        return tokens + self.output(F.scaled_dot_product_attention(*heads.chunk(3, 1)).transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    """ViT's residual perceptron."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, MLP_SIZE), nn.GELU(), nn.Linear(MLP_SIZE, size))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.layers(tokens)


def _psp(count: int, size: int, depth: int) -> nn.Module:
    return Separate(EqualisedLinear(size, size) for _ in range(count))


def _e4e(count: int, size: int, depth: int) -> nn.Module:
    return Offsets(EqualisedLinear(size, size) for _ in range(count))


def _linear(count: int, size: int, depth: int) -> nn.Module:
    return Separate(
        nn.Sequential(*(layer for _ in range(depth) for layer in (EqualisedLinear(size, size), nn.LeakyReLU(SLOPE))))
        for _ in range(count)
    )


def _attention(count: int, size: int, depth: int) -> nn.Module:
    return nn.Sequential(*(Attention(size) for _ in range(depth)))


def _transformer(count: int, size: int, depth: int) -> nn.Module:
    return nn.Sequential(*(layer for _ in range(depth) for layer in (Attention(size), Mlp(size))))


MIXERS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "psp": _psp,
    "e4e": _e4e,
    "linear": _linear,
    "attention": _attention,
    "transformer": _transformer,
}


class PaperSubEncoder(nn.Module):
    """From pSp's pyramid to latents: its tokens, one of the `MIXERS`, and the average latent that they are added to."""

    average: Tensor

    def __init__(self, mixer: str, channels: int, depth: int, latent_count: int, latent_size: int) -> None:
        super().__init__()
        self.tokens = Tokens(channels, latent_count, latent_size)
        self.mixer = MIXERS[mixer](latent_count, latent_size, depth)
        self.register_buffer("average", torch.zeros(latent_count, latent_size))

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        return self.mixer(self.tokens(pyramid).to(self.average.dtype)).float() + self.average
