"""The encoder (CtlGAN section 3.2): a feature pyramid, read as z+, as a structure code and as a face parsing."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

from ctlgan_hub.faces.regions import Region
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE

STRIDE = 8  # pixels a side in one cell of the structure code
TOKEN_GRID = 8


class Encoding(NamedTuple):
    z_plus: Tensor
    structure: Tensor


class Backbone(nn.Module):
    """ResNet-18 under torchvision's names, so that ImageNet weights fit every stage of the usual width."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, widths[0], 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(widths[0])
        self.layer1 = nn.Sequential(BasicBlock(widths[0], widths[0]), BasicBlock(widths[0], widths[0]))
        self.layer2, self.layer3, self.layer4 = (self._stage(*widths[i : i + 2]) for i in range(3))

    @staticmethod
    def _stage(inputs: int, width: int) -> nn.Sequential:
        shortcut = nn.Sequential(nn.Conv2d(inputs, width, 1, 2, bias=False), nn.BatchNorm2d(width))
        return nn.Sequential(BasicBlock(inputs, width, 2, shortcut), BasicBlock(width, width))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Features at strides 4, 8, 16 and 32."""
        x = pictures * 2.2 + 0.22  # ImageNet's mean and deviation, averaged over the colours
        x = F.max_pool2d(self.bn1(self.conv1(x)), 3, 2, 1).relu()
        stages = []
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            x = layer(x)
            stages.append(x)
        return stages


class SubEncoder(nn.Module):
    """A transformer in which one learned query for each decoder layer reads the pyramid."""

    def __init__(self, channels: int, width: int, depth: int, latent_count: int, latent_size: int) -> None:
        super().__init__()
        self.patches = nn.ModuleList(nn.Conv2d(channels, width, side, side) for side in (4, 2, 1))
        self.places = nn.Parameter(0.3 * torch.randn(TOKEN_GRID**2, width))
        self.queries = nn.Parameter(0.3 * torch.randn(latent_count, width))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, max(width // 64, 1), 3 * width, 0.0, "gelu", 1e-5, True, True)
            for _ in range(depth)
        )
        self.patch_norm = nn.LayerNorm(width)
        # Attention starts out blind to position; this linear view gives the queries the layout from the first step.
        self.layout = nn.Sequential(nn.Linear(width, 32), nn.Flatten(), nn.Linear(32 * TOKEN_GRID**2, width))
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, latent_size)

    def forward(self, pyramid: Sequence[Tensor]) -> Tensor:
        patches = torch.stack([embed(level) for embed, level in zip(self.patches, pyramid, strict=True)]).sum(0)
        if patches.shape[2:] != (TOKEN_GRID, TOKEN_GRID):
            patches = F.interpolate(patches.float(), TOKEN_GRID, mode="bilinear", antialias=True)
        tokens = self.patch_norm(patches.flatten(2).mT)
        x = torch.cat([self.queries + self.layout(tokens)[:, None], tokens + self.places], 1)
        for layer in self.layers:
            x = layer(x)
        return self.output(self.norm(x[:, : len(self.queries)])).float()


class Encoder(HubModel):
    """From pictures in [-1, 1], with sides that are multiples of 32, to z+ and a structure code.

    Args:
        widths: Channels of the backbone at strides 4, 8, 16 and 32.
        structure_size: Channels of the pyramid and of the structure code: the decoder's width at 32 px.
        transformer_width: Size of the sub-encoder's tokens.
        transformer_depth: Its layers.
        latent_count: Vectors in z+.
        latent_size: Length of each.

    Example:
        >>> z_plus, structure = Encoder()(torch.zeros(2, 3, 256, 256))
        >>> z_plus.shape, structure.shape
        (torch.Size([2, 14, 256]), torch.Size([2, 128, 32, 32]))
    """

    @register_to_config
    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 256, 256),
        structure_size: int = 128,
        transformer_width: int = 256,
        transformer_depth: int = 4,
        latent_count: int = 14,
        latent_size: int = 256,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        size = structure_size
        self.backbone = Backbone(widths)
        self.laterals = nn.ModuleList(nn.Conv2d(width, size, 1) for width in widths[1:])
        self.smooth = nn.ModuleList(nn.Conv2d(size, size, 3, padding=1) for _ in range(2))
        self.pixels = nn.Conv2d(3, size, STRIDE, STRIDE)
        self.detail = nn.Conv2d(widths[0], size, 2, 2)
        self.merge = nn.Conv2d(size, size, 1)
        self.sub_encoder = SubEncoder(size, transformer_width, transformer_depth, latent_count, latent_size)
        self.parser = nn.Sequential(
            nn.Conv2d(size, size, 3, padding=1),
            nn.LeakyReLU(SLOPE),
            nn.Conv2d(size, 4 * len(Region), 1),
            nn.PixelShuffle(2),
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Encoding:
        pyramid, structure = self.extract(pictures)
        return Encoding(self.sub_encoder(pyramid), structure)

    def extract(self, pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        """The pyramid at strides 8, 16 and 32, and the structure code."""
        pictures = pictures.contiguous(memory_format=torch.channels_last)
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
        return self.parser(structure).float()
