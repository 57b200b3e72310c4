"""Stroke matching, which is not in the paper: each place in a portrait imitates the exemplars' place most like it."""

from collections.abc import Sequence

import torch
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

OTHER_PART = 1.0  # what it takes from the cosine of two places, that they are of different parts
OTHER_SHADE = 0.12  # and what each squared step between their shadings takes
_FAINTEST_SHADE = 0.05
HANDICAP = 0.5  # the share of its best score that each of the exemplars' places loses


def parts_of(regions: Tensor) -> Tensor:
    """Masks of the `PARTS`, each of which an artist paints in its own way."""
    return torch.cat([area(regions, *members) for members in PARTS], 1)


def thinned(features: Sequence[Tensor], phase: int = 0) -> list[Tensor]:
    """VGG's layers at every `STRIDE`-th pixel, which `phase` chooses among a cell's 16."""
    steps = [max(x.shape[2] // features[2].shape[2], 1) for x in features]  # the third layer is at that stride already
    top, left = divmod(phase, STRIDE)
    # A slice's gradient is laid out in the order of its axes, and VGG's backward pass is slow unless channels are last.
    maps = (x.permute(0, 2, 3, 1) for x in features)
    kept = (x[:, top * n // STRIDE :: n, left * n // STRIDE :: n] for x, n in zip(maps, steps, strict=True))
    return [x.contiguous().permute(0, 3, 1, 2) for x in kept]


def rows(maps: Tensor) -> Tensor:
    """[batch, channels, height, width] as a row for each place."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def shading(tones: Tensor, parts: Tensor) -> Tensor:
    """How light each place is for its part, in standard deviations. Both are [..., places, 1 or parts]."""
    weights = parts / (parts.sum(-2, keepdim=True) + 1e-3)
    offsets = tones - (weights * tones).sum(-2, keepdim=True)
    scores = offsets / ((weights * offsets.square()).sum(-2, keepdim=True).sqrt() + _FAINTEST_SHADE)
    return (parts * scores.clamp(-2, 2))[..., :-1].sum(-1, keepdim=True)  # the background is not the photo's


def paired_cues(ours: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor]:
    """From rows of parts and then a `shading`, two sets of rows whose products say how well two places go together.

    That is minus their weighted squared distance, 2ab - b^2, apart from what is the same for every match. So a place
    on the outline between two parts is matched with another on such an outline.
    """
    ones = torch.ones_like(ours[:, :-1])
    weights = torch.cat([OTHER_PART / 2 * ones, OTHER_SHADE * (1 - ours[:, -2:-1])], 1)
    return torch.cat([2 * weights * ours, -weights], 1), torch.cat([theirs, theirs.square()], 1)


@torch.no_grad()
def nearest(ours: Tensor, our_cues: Tensor, theirs: Tensor, their_cues: Tensor) -> Tensor:
    """For each of our unit vectors, the index of its match among theirs."""
    queries, keys = paired_cues(our_cues, their_cues)
    scores = torch.cat([ours, queries.to(ours)], 1) @ torch.cat([theirs, keys.to(theirs)], 1).T
    # Bland places resemble everything. The handicap lets the bold ones be chosen too.
    return scores.sub_(HANDICAP * scores.amax(0)).max(1).indices


def matching_loss(ours: Tensor, our_cues: Tensor, theirs: Tensor, their_cues: Tensor) -> tuple[Tensor, Tensor]:
    """The cosine distance from each of our vectors to its match, and the match's index."""
    ours, theirs = normalised(ours), normalised(theirs)
    matches = nearest(ours, our_cues, theirs, their_cues)
    return 1 - (ours * theirs[matches]).sum(1).float(), matches
