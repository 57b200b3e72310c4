"""Pictures as tensors: [batch, 3, height, width] in [-1, 1], channels last in memory."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor


def from_bytes(pixels: Tensor) -> Tensor:
    """Convert uint8 [batch, height, width, 3]."""
    return pixels.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def to_tensor(pictures: Sequence[Image.Image], device: torch.device | str = "cpu") -> Tensor:
    """Stack RGB pictures of one size."""
    return from_bytes(torch.from_numpy(np.stack([np.asarray(picture) for picture in pictures])).to(device))


def to_bytes(batch: Tensor) -> Tensor:
    """The inverse of `from_bytes`."""
    return batch.detach().float().mul(127.5).add_(128).clamp_(0, 255).byte().permute(0, 2, 3, 1)


def to_pictures(batch: Tensor) -> list[Image.Image]:
    return [Image.fromarray(array) for array in to_bytes(batch).contiguous().cpu().numpy()]


def luminance(batch: Tensor) -> Tensor:
    """Rec. 601 luma, [batch, 1, height, width]."""
    return (0.299 * batch[:, 0:1]).add_(batch[:, 1:2], alpha=0.587).add_(batch[:, 2:3], alpha=0.114)


def ramp[Values: (Tensor, np.ndarray)](x: Values, start: float, whole: float) -> Values:
    """0 at `start` and 1 at `whole`, which may be the smaller, and flat beyond both."""
    return ((x - start) / (whole - start)).clip(0, 1)


def clamped(pictures: Tensor) -> Tensor:
    """To [-1, 1]. Beyond that, a gradient passes only if it leads back, so that no part is lost to white for good."""
    if not pictures.requires_grad:
        return pictures.clamp(-1, 1)
    beyond = pictures.detach() - pictures.detach().clamp(-1, 1)
    result = pictures - beyond
    result.register_hook(lambda gradient: gradient * (gradient * beyond >= 0))
    return result


def suits_opencv(batch: Tensor) -> bool:
    """OpenCV enlarges and blurs by torch's formulas, and four to ten times as fast, but only plain arrays."""
    return batch.is_cpu and batch.dtype == torch.float32 and not (batch.requires_grad or torch.compiler.is_exporting())


def by_planes(function: Callable[..., object], batch: Tensor, shape: Sequence[int]) -> Tensor:
    """An OpenCV function of each channel, whose results have that `shape`."""
    results = batch.new_empty(*batch.shape[:2], *shape)
    for plane, result in zip(batch.flatten(0, 1).numpy(), results.flatten(0, 1).numpy(), strict=True):
        function(plane, dst=result)
    return results


def blur(batch: Tensor, sigma: float) -> Tensor:
    """A Gaussian, as two depthwise passes."""
    reach, channels = round(2 * sigma), batch.shape[1]
    if suits_opencv(batch):
        settings = {"ksize": [2 * reach + 1] * 2, "sigmaX": sigma, "borderType": cv2.BORDER_REPLICATE}
        return by_planes(partial(cv2.GaussianBlur, **settings), batch, batch.shape[2:])
    offsets = torch.arange(-reach, reach + 1, dtype=torch.float32, device=batch.device)
    taps = (offsets.square() / (-2 * sigma**2)).softmax(0).repeat(channels, 1)
    rows = F.conv2d(F.pad(batch, [reach] * 4, "replicate"), taps[:, None, None], groups=channels)
    return F.conv2d(rows, taps[:, None, :, None], groups=channels)


def contact_sheet(rows: Sequence[Tensor]) -> Image.Image:
    """Lay out batches of equal-sized pictures, one batch a row."""
    height, width = rows[0].shape[2:]
    sheet = Image.new("RGB", (width * max(len(row) for row in rows), height * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, picture in enumerate(to_pictures(row)):
            sheet.paste(picture, (x * width, y * height))
    return sheet
