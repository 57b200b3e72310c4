"""A face's proportions: measuring them on its landmarks, and moving the landmarks to change them.

Both are done on the face turned to the front, so neither depends on its pose.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.models import landmarker as at
from ctlgan_hub.models.landmarker import BROW, EYE, LIPS, MOUTH, NOSE, OUTLINE, SIDE, both
from ctlgan_hub.pictures.tensors import ramp

PROPORTIONS = (
    "eye_width",
    "eye_height",
    "eye_spacing",
    "brow_height",
    "nose_length",
    "nose_width",
    "nose_to_mouth",
    "mouth_width",
    "lip_height",
    "chin_length",
    "cheek_width",
    "jaw_width",
    "chin_width",
)
CUES = ("turn", "nod", "smile", "gape")  # of pose and expression, which bend what is measured

_PROFILE = (0.85, 0.6)  # sines of the head's turn: where proportions cannot be seen, and where they all can
_TURNED = (0.15, 0.5)  # the same: where the far eye and the mouth near the face's outline, and where they are on it
_GRIN = (0.0, 0.2)  # gapes: where a mouth can be narrowed in full, and not at all
_CORNERS, _UPPER_LID, _LOWER_LID = EYE[::4], EYE[1:4], EYE[5:]
_CHEEK, _JAW, _BESIDE_CHIN = OUTLINE[3:4], OUTLINE[5:7], OUTLINE[8:9]
# Points on the outside of the lips, and the nearest on the inside.
_OUTER = [*both([*MOUTH[1:3], *MOUTH[5:]]), at.LIP_TOP, at.LIP_BOTTOM]
_INNER = [*both([MOUTH[3]] * 2 + [MOUTH[4]] * 2), at.MOUTH_TOP, at.MOUTH_BOTTOM]


def frontal(points: Tensor) -> tuple[Tensor, Tensor]:
    """Landmarks in the face's own axes, from between its eyes; and those axes, as the rows of [batch, 3, 3]."""
    centred = points - points[:, both(_CORNERS)].mean(1, keepdim=True)
    across = F.normalize((centred[:, SIDE : 2 * SIDE] - centred[:, :SIDE]).sum(1))
    away = F.normalize(across.cross(centred[:, at.CHIN], 1))
    axes = torch.stack([across, away.cross(across, 1), away], 1)
    return centred @ axes.mT, axes


def facing(points: Tensor) -> Tensor:
    """For each face: 0 in profile, and 1 if it shows both of its sides."""
    return ramp(frontal(points)[1][:, 0, 2].abs(), *_PROFILE)


def measure(points: Tensor) -> Tensor:
    """For each face, the logs of its `PROPORTIONS` against its size, and then its `CUES`."""
    front, axes = frontal(points)
    x, y, _ = front.unbind(2)

    def width(side: range) -> Tensor:
        left, right = x[:, both(side)].chunk(2, 1)
        return (right - left).mean(1)

    def level(side: range) -> Tensor:
        return y[:, both(side)].mean(1)

    lengths = {
        "eye_width": (width(_CORNERS[:1]) - width(_CORNERS[1:])) / 2,
        "eye_height": level(_LOWER_LID) - level(_UPPER_LID),
        "eye_spacing": width(_CORNERS),
        "brow_height": level(_UPPER_LID) - level(BROW),
        "nose_length": y[:, at.NOSE_BASE],
        "nose_width": width(NOSE[:1]),
        "nose_to_mouth": y[:, at.MOUTH_TOP] - y[:, at.NOSE_BASE],
        "mouth_width": width(MOUTH[:1]),
        "lip_height": y[:, at.MOUTH_TOP] - y[:, at.LIP_TOP] + y[:, at.LIP_BOTTOM] - y[:, at.MOUTH_BOTTOM],
        "chin_length": y[:, at.CHIN] - y[:, at.MOUTH_BOTTOM],
        "cheek_width": width(_CHEEK),
        "jaw_width": width(_JAW),
        "chin_width": width(_BESIDE_CHIN),
    }
    height = lengths["nose_length"] + lengths["nose_to_mouth"] + lengths["chin_length"]  # with the mouth closed
    size = (height * lengths["cheek_width"]).clamp(min=1e-6).sqrt()
    shares = torch.stack([lengths[name] for name in PROPORTIONS], 1) / size[:, None]
    smile = (y[:, at.MOUTH_TOP] - level(MOUTH[:1])) / size
    gape = (y[:, at.MOUTH_BOTTOM] - y[:, at.MOUTH_TOP]) / size
    cues = torch.stack([axes[:, 0, 2].square(), axes[:, 1, 2], smile, gape], 1)
    return torch.cat([shares.clamp(min=0.01).log(), cues], 1)


def reshaped(points: Tensor, changes: Tensor) -> Tensor:
    """Landmarks in the same pose, with `changes` added to the logs of their proportions."""
    front, axes = frontal(points)
    x, y, _ = front.unbind(2)
    gain = dict(zip(PROPORTIONS, changes.expm1()[:, :, None].unbind(1), strict=True))

    def beyond(start: Tensor, end: Tensor) -> Tensor:
        return y.minimum(end).maximum(start) - start

    def below(upper: range, lower: range) -> Tensor:
        start, end = (y[:, both(side)].mean(1, keepdim=True) for side in (upper, lower))
        return beyond(start, end) / (end - start).clamp(min=1e-3)

    # The outline and the nose stretch, band by band.
    rows = [torch.zeros_like(y[:, :1]), *y[:, [at.NOSE_BASE, at.MOUTH_TOP, at.MOUTH_BOTTOM, at.CHIN], None].unbind(1)]
    bands = zip(("nose_length", "nose_to_mouth", "mouth_width", "chin_length"), rows, rows[1:], strict=False)
    dy = torch.stack([gain[name] * beyond(start, end) for name, start, end in bands]).sum(0)
    widening = gain["cheek_width"].lerp(gain["jaw_width"], below(_CHEEK, _JAW))
    dx = x * widening.lerp(gain["chin_width"], below(_JAW, _BESIDE_CHIN))
    nose = [*both(NOSE), at.BRIDGE, at.RIDGE, at.NOSE_TIP, at.NOSE_BASE]
    dx[:, nose] = gain["nose_width"] * x[:, nose]

    # The mouth and the eyes are scaled whole, which keeps their expression.
    dx[:, LIPS] = gain["mouth_width"] * x[:, LIPS]
    dy[:, LIPS] = dy[:, [at.MOUTH_TOP]] + gain["mouth_width"] * (y[:, LIPS] - y[:, [at.MOUTH_TOP]])
    dy[:, _OUTER] += (gain["lip_height"] - gain["mouth_width"]) * (y[:, _OUTER] - y[:, _INNER])
    for first in (0, SIDE):
        eye, brow, lid, corners = ([first + n for n in part] for part in (EYE, BROW, _UPPER_LID, _CORNERS))
        centre_x, centre_y = front[:, corners, :2].mean(1, keepdim=True).unbind(2)
        dx[:, eye] = gain["eye_spacing"] * centre_x + gain["eye_width"] * (x[:, eye] - centre_x)
        dy[:, eye] = gain["eye_height"] * (y[:, eye] - centre_y)
        dx[:, brow] = gain["eye_spacing"] * centre_x + gain["eye_width"] * (x[:, brow] - centre_x) / 3
        gap = y[:, brow].mean(1, keepdim=True) - y[:, lid].mean(1, keepdim=True)
        dy[:, brow] = dy[:, lid].mean(1, keepdim=True) + gain["brow_height"] * gap
        temple = [first + n for n in OUTLINE[:3]]
        dx[:, temple] = (dx[:, temple] + dx[:, eye[:1]]) / 2
    dy[:, at.FOREHEAD] = dy[:, both(BROW)].mean(1)
    dy[:, both(OUTLINE[:2])] = dy[:, [at.FOREHEAD]] * y.new_tensor([1, 0.6, 1, 0.6])
    return points + torch.stack([dx, dy], 2) @ axes[:, :2]


def sparing_grins(changes: Tensor, measures: Tensor) -> Tensor:
    """`changes`, narrowing a mouth less the more it is open, since a narrowed grin is a sneer."""
    mouth = changes.new_tensor([name == "mouth_width" for name in PROPORTIONS])
    return changes - mouth * changes.clamp(max=0) * ramp(measures[:, [len(PROPORTIONS) + CUES.index("gape")]], *_GRIN)


def within_outline(points: Tensor, moved: Tensor) -> Tensor:
    """`moved`, with the far side of a turned head kept from moving sideways, which would make its outline bulge."""
    across = frontal(points)[1][:, :1]
    away = across[:, :, 2:]
    sides = points.new_tensor([-1] * SIDE + [1] * SIDE + [0] * (at.POINTS - 2 * SIDE))[:, None]
    return moved - ramp(sides * away, *_TURNED) * ((moved - points) @ across.mT) * across
