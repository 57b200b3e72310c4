"""The terms that a generator which starts from a base adds to the paper's objective."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ctlgan_hub.losses import drawing_guides as guides
from ctlgan_hub.losses.groups import CLOTHES, HAIR, SKIN, group_shares
from ctlgan_hub.losses.likeness import content_loss, detail_loss
from ctlgan_hub.losses.matching import (
    CueWeights,
    cell_means,
    cues,
    descriptors,
    match_references,
    reference_matching_loss,
)
from ctlgan_hub.losses.texture import gram_loss, grams
from ctlgan_hub.losses.underdrawing import line_loss
from ctlgan_hub.trainers.drawing.recipes import DrawingSettings
from ctlgan_hub.trainers.harness import Progress, weighted

BACKGROUND = 2.0  # a weight that no flag sets
# Factors on a flag's weight.
UNDERDRAWING = (1.0, 0.4)  # at the start and at the end
LINES = 5.0
COVERAGE = 0.2
CONTENT = 2.0

HAIR_AND_CLOTHES = 0.3  # their share of the face's weight in the terms of likeness
CUES = CueWeights(region=0.49, place=0.49, tone=0.49)


def underdrawing_terms(
    settings: DrawingSettings, raw: Tensor, targets: Tensor, solid: Tensor, regions: Tensor, progress: Progress
) -> dict[str, Tensor]:
    """The unclamped drawings against the `targets` of a `ToneUnderdrawing`."""
    weight = settings.underdrawing
    return weighted(
        underdrawing=(progress.between(*UNDERDRAWING) * weight, guides.underdrawing_loss(raw, targets, solid)),
        lines=(LINES * weight, line_loss(raw, targets, guides.around_face(regions))),
        coverage=(COVERAGE * weight, guides.coverage_loss(raw.clamp(-1, 1), targets)),
        features=(settings.keep_features, guides.mouth_and_eyes_loss(raw, targets, regions)),
        background=(BACKGROUND, guides.background_loss(raw, regions)),
    )


def style_terms(
    settings: DrawingSettings,
    source: Sequence[Tensor],
    fake: Sequence[Tensor],
    real: Sequence[Tensor],
    ours: tuple[Tensor, Tensor],
    theirs: tuple[Tensor, Tensor],
) -> dict[str, Tensor]:
    """From VGG features of the photos, the drawings and the references, and each side's regions and tones."""
    with torch.no_grad():
        our_cues, their_cues = (cues(regions, cell_means(tones)) for regions, tones in (ours, theirs))
        matches = match_references(
            descriptors(source) + descriptors(fake), our_cues, descriptors(real), their_cues, CUES
        )
    return weighted(
        matching=(settings.matching, reference_matching_loss(fake, real, matches)),
        gram=(settings.gram, gram_loss([*map(grams, fake)], [*map(grams, real)])),
    )


def sitter_terms(
    settings: DrawingSettings,
    photos: Tensor,
    drawn: Tensor,
    source: Sequence[Tensor],
    fake: Sequence[Tensor],
    regions: Tensor,
) -> dict[str, Tensor]:
    masks = group_shares(regions)
    face = masks[:, SKIN, None] + HAIR_AND_CLOTHES * (masks[:, HAIR, None] + masks[:, CLOTHES, None])
    return weighted(
        content=(CONTENT * settings.content, content_loss(source, fake, face)),
        detail=(settings.detail, detail_loss(photos, drawn.expand_as(photos), face)),
    )
