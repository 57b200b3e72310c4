"""Sizes and places of pictures as tensors. A size is (width, height), as in Pillow."""

import torch
import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, int]


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[3], pictures.shape[2]


def scaled(size: tuple[float, float], scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resize(pictures: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    """Without aliasing."""
    if size == size_of(pictures):
        return pictures
    return F.interpolate(pictures, size[::-1], mode=mode, antialias=size[0] < pictures.shape[3])


def places(transform: Tensor, size: Size) -> Tensor:
    """Where a 2x3 `transform` takes each pixel's centre, [1, height, width, 2]. A picture runs from -1 to 1."""
    x, y = ((torch.arange(side).to(transform) + 0.5) * 2 / side - 1 for side in size)
    return (x[:, None] * transform[:, 0] + transform[:, 2] + y[:, None, None] * transform[:, 1])[None]
