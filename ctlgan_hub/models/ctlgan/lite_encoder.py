"""The backbone and the sub-encoder of the `lite` encoder."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models.resnet import BasicBlock

TOKEN_GRID = 8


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
