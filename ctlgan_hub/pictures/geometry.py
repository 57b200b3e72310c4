"""Sizes and places of pictures as tensors. A size is (width, height), as in Pillow."""

from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ctlgan_hub.pictures.tensors import by_planes, ramp, suits_opencv

Size = tuple[int, int]

SAME = np.eye(2, 3)
_OPENCV_MODES = {"bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
_WARP_FADE = (1.25, 1.0)  # beyond the frame that a warp is of


def size_of(pictures: Tensor) -> Size:
    return pictures.shape[3], pictures.shape[2]


def scaled(size: tuple[float, float], scale: float) -> Size:
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def resize(pictures: Tensor, size: Size, mode: str = "bilinear") -> Tensor:
    """Without aliasing."""
    if size == size_of(pictures):
        return pictures
    shrinks = size[0] < pictures.shape[3]
    if shrinks or not suits_opencv(pictures):
        return F.interpolate(pictures, size[::-1], mode=mode, antialias=shrinks)
    return by_planes(partial(cv2.resize, dsize=size, interpolation=_OPENCV_MODES[mode]), pictures, size[::-1])


def places(transform: Tensor, size: Size) -> Tensor:
    """Where a 2x3 `transform` takes each pixel's centre, [1, height, width, 2]. A picture runs from -1 to 1."""
    x, y = ((torch.arange(side, device=transform.device).to(transform) + 0.5) * 2 / side - 1 for side in size)
    return (x[:, None] * transform[:, 0] + transform[:, 2] + y[:, None, None] * transform[:, 1])[None]


def sample(pictures: Tensor, grid: Tensor, mode: str = "bilinear") -> Tensor:
    """`grid_sample`, reading the nearest pixel beyond the edge. MPS has neither its border padding nor its bicubic."""
    limit = 1 - 1 / grid.new_tensor(size_of(pictures))
    grid = grid.minimum(limit).maximum(-limit).expand(len(pictures), -1, -1, -1)
    return F.grid_sample(pictures, grid, "bilinear" if pictures.is_mps else mode, "reflection", align_corners=False)


def warped(pictures: Tensor, warp: Tensor, to_frame: np.ndarray = SAME) -> Tensor:
    """`warp` holds the (x, y) offsets to read from in some frame, and `to_frame` takes the pictures' places to it."""
    in_frame, own = (places(pictures.new_tensor(x), size_of(pictures)) for x in (to_frame, SAME))
    offsets = sample(warp, in_frame).permute(0, 2, 3, 1) * ramp(in_frame.abs().amax(3, keepdim=True), *_WARP_FADE)
    return sample(pictures, own + offsets @ pictures.new_tensor(np.linalg.inv(to_frame[:, :2])).T, "bicubic")
