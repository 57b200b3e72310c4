"""The style extractor and its bank (APDrawing section 3.2)."""

from itertools import accumulate

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel

_LAYOUTS = {"vgg16": cfgs["D"], "vgg19": cfgs["E"]}


class StyleBank(HubModel):
    """From drawings in [-1, 1] to style codes: the cosines between a drawing's feature and each of the bank's centres.

    Args:
        backbone: `vgg16` or `vgg19`.
        depth: How many of its convolutions are kept.
        feature_size: With 0, the feature is the mean of the last ReLU, as in the paper. Otherwise it is a projection,
            of this length, of the mean and deviation of every stage's last ReLU.
        bank_size: Centres in the bank.
        resolution: Side of the aligned drawings that it reads.

    Example:
        >>> StyleBank()(torch.zeros(2, 3, 256, 256)).shape
        torch.Size([2, 10])
    """

    card = Card(
        "Turns a drawing into a style code: its cosine to each entry of the bank.",
        "The first layers of a VGG.",
        drawing=True,
    )
    centres: Tensor

    @register_to_config
    def __init__(
        self,
        backbone: str = "vgg16",
        depth: int = 5,
        feature_size: int = 12,
        bank_size: int = 10,
        resolution: int = 256,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        super().__init__()
        if backbone not in _LAYOUTS:
            raise ModelError(f"there is no backbone {backbone!r}; choose from {', '.join(_LAYOUTS)}")
        counts = list(accumulate(int(width != "M") for width in _LAYOUTS[backbone]))
        if depth not in counts:
            raise ModelError(f"the depth of {backbone} is from 1 to {counts[-1]}, not {depth}")
        layout = _LAYOUTS[backbone][: counts.index(depth) + 1]
        self.layers = make_layers(layout).to(memory_format=torch.channels_last)
        size = 2 * sum(int(width) for width, after in zip(layout, [*layout[1:], "M"], strict=True) if after == "M")
        self.head: nn.Module = nn.Identity()
        if feature_size:
            self.head = nn.Sequential(nn.BatchNorm1d(size, affine=False), nn.Linear(size, feature_size))
        self.register_buffer("centres", F.normalize(torch.randn(bank_size, feature_size or int(layout[-1])), dim=1))

    def statistics(self, drawings: Tensor) -> Tensor:
        """The VGG's activations, pooled over the picture, which leaves what is drawn where out of them."""
        x = (drawings * 2.2 + 0.22).contiguous(memory_format=torch.channels_last)  # ImageNet's mean and deviation
        stages = []
        for layer in self.layers:
            if isinstance(layer, nn.MaxPool2d):
                stages.append(x)
            x = layer(x)
        if not self.config.feature_size:
            return x.mean((2, 3), dtype=torch.float32)
        means = [stage.mean((2, 3), dtype=torch.float32) for stage in (*stages, x)]
        squares = [stage.square().mean((2, 3), dtype=torch.float32) for stage in (*stages, x)]
        mean = torch.cat(means, 1)
        deviation = (torch.cat(squares, 1) - mean.square()).clamp(min=1e-6).sqrt()
        return torch.cat([mean, deviation], 1).log1p()

    def project(self, statistics: Tensor) -> Tensor:
        """Style features, of length 1."""
        with torch.autocast(statistics.device.type, enabled=False):
            return F.normalize(self.head(statistics), dim=1)

    def features(self, drawings: Tensor) -> Tensor:
        return self.project(self.statistics(drawings))

    def code(self, features: Tensor) -> Tensor:
        """Equation 2: the cosine to each centre."""
        return F.cosine_similarity(features[:, None], self.centres, dim=2)

    def forward(self, drawings: Tensor) -> Tensor:
        return self.code(self.features(drawings))
