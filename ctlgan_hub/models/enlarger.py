"""The network that doubles a painting's size and keeps its lines clean. It serves every style."""

import torch
import torch.nn.functional as F
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.models.layers import SLOPE

_USAGE = "from ctlgan_hub.models.enlarger import Enlarger\n\nmodel = Enlarger.from_pretrained({source})"


class Enlarger(HubModel):
    """Sub-pixel convolution (Shi et al. 2016) on brightness alone, so that it can change no colour.

    Example:
        >>> Enlarger()(torch.zeros(1, 1, 40, 30)).shape
        torch.Size([1, 1, 80, 60])
    """

    card = Card(
        "Doubles the size of a painting, and keeps its lines clean.", "None: it is trained from nothing.", _USAGE
    )

    @register_to_config
    def __init__(self, width: int = 32, depth: int = 2, format_version: int = FORMAT_VERSION) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, width, 5)
        self.middle = nn.ModuleList(nn.Conv2d(width, width, 3) for _ in range(depth))
        self.last = nn.Conv2d(width, 4, 3)
        self.reach = depth + 3  # pixels of the input, to each side, that an output pixel depends on
        self.to(memory_format=torch.channels_last)

    def forward(self, grey: Tensor) -> Tensor:
        x = self.first(F.pad(grey, [self.reach] * 4, "replicate"))
        for layer in (*self.middle, self.last):
            x = layer(F.leaky_relu_(x, SLOPE))
        return F.pixel_shuffle(grey + x, 2)
