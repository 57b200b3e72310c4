"""Labelled faces, held on the device: as they are, painted and redrawn. Each draw reshapes, moves and recolours one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ctlgan_hub import pretrained
from ctlgan_hub.devices import fast_precision
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.faces.proportions import PROPORTIONS, reshaped
from ctlgan_hub.models.built_in import encoder_for
from ctlgan_hub.models.landmarker import EYE, MOUTH, WINDOW, WINDOW_DROP, WINDOW_HALF, both, mirrored
from ctlgan_hub.pictures.flow import carried
from ctlgan_hub.pictures.geometry import places
from ctlgan_hub.pictures.tensors import blur, from_bytes, luminance, to_bytes
from ctlgan_hub.styles.load import load_style
from ctlgan_hub.trainers.augment import restyle
from ctlgan_hub.trainers.data import read_square
from ctlgan_hub.trainers.landmarks.toons import toon

LABELS = "landmarks.npz"
_AT_ONCE = 8
_GRID, _REACH = 28, 0.3
_RESHAPED = 0.75  # of the faces
# The mean and the deviation of a change to the log of a proportion. Eyes also grow and shrink whole.
_CHANGES = {"eye_spacing": (0.0, 0.1), "cheek_width": (0.0, 0.1), "eye_width": (0.0, 0.06), "nose_length": (0.0, 0.22)}
_CHANGES |= {"nose_width": (-0.1, 0.25), "mouth_width": (-0.12, 0.28), "jaw_width": (-0.04, 0.12)}
_CHANGES |= {"chin_length": (-0.17, 0.36), "nose_to_mouth": (-0.03, 0.27), "chin_width": (-0.08, 0.22)}
_OTHER_CHANGES, _EYE_SIZE = (-0.03, 0.2), (0.08, 0.2)
_ZOOM, _TURN, _SHIFT = 0.11, 0.1, 0.05


def read_labelled(folder: str) -> tuple[list[Image.Image], np.ndarray]:
    """The faces that label_landmarks.py labelled, and their points."""
    if not Path(folder, LABELS).is_file():
        raise CtlganError(f"{folder} has no {LABELS}: label it with label_landmarks.py")
    labels = np.load(Path(folder, LABELS))
    return [read_square(Path(folder, name)) for name in labels["names"]], labels["points"].astype(np.float32)


class LabelledFaces:
    def __init__(self, folders: Sequence[str], copies: int, seed: int, device: torch.device) -> None:
        """The faces are joined by `copies` paintings, as many crude artworks, and three times as many cartoons."""
        if not folders:
            raise CtlganError("--faces must name at least one folder of labelled faces")
        read = [read_labelled(folder) for folder in folders]
        faces, points = [face for x, _ in read for face in x], np.concatenate([x for _, x in read])
        rng = np.random.default_rng(seed)
        drawn, restyled, painted = (rng.integers(len(faces), size=n) for n in (3 * copies, copies, copies))
        toons = [toon(faces[row], points[row], rng) for row in drawn]
        pictures = [*faces, *(x for x, _ in toons), *(restyle(faces[row], rng) for row in restyled)]
        pixels = torch.from_numpy(np.stack(pictures)).to(device)
        self.pixels = torch.cat([pixels, _painted(pixels[painted.tolist()])])
        labels = [*points, *(x for _, x in toons), *points[restyled], *points[painted]]
        self.points = torch.from_numpy(np.stack(labels))
        # Each kind is drawn by the root of its count, so that a few artworks are not lost among the photos.
        counts = torch.tensor([*(len(x) for x, _ in read), len(drawn), len(restyled), len(painted)])
        self.chances = counts.rsqrt().repeat_interleave(counts)

    def batch(self, count: int) -> tuple[Tensor, Tensor]:
        """Pictures and their points, whose mean depth is 0."""
        rows, half = self.chances.multinomial(count, replacement=True), count // 2
        pictures, points = from_bytes(self.pixels[rows]), self.points[rows]
        pictures[:half], points[:half] = pictures[:half].flip(3), mirrored(points[:half])
        with torch.autocast(pictures.device.type, enabled=False):
            pictures, points = _moved(pictures, points)
            return _recoloured(pictures), points


@torch.no_grad()
def _painted(pixels: Tensor) -> Tensor:
    """An equal share in each built-in style."""
    names, paintings = pretrained.built_in_styles(), []
    for name, share in zip(names, pixels.chunk(len(names)), strict=False):
        style = load_style(name).to(pixels.device)
        with fast_precision(pixels.device):
            for photos in map(from_bytes, share.split(_AT_ONCE)):
                paintings.append(to_bytes(style(*encoder_for(photos)(photos))))
    return torch.cat(paintings)


def _random_changes(count: int) -> Tensor:
    mean, deviation = torch.tensor([_CHANGES.get(name, _OTHER_CHANGES) for name in PROPORTIONS]).T
    changes = mean + deviation * torch.randn(count, len(PROPORTIONS)).clamp(-2, 2)
    column = PROPORTIONS.index
    changes[:, [column("eye_width"), column("eye_height")]] += torch.normal(*_EYE_SIZE, (count, 1)).clamp(max=0.45)
    changes[:, [column("jaw_width"), column("chin_width")]] += changes[:, [column("cheek_width")]]
    return changes * (torch.rand(count, 1) < _RESHAPED)


def _random_windows(points: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and half sides, as x + iy, of windows that are aligned about as well as an artwork's is."""
    flat = torch.complex(points[:, :, 0], points[:, :, 1])
    left, right = flat[:, both(EYE)].unflatten(1, (2, -1)).mean(2).split(1, 1)
    down = flat[:, both(MOUTH[:1])].mean(1, keepdim=True) - (left + right) / 2
    zoom, turn, x, y = torch.randn(4, len(points), 1)
    half = torch.maximum(2 * (right - left).abs(), 1.8 * down.abs()) * (_ZOOM * zoom).exp()
    half = torch.polar(half, (right - left).angle() + _TURN * turn)
    centre = (left + right) / 2 + 0.1 * down + _SHIFT * torch.complex(x, y)
    return centre + 1j * WINDOW_DROP * half, WINDOW_HALF * half


def _moved(pictures: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """With other proportions, in the landmarker's window. `points` come on the CPU."""
    wanted = reshaped(points, _random_changes(len(points)))
    centre, half = _random_windows(wanted)
    edge = torch.linspace(-1, 1, _GRID) * (1 - 1 / WINDOW)  # from the first pixel's centre to the last one's
    cells = torch.view_as_real(centre + half * (edge + 1j * edge[:, None]).flatten())
    depths = (wanted[:, :, 2:] - wanted[:, :, 2:].mean(1, keepdim=True)) / half.abs()[:, None]
    # Each copy to a GPU waits for it, so they are all made before its work begins.
    given = points[:, :, :2], wanted[:, :, :2], cells, depths, centre, half
    start, end, cells, depths, centre, half = (x.to(pictures.device) for x in given)

    grid = carried(cells, end, start, _REACH).mT.unflatten(2, (_GRID, _GRID))
    grid = F.interpolate(grid, WINDOW, mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    reached = (torch.view_as_complex(carried(start, start, end, _REACH).contiguous()) - centre) / half
    moved = F.grid_sample(pictures, grid, padding_mode="reflection", align_corners=False)
    return moved, torch.cat([torch.view_as_real(reached), depths], 2)


def _recoloured(pictures: Tensor) -> Tensor:
    """Other light, colour, focus and grain, and sometimes a patch that hides a part."""
    count, device = len(pictures), pictures.device

    def uniform(low: float, high: float, chance: float = 1.0, channels: int = 1) -> Tensor:
        values = torch.empty(count, channels, 1, 1, device=device).uniform_(low, high)
        return values * (torch.rand(count, 1, 1, 1, device=device) < chance)

    pictures = pictures.lerp(blur(pictures, 1.5), uniform(0.5, 1, 0.2))
    pictures = pictures.lerp(luminance(pictures), uniform(-0.7, 1.4, 0.5).clamp(max=1))
    light = ((pictures + 1) / 2).clamp(1e-3, 1) ** uniform(-0.6, 0.7, 0.6).exp()
    pictures = 2 * (light * (1 + uniform(-0.25, 0.15, 0.35, 3)) + uniform(-0.05, 0.15, 0.2, 3)) - 1
    x, y = places(torch.eye(2, 3, device=device), (WINDOW, WINDOW)).unbind(3)
    hidden = ((x - uniform(-1, 1)).abs() < uniform(0.1, 0.4, 0.25)) & ((y - uniform(-1, 1)).abs() < uniform(0.1, 0.4))
    pictures = torch.where(hidden, uniform(-1, 1, channels=3), pictures)
    return (pictures + uniform(0, 0.1, 0.3) * torch.randn_like(pictures)).clamp(-1, 1)
