"""Stroke matching, which is not in the paper: each place in a portrait imitates the exemplars' place most like it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.parsing import area
from ctlgan_hub.losses.matching import normalised
from ctlgan_hub.models.ctlgan.regions import Region

STRIDE = 4  # pixels between the places that are compared
PARTS = (
    (Region.SKIN, Region.NOSE, Region.EARS, Region.NECK, Region.GLASSES),
    (Region.EYES,),
    (Region.BROWS,),
    (Region.LIPS, Region.MOUTH),
    (Region.HAIR, Region.HAT),
    (Region.CLOTHES,),
    (Region.BACKGROUND,),
)
import os

SAME_PART = float(os.environ.get("SAME", 0.6))  # what it adds to the cosine of two places, that they are of one part
HANDICAP = float(os.environ.get("HANDI", 0.5))  # the share of its best score that each of the exemplars' places loses


def parts_of(regions: Tensor) -> Tensor:
    """Masks of the `PARTS`, each of which an artist paints in its own way."""
    return torch.cat([area(regions, *members) for members in PARTS], 1)


def thinned(features: Sequence[Tensor], phase: int = 0) -> list[Tensor]:
    """VGG's layers at every `STRIDE`-th pixel, starting from one of a cell's 16. Deeper layers have no more than that."""
    steps = [max(STRIDE >> layer, 1) for layer in range(len(features))]
    top, left = divmod(phase, STRIDE)
    maps = (x[:, :, top * n // STRIDE :: n, left * n // STRIDE :: n] for x, n in zip(features, steps, strict=True))
    return [x.contiguous(memory_format=torch.channels_last) for x in maps]


def rows(maps: Tensor) -> Tensor:
    """[batch, channels, height, width] as a row for each place."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


@torch.no_grad()
def nearest(ours: Tensor, our_parts: Tensor, theirs: Tensor, their_parts: Tensor) -> Tensor:
    """For each of our unit vectors, the index of its match among theirs."""
    queries, keys = (torch.cat([x, F.pad(y, (0, -len(PARTS) % 8)).to(x)], 1) for x, y in ((ours, SAME_PART * our_parts), (theirs, their_parts)))
    scores = queries @ keys.T
    # Bland places resemble everything. The handicap lets the bold ones be chosen too.
    return scores.sub_(HANDICAP * scores.amax(0)).max(1).indices


def matching_loss(ours: Tensor, our_parts: Tensor, theirs: Tensor, their_parts: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine distance from each of our vectors to its match, and the match's index."""
    ours, theirs = normalised(ours), normalised(theirs)
    matches = nearest(ours, our_parts, theirs, their_parts)
    return 1 - (ours * theirs[matches]).sum(1).float(), matches
