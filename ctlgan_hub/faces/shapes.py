"""A style's face shape: by how much it multiplies each proportion of a face. It is kept in the style's facts."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ctlgan_hub.faces.average import average_face
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.neck import neck_widths
from ctlgan_hub.faces.proportions import PROPORTIONS, facing, measure
from ctlgan_hub.pictures.tensors import ramp

PARTS = (*PROPORTIONS, "neck_width")
LARGEST_CHANGE = math.log(2.5)

_STRANGE = 1.95  # the strangeness up to which one artwork's face may be its sitter's own
_BY_COUNT = 0.4  # that falls by this power of the number of artworks
_WHOLLY = 1.13  # so many times as strange is wholly the style's
_STRANGEST = 2.4  # of a learned shape; beyond it, a sitter stops looking human
_PLAINLY_SEEN = 0.9
_LEAST_CHANGE = 0.02
_LEAST_NECK_CHANGE = (0.12, 0.24)  # hair and collars narrow real necks too


def measure_faces(faces: Tensor) -> Tensor:
    """How each aligned face's `PARTS` depart from the average's, as logs. NaN for what cannot be seen."""
    points, sure = find_points(faces)
    departures = average_face().departures(measure(points))
    neck = neck_widths(faces, points) - average_face().neck + departures[:, PROPORTIONS.index("cheek_width")]
    return torch.cat([departures, neck[:, None]], 1).where((sure * facing(points) > _PLAINLY_SEEN)[:, None], torch.nan)


@torch.no_grad()
def learn_shape(artworks: Tensor) -> dict[str, float]:
    """From aligned artworks, each measured in a mirror too. It is empty if real sitters could have had their faces."""
    if not len(artworks):
        return {}
    departures = torch.stack([measure_faces(x).cpu() for x in (artworks, artworks.flip(3))]).nanmean(0)
    return shape_from(departures[departures[:, 0].isfinite()])


def shape_from(departures: Tensor) -> dict[str, float]:
    """What the rows of `measure_faces` have in common, as far as chance does not explain it."""
    if not len(departures):
        return {}
    changes = departures.nanquantile(0.5, 0).nan_to_num().clamp(-LARGEST_CHANGE, LARGEST_CHANGE)
    changes[-1] *= ramp(changes[-1].abs(), *_LEAST_NECK_CHANGE)
    usual = _STRANGE / len(departures) ** _BY_COUNT
    strangeness = average_face().strangeness(changes[:-1])
    changes *= ramp(strangeness, usual, _WHOLLY * usual) * _STRANGEST / strangeness.clamp(min=_STRANGEST)
    named = zip(PARTS, changes.tolist(), strict=True)
    return {part: round(math.exp(change), 2) for part, change in named if abs(change) > _LEAST_CHANGE}


def changes_of(facts: Mapping[str, Any]) -> list[float]:
    """The log of the shape's factor for each of `PARTS`. Facts may come from anyone, so nonsense counts as 1."""
    shape = facts.get("shape")
    factors = (shape.get(part) if isinstance(shape, Mapping) else None for part in PARTS)
    logs = (math.log(x) if isinstance(x, int | float) and x > 0 else 0.0 for x in factors)
    return [min(max(x, -LARGEST_CHANGE), LARGEST_CHANGE) for x in logs]


def describe_shape(shape: Mapping[str, float]) -> str:
    """
    Example:
        >>> describe_shape({"jaw_width": 0.9, "eye_width": 1.25})
        'Face shape: eye width +25%, jaw width -10%.'
    """
    largest_first = sorted(shape.items(), key=lambda item: -abs(item[1] - 1))
    parts = ", ".join(f"{part.replace('_', ' ')} {factor - 1:+.0%}" for part, factor in largest_first)
    return f"Face shape: {parts or 'none, so each face keeps its own'}."
