"""Putting a painted face back into its picture."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageChops
from torch import Tensor

from ctlgan_hub.faces.align import Face, resample
from ctlgan_hub.faces.parsing import area, soften
from ctlgan_hub.models.ctlgan.regions import Region


def head_mask(regions: Tensor) -> Tensor:
    """The head, fading inwards from its outline and to nothing before the frame's edge, so that no seam shows."""
    head = 1 - area(regions, Region.BACKGROUND, Region.CLOTHES)
    head = (2 * soften(F.adaptive_avg_pool2d(head, 64), 5) - 1).clamp(0, 1)
    axis = torch.linspace(-1, 1, 64, device=regions.device)
    radius = torch.hypot(axis[:, None] / 0.97, axis / 0.85)
    fade = ((1 - radius) / 0.3).clamp(0, 1)
    return head * fade.square() * (3 - 2 * fade)


def paste(picture: Image.Image, portrait: Image.Image, mask: Image.Image, face: Face, scale: float) -> None:
    """Blend `portrait` into `picture`, which is `scale` times the size of the one that `face` was cut from."""
    forward = np.diag([scale, scale, 1]) @ face.transform
    side = portrait.width
    corners = (forward @ [[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])[:2]
    left, top = (max(math.floor(x), 0) for x in corners.min(1))
    right, bottom = (min(math.ceil(x), limit) for x, limit in zip(corners.max(1), picture.size, strict=True))
    if right <= left or bottom <= top:
        return
    back = np.linalg.inv(forward) @ [[1, 0, left], [0, 1, top], [0, 0, 1]]
    mask = ImageChops.multiply(mask.resize(portrait.size, Image.Resampling.BICUBIC), face.valid)
    painted, alpha = (resample(x, back, (right - left, bottom - top))[0] for x in (portrait, mask))
    picture.paste(painted, (left, top), alpha)
