"""The parser that painting takes its masks from. It belongs to no base, so it serves every style."""

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.ctlgan.lite_encoder import Backbone
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE

_USAGE = "from ctlgan_hub.models.parser import Parser\n\nmodel = Parser.from_pretrained({source})"


class Parser(HubModel):
    """A U-Net on ResNet-18, for heads and shoulders whose eyes are 25 to 70 px apart.

    The first channel is the logit of the background against the person. The others are logits of the person's
    `Region`s, which `probabilities` shares out. So a photo that has only an outline for a label can teach it too.

    Example:
        >>> Parser()(torch.zeros(1, 3, 256, 192)).shape
        torch.Size([1, 13, 128, 96])
    """

    card = Card(
        "Finds a sitter's outline, skin, hair and clothes, for painting.", "The built-in encoder's backbone.", _USAGE
    )

    @register_to_config
    def __init__(self, stage_width: int = 64, format_version: int = FORMAT_VERSION) -> None:
        super().__init__()
        half, one, two, four = (stage_width * n // 2 for n in (1, 2, 4, 8))
        self.backbone = Backbone((one, two, four, four))
        self.laterals = nn.ModuleList(nn.Conv2d(width, two, 1) for width in (two, four, four))
        self.smooth = nn.ModuleList(nn.Conv2d(two, two, 3, padding=1) for _ in range(2))
        self.skips = nn.ModuleList([nn.Conv2d(one, one, 1), nn.Conv2d(3, half, 4, 2, 1)])
        self.narrow = nn.ModuleList([nn.Conv2d(two, one, 1), nn.Conv2d(one, half, 1)])
        self.refine = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for width in (one, half))
        self.output = nn.Conv2d(half, len(Region), 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        """Logits at half the size of pictures in [-1, 1]."""
        pictures = pictures.contiguous(memory_format=torch.channels_last)
        first, *stages = self.backbone(pictures)
        x = self.laterals[2](stages[2])
        for level in (1, 0):
            x = self.smooth[level](_joined(x, self.laterals[level](stages[level])))
        for narrow, skip, refine, detail in zip(self.narrow, self.skips, self.refine, (first, pictures), strict=True):
            x = _joined(narrow(F.leaky_relu(x, SLOPE)), skip(detail))
            x = x + refine(x)
        return self.output(F.leaky_relu(x, SLOPE)).float()


def probabilities(logits: Tensor) -> Tensor:
    """The chance of each `Region`."""
    background = logits[:, :1].sigmoid()
    return torch.cat([background, (1 - background) * logits[:, 1:].softmax(1)], 1)


def _joined(coarse: Tensor, fine: Tensor) -> Tensor:
    return F.leaky_relu(fine + F.interpolate(coarse, fine.shape[2:], mode="bilinear").to(fine.dtype), SLOPE)
