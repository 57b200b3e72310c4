"""Giving the faces in a result's views another shape. It comes before painting, so no stroke is stretched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.faces.caricature import exaggeration
from ctlgan_hub.faces.landmarks import find_points
from ctlgan_hub.faces.neck import neck_sides
from ctlgan_hub.faces.proportions import facing, measure, reshaped, sparing_grins, within_outline
from ctlgan_hub.faces.shapes import LARGEST_CHANGE
from ctlgan_hub.pictures.flow import carried, flowed
from ctlgan_hub.pictures.geometry import SAME, places, resize
from ctlgan_hub.pictures.tensors import from_bytes, ramp
from ctlgan_hub.pipelines.views import View

# Lengths are in the aligned frame, which runs from -1 to 1.
_REACH = 0.3
_FADE = (1.6, 1.0)  # from the face's middle: where the flow ends, and where it is whole
_MIDDLE = 0.2  # down
_TO_FLOW = np.array([[1, 0, 0], [0, 1, -_MIDDLE]]) / _FADE[0]
_GRID, _SMOOTHED = 96, 384  # the sides at which the flow is worked out, and read


class Reshaping(NamedTuple):
    """
    Attributes:
        changes: To the log of each of a shape's `PARTS`.
        exaggerate: The amount of caricature.
    """

    changes: Sequence[float]
    exaggerate: float


def reshaped_views(
    views: Sequence[View], wanted: Reshaping, strength: float | Tensor, device: torch.device
) -> list[View]:
    """One result's views. In a whole photo, each face moves in every view that shows it, so that they still agree."""
    moved, to_result = list(views), [_to_result(view) for view in views]
    for own, sitter in enumerate(views):
        if sitter.face is None or sitter.frame == "photo":
            continue
        offsets = _offsets(from_bytes(sitter.face.to(device)), wanted, strength).cpu()
        to_flow = _TO_FLOW @ np.vstack([sitter.to_face, [0, 0, 1]]) @ np.linalg.inv(to_result[own])
        moved = [
            x._replace(pixels=flowed(x.pixels, offsets, to_flow @ step))
            for x, step in zip(moved, to_result, strict=True)
        ]
        face = moved[own].pixels if sitter.frame == "face" else flowed(sitter.face, offsets, _TO_FLOW)
        moved[own] = moved[own]._replace(face=face)
    return moved


def _to_result(view: View) -> np.ndarray:
    """3x3, from a view that runs from -1 to 1, to its result's pixels."""
    (x, y), (left, top) = np.array(view.size) / 2, view.corner
    return np.array([[x, 0, left + x], [0, y, top + y], [0, 0, 1]])


def _offsets(face: Tensor, wanted: Reshaping, strength: float | Tensor) -> Tensor:
    """The flow, as `flowed` takes it. It fades for a face in profile, and for one whose landmarks are in doubt."""
    points, sure = find_points(face)
    measures = measure(points)
    changes = points.new_tensor([wanted.changes]) + wanted.exaggerate * F.pad(exaggeration(measures), (0, 1))
    changes = strength * (sure * facing(points))[:, None] * changes.clamp(-LARGEST_CHANGE, LARGEST_CHANGE)
    target = within_outline(points, reshaped(points, sparing_grins(changes[:, :-1], measures)))
    neck = changes[:, -1]
    start, end = points[:, :, :2], target[:, :, :2]
    sides = neck_sides(points, 0 * neck), neck_sides(points, neck)
    # The neck gives way to a chin that grows, and is left longer by one that shrinks.
    drop = (neck_sides(target, neck) - sides[1]).clamp(min=0) * points.new_tensor([0, 1])
    start, end = torch.cat([start, sides[0]], 1), torch.cat([end, sides[1] + drop], 1)

    grid = places(points.new_tensor(SAME), (_GRID, _GRID))
    cells = (_FADE[0] * grid + grid.new_tensor([0, _MIDDLE])).flatten(1, 2)
    offsets = (carried(cells, end, start, _REACH) - cells).view_as(grid) / _FADE[0]
    offsets = resize(offsets.permute(0, 3, 1, 2), (_SMOOTHED, _SMOOTHED), "bicubic")
    radius = _FADE[0] * places(points.new_tensor(SAME), (_SMOOTHED, _SMOOTHED)).norm(dim=3)
    return offsets * ramp(radius + 2 * _FADE[0] / _SMOOTHED, *_FADE)
