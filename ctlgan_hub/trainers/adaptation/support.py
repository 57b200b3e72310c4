"""Where in the frame the exemplars have something to imitate. Tight crops show no rim and no background."""

import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import area, enlarge
from ctlgan_hub.losses.texture import EDGE
from ctlgan_hub.models.ctlgan.regions import Region
from ctlgan_hub.trainers.adaptation.sources import Artworks

RIM = 16  # pixels from the frame, in which VGG's features are mostly of its own zero padding
ENOUGH_COVERAGE = 0.25  # the share of the exemplars that must reach a part of the rim
LEAST_BACKGROUND = 0.06  # of the frame; exemplars that show less teach little about one, and at half of it, nothing


class Support:
    """What the exemplars show of the frame.

    Attributes:
        coverage: The share of them that cover each pixel.
        bare_rim: A mask of the rim that too few of them reach.
        bare_edge: Its outermost pixels.
        no_background: From 0 to 1, how nearly they show no background.
    """

    def __init__(self, art: Artworks) -> None:
        self.coverage = art.valid.mean(0, keepdim=True)
        rim, edge = (F.pad(0 * self.coverage[:, :, n:-n, n:-n], [n] * 4, value=1) for n in (RIM, EDGE))
        self.bare_rim = rim * (1 - self.coverage / ENOUGH_COVERAGE).relu()
        self.bare_edge = self.bare_rim * edge
        background = float((enlarge(area(art.regions, Region.BACKGROUND)) * art.valid).mean())
        self.no_background = min(max(2 - 2 * background / LEAST_BACKGROUND, 0), 1)

    def mask(self, regions: Tensor, faceless: bool) -> Tensor:
        """Of pictures with these `regions`."""
        background = enlarge(area(regions, Region.BACKGROUND))
        return (1 - self.bare_rim) * (1 - (0 if faceless else self.no_background) * background)
