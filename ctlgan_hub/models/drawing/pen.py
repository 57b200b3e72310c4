"""The network that sets the pen for a style code."""

import torch
from diffusers.configuration_utils import register_to_config
from torch import Tensor, nn

from ctlgan_hub.hub.cards import Card
from ctlgan_hub.models.hub import FORMAT_VERSION, HubModel
from ctlgan_hub.pen.marks import Marks

_USAGE = "from ctlgan_hub.models.drawing.pen import Pen\n\nmodel = Pen.from_pretrained({source})"
_WIDTHS = (1.0, 6.0)


class Pen(HubModel):
    """From style codes to the `Marks` of the drawings that have such codes, with the logarithm of their width.

    Example:
        >>> Pen()(torch.zeros(2, 10)).shape
        torch.Size([2, 7])
    """

    card = Card(
        "Reads line width, solid black, greys, softness, shading and grain from a style code.",
        "None: it is trained from nothing.",
        _USAGE,
        drawing=True,
    )

    @register_to_config
    def __init__(self, code_size: int = 10, width: int = 64, format_version: int = FORMAT_VERSION) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(code_size, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, len(Marks._fields)),
        )

    def forward(self, codes: Tensor) -> Tensor:
        with torch.autocast(codes.device.type, enabled=False):
            return self.layers(codes)

    @torch.no_grad()
    def marks(self, code: Tensor) -> Marks:
        """Those of one code, which are ones that a pen can make however strange the code is."""
        found = self(code.to(self.device)).nan_to_num()
        return Marks(found[0].exp().clamp(*_WIDTHS).item(), *found[1:].clamp(0, 1).tolist())
