"""The decoder: a StyleGAN2 generator whose 32 px features a structure code can stand in for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.devices import compute_dtype
from ctlgan_hub.errors import ModelError
from ctlgan_hub.models.adapter import Adapter
from ctlgan_hub.models.encoder import Encoder
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE, Mapping, StyledConv, ToRGB

STRUCTURE_BLOCK = 3  # blocks are 4, 8, 16, 32... px

Noise = Sequence[Tensor | None]


class Block(nn.Module):
    """The layers of one resolution."""

    def __init__(self, inputs: int | None, width: int, latent_size: int, has_rgb: bool) -> None:
        super().__init__()
        self.up = StyledConv(inputs, width, latent_size, upsample=True) if inputs else None
        self.conv = StyledConv(width, width, latent_size)
        self.rgb = ToRGB(width, latent_size) if has_rgb else None


class Decoder(HubModel):
    """StyleGAN2, from z, z+ or w+ and an optional structure code to pictures in [-1, 1].

    Args:
        resolution: Side of a sampled picture, a power of two from 64 up.
        widths: Channels at 4, 8, ... `resolution` px.
        latent_size: Length of z and w.
        mapping_depth: Layers of the mapping network.
        mapping_rate: Their learning-rate multiplier.
        first_rgb: The lowest resolution that adds to the picture. At 32, the structure code says everything
            that the layers under it would, and they are skipped.
        adapter_width: Width of the `Adapter` that a style adds at 32 px; 0 in a base.
        encoder_fingerprint: The encoder whose codes this decoder was trained on.

    Example:
        >>> decoder = Decoder()
        >>> decoder(torch.randn(2, 256)).shape
        torch.Size([2, 3, 256, 256])
        >>> decoder(torch.randn(1, 14, 256), torch.randn(1, 128, 48, 64)).shape
        torch.Size([1, 3, 384, 512])
    """

    encoder: Encoder | None

    @register_to_config
    def __init__(
        self,
        resolution: int = 256,
        widths: Sequence[int] = (192, 192, 256, 128, 96, 64, 32),
        latent_size: int = 256,
        mapping_depth: int = 4,
        mapping_rate: float = 0.1,
        first_rgb: int = 32,
        adapter_width: int = 0,
        encoder_fingerprint: str | None = None,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        if resolution != 2 << len(widths) or resolution < 64:
            raise ModelError(f"{len(widths)} widths make a {2 << len(widths)} px decoder, not {resolution} px")
        self.latent_count = 2 * len(widths)
        self.coarse_rgb = first_rgb < 32
        self.mapping = Mapping(latent_size, mapping_depth, mapping_rate)
        self.constant = nn.Parameter(torch.randn(1, widths[0], 4, 4))
        self.blocks: Sequence[Block] = nn.ModuleList(  # type: ignore[assignment]
            Block(widths[i - 1] if i else None, width, latent_size, 4 << i >= first_rgb)
            for i, width in enumerate(widths)
        )
        self.adapter = Adapter(widths[STRUCTURE_BLOCK], adapter_width, latent_size) if adapter_width else None
        self.__dict__["encoder"] = None

    def pair_with(self, encoder: Encoder) -> None:
        """Make this a self-contained style: `encoder` is saved and loaded with it, though it is not a submodule."""
        ours, theirs = self.config.encoder_fingerprint, encoder.fingerprint()
        if ours not in (None, theirs):
            raise ModelError(f"the decoder was trained with encoder {ours}, and cannot be used with encoder {theirs}")
        self.register_to_config(encoder_fingerprint=theirs)
        self.__dict__["encoder"] = encoder

    @classmethod
    def _load(cls, folder: Path) -> "Decoder":
        decoder = super()._load(folder)
        if (folder / "encoder").is_dir():
            decoder.pair_with(Encoder._load(folder / "encoder"))
        return decoder

    def _write(self, folder: Path, half: bool) -> None:
        super()._write(folder, half)
        if self.encoder is not None:
            self.encoder._write(folder / "encoder", half=True)

    def forward(
        self,
        latents: Tensor,
        structure: Tensor | None = None,
        *,
        space: Literal["z", "w"] = "z",
        structure_weight: float = 1.0,
        noise: Noise | None = None,
        scene: bool = False,
    ) -> Tensor:
        """Render `latents`, of shape [batch, size] or [batch, layers, size].

        `structure_weight` blends the structure code with the decoder's own features. `noise` holds one map
        for each convolution, as `make_noise` gives; without it, fresh noise is drawn. `scene` tells a style that
        the code is of a whole picture, whose background it should paint and not clear.
        """
        w = self.to_w_plus(latents, space)
        features, picture = structure, None
        if structure is None or structure_weight < 1 or self.coarse_rgb:
            features, picture = self.coarse(w, noise)
            if structure is not None:
                features = features.lerp(structure.to(features.dtype), structure_weight)
        assert features is not None
        return self.fine(features, w, noise, picture, scene)[0]

    def to_w_plus(self, latents: Tensor, space: Literal["z", "w"] = "z") -> Tensor:
        """One w for each layer, [batch, layers, size]."""
        latents = latents.to(self.constant.dtype)
        with torch.autocast(latents.device.type, enabled=False):
            w = self.mapping(latents) if space == "z" else latents
        return w[:, None].expand(-1, self.latent_count, -1) if w.ndim == 2 else w

    def coarse(self, w: Tensor, noise: Noise | None = None) -> tuple[Tensor, Tensor | None]:
        """The 4 to 32 px layers: the decoder's own structure code, and the picture under 32 px if it draws one."""
        x = self.constant.to(compute_dtype(w)).expand(len(w), -1, -1, -1)
        x, picture = x.contiguous(memory_format=torch.channels_last), None
        with torch.autocast(w.device.type, enabled=False):
            for index in range(STRUCTURE_BLOCK):
                x, picture = self._emit(index, self._convolve(index, x, w, noise), w, picture)
            return self._convolve(STRUCTURE_BLOCK, x, w, noise), picture

    def fine(
        self,
        structure: Tensor,
        w: Tensor,
        noise: Noise | None = None,
        picture: Tensor | None = None,
        scene: bool = False,
    ) -> tuple[Tensor, list[Tensor]]:
        """The layers from 32 px up: the picture, and the features at each resolution."""
        x = structure.to(compute_dtype(w), copy=True, memory_format=torch.channels_last)
        with torch.autocast(w.device.type, enabled=False):
            if self.adapter is not None:
                x, w = self.adapter(x, w, noise[2 * STRUCTURE_BLOCK] if noise else None, scene)
            x, picture = self._emit(STRUCTURE_BLOCK, x, w, picture)
            features = [x]
            for index in range(STRUCTURE_BLOCK + 1, len(self.blocks)):
                x, picture = self._emit(index, self._convolve(index, x, w, noise), w, picture)
                features.append(x)
        assert picture is not None
        return picture, features

    def _convolve(self, index: int, x: Tensor, w: Tensor, noise: Noise | None) -> Tensor:
        block, layer = self.blocks[index], 2 * index
        if block.up is not None:
            x = F.leaky_relu_(block.up(x, w[:, layer - 1], noise[layer - 1] if noise else None), SLOPE)
        return block.conv(x, w[:, layer], noise[layer] if noise else None)

    def _emit(self, index: int, x: Tensor, w: Tensor, picture: Tensor | None) -> tuple[Tensor, Tensor | None]:
        x, rgb = F.leaky_relu_(x, SLOPE), self.blocks[index].rgb
        return x, None if rgb is None else rgb(x, w[:, 2 * index + 1], picture)

    def make_noise(self, seed: int, grid: Sequence[int] = (32, 32)) -> list[Tensor]:
        """Noise maps for a structure code of `grid` cells; a seed gives the same maps on every device."""
        generator = torch.Generator().manual_seed(seed)
        maps = []
        for layer in range(self.latent_count - 1):
            index = (layer + 1) // 2
            shape = (
                [side << index >> STRUCTURE_BLOCK for side in grid] if index >= STRUCTURE_BLOCK else [4 << index] * 2
            )
            maps.append(torch.randn(1, 1, *shape, generator=generator).to(self.constant.device))
        return maps

    def fine_styles(self, w: Tensor) -> list[Tensor]:
        """What each layer from 32 px up is modulated by: the paper's "AdaIN inputs"."""
        blocks = list(enumerate(self.blocks))[STRUCTURE_BLOCK + 1 :]
        return [
            layer.affine(w[:, 2 * index + offset])
            for index, block in blocks
            for offset, layer in ((-1, block.up), (0, block.conv))
            if layer is not None
        ]

    def coarse_parameters(self) -> list[nn.Parameter]:
        """What makes the decoder's own structure code, apart from the mapping network."""
        fine = set(self.fine_parameters())
        return [self.constant, *(p for block in self.blocks for p in block.parameters() if p not in fine)]

    def fine_parameters(self) -> list[nn.Parameter]:
        """What turns a structure code into a picture."""
        modules = [self.adapter, self.blocks[STRUCTURE_BLOCK].rgb, *self.blocks[STRUCTURE_BLOCK + 1 :]]
        return [p for module in modules if module is not None for p in module.parameters()]
