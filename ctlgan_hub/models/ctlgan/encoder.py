"""The encoder (CtlGAN section 3.2): a feature pyramid, read as z+, as a structure code and as a face parsing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.ctlgan import irse, psp
from ctlgan_hub.models.ctlgan.lite_encoder import Backbone, SubEncoder
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.ctlgan.sub_encoders import MIXERS, PaperSubEncoder
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE

INPUT_SIZE = psp.SIDE  # of the aligned faces that every architecture is trained on
STRIDE = 8  # pixels a side in one cell of the structure code
ARCHITECTURES = ("lite", *MIXERS)
_MOST_LATENTS = 18  # of a 1024 px decoder

Space = Literal["z", "w"]


class Encoding(NamedTuple):
    z_plus: Tensor  # w+, from an encoder whose `config.space` is "w"
    structure: Tensor | None


class Encoder(HubModel):
    """From pictures in [-1, 1], to z+ and a structure code.

    `lite` reads pictures whose sides are multiples of 32, and also parses them. The other architectures stand on
    pSp's pyramid, read 256 px pictures, and are easiest made by `Encoder.paper`.

    Args:
        widths: Channels of the backbone's four stages.
        structure_size: Channels of the structure code: the decoder's width at 32 px. On pSp's pyramid, 0 for none.
        transformer_width: Size of the tokens of `lite`'s sub-encoder.
        transformer_depth: Layers of the sub-encoder, of whatever kind.
        latent_count: Vectors in z+.
        latent_size: Length of each.
        architecture: `lite`, or a sub-encoder on pSp's pyramid: `psp`, `e4e`, `linear`, `attention`, `transformer`.
        space: Whether the latents go before the decoder's mapping network, `z`, or after it, `w`.
        stage_depth: Units in each stage of pSp's backbone.

    Example:
        >>> z_plus, structure = Encoder()(torch.zeros(2, 3, 256, 256))
        >>> z_plus.shape, structure.shape
        (torch.Size([2, 14, 256]), torch.Size([2, 128, 32, 32]))
    """

    card = Card(
        "Turns an aligned face into the z+ and structure codes that a style paints from.",
        "A residual backbone under a feature pyramid; `config.json` names its architecture.",
    )
    backbone: nn.Module
    sub_encoder: nn.Module

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 256),
        structure_size: int = 128,
        transformer_width: int = 256,
        transformer_depth: int = 4,
        latent_count: int = 14,
        latent_size: int = 256,
        architecture: str = "lite",
        space: Space = "z",
        stage_depth: Sequence[int] = irse.DEPTHS,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        for name, value, known in (("architecture", architecture, ARCHITECTURES), ("space", space, get_args(Space))):
            if value not in known:
                raise ModelError(f"an encoder's {name} is one of {', '.join(known)}, not {value!r}")
        if len(widths) != 4 or latent_count > _MOST_LATENTS:
            raise ModelError(f"an encoder has 4 stages and at most {_MOST_LATENTS} latents")
        self.has_structure = structure_size > 0
        self.can_parse = architecture == "lite"
        if architecture == "lite":
            self._build_lite(widths, structure_size, transformer_width, transformer_depth, latent_count, latent_size)
        else:
            self.backbone = psp.Pyramid(widths, stage_depth)
            self.sub_encoder = PaperSubEncoder(architecture, widths[3], transformer_depth, latent_count, latent_size)
            self.structure_head = psp.StructureHead(widths[3], structure_size) if structure_size else None
        self.to(memory_format=torch.channels_last)

    @classmethod
    def paper(
        cls,
        architecture: str = "transformer",
        latent_count: int = 14,
        latent_size: int = 512,
        *,
        space: Space = "z",
        depth: int = 6,
        structure_size: int = 0,
        widths: Sequence[int] = irse.WIDTHS,
        stage_depth: Sequence[int] = irse.DEPTHS,
    ) -> "Encoder":
        """An untrained encoder on pSp's pyramid. The defaults are the paper's."""
        return cls(
            widths=widths,
            structure_size=structure_size,
            transformer_width=latent_size,
            transformer_depth=depth,
            latent_count=latent_count,
            latent_size=latent_size,
            architecture=architecture,
            space=space,
            stage_depth=stage_depth,
        )

    def _build_lite(
        self, widths: Sequence[int], size: int, token_size: int, depth: int, latent_count: int, latent_size: int
    ) -> None:
        self.backbone = Backbone(widths)
        self.laterals = nn.ModuleList(nn.Conv2d(width, size, 1) for width in widths[1:])
        self.smooth = nn.ModuleList(nn.Conv2d(size, size, 3, padding=1) for _ in range(2))
        self.pixels = nn.Conv2d(3, size, STRIDE, STRIDE)
        self.detail = nn.Conv2d(widths[0], size, 2, 2)
        self.merge = nn.Conv2d(size, size, 1)
        self.sub_encoder = SubEncoder(size, token_size, depth, latent_count, latent_size)
        self.parser = nn.Sequential(
            nn.Conv2d(size, size, 3, padding=1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(size, 4 * len(Region), 1),
            nn.PixelShuffle(2),
        )

    def forward(self, pictures: Tensor) -> Encoding:
        pyramid, structure = self._read(pictures)
        return Encoding(self.sub_encoder(pyramid), structure)

    def extract(self, pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        """The pyramid and the structure code, of an encoder that has one."""
        pyramid, structure = self._read(pictures)
        if structure is None:
            raise ModelError("this encoder gives no structure code")
        return pyramid, structure

    def _read(self, pictures: Tensor) -> tuple[list[Tensor], Tensor | None]:
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        return self._read_lite(pictures) if self.config.architecture == "lite" else self._read_psp(pictures)

    def _read_psp(self, pictures: Tensor) -> tuple[list[Tensor], Tensor | None]:
        height, width = pictures.shape[2:]
        if (height, width) != (psp.SIDE, psp.SIDE):
            raise ModelError(f"this encoder reads {psp.SIDE} x {psp.SIDE} px pictures, not {width} x {height}")
        pyramid = self.backbone(pictures)
        return pyramid, None if self.structure_head is None else self.structure_head(pictures, pyramid)

    def _read_lite(self, pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        """The pyramid is at strides 8, 16 and 32."""
        first, *stages = self.backbone(pictures)
        pyramid = [self.laterals[2](stages[2])]
        for level in (1, 0):
            # CUDA autocast would widen the upsampled map to fp32.
            above = F.interpolate(pyramid[0], scale_factor=2, mode="bilinear").to(pyramid[0].dtype)
            merged = self.laterals[level](stages[level]) + above
            pyramid.insert(0, self.smooth[level](F.leaky_relu(merged, SLOPE)))
        learned = self.merge(F.leaky_relu(pyramid[0] + self.detail(first), SLOPE))
        return pyramid, self.pixels(pictures) + learned

    def parse(self, structure: Tensor) -> Tensor:
        """Logits of each `Region`, at a quarter of the picture's size."""
        if not self.can_parse:
            raise ModelError("this encoder has no face parser; the built-in one has")
        return self.parser(structure).float()
