"""The discriminators of APDrawing (section 3.3): PatchGANs on pixels, as in the paper, or on frozen VGG features."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ctlgan_hub.models.features.discriminators import PatchGan
from ctlgan_hub.models.layers import SLOPE

# Left, top, right and bottom, in 32nds of the aligned frame.
PARTS = {"eyes": (8, 12, 24, 18), "nose": (12, 14, 20, 22), "lips": (10, 20, 22, 26)}


class Verdict(NamedTuple):
    whole: list[Tensor]
    parts: list[Tensor]
    codes: Tensor


def crop_part(x: Tensor, part: str) -> Tensor:
    left, top, right, bottom = (x.shape[2] * edge // 32 for edge in PARTS[part])
    return x[:, :, top:bottom, left:right]


class DrawingCritic(nn.Module):
    """The global discriminator, the local ones, and the style head that shares the global one's blocks.

    A drawing comes as a list of maps: only its pixels, or several VGG layers. The global discriminator has a PatchGAN
    for each map, with the given `widths`. The local ones crop the map numbered `local`.
    """

    def __init__(
        self, examples: Sequence[Tensor], widths: Sequence[Sequence[int]], local: int, code_size: int, conditional: bool
    ) -> None:
        super().__init__()
        self.local = local
        self.whole = nn.ModuleList(
            PatchGan(x, w, code_size=code_size if conditional else 0) for x, w in zip(examples, widths, strict=True)
        )
        self.parts = nn.ModuleDict({name: PatchGan(crop_part(examples[local], name), widths[local]) for name in PARTS})
        self.style = nn.Sequential(
            nn.Linear(sum(w[-1] for w in widths), 256), nn.LeakyReLU(SLOPE), nn.Linear(256, code_size)
        )

    def forward(self, maps: Sequence[Tensor], codes: Tensor) -> Verdict:
        """`codes` are the styles that the drawings should have. The style head does not see them."""
        logits, hidden = zip(*(patches(x, codes) for patches, x in zip(self.whole, maps, strict=True)), strict=True)
        parts = [patches(crop_part(maps[self.local], name))[0] for name, patches in self.parts.items()]
        return Verdict(list(logits), parts, self.style(torch.cat([x.mean((2, 3)) for x in hidden], 1)).float())
