"""A smooth warp of the plane that takes some points to others, and pictures read through one."""

import numpy as np
import torch
from torch import Tensor

from ctlgan_hub.pictures.geometry import SAME, places, sample
from ctlgan_hub.pictures.tensors import from_bytes, to_bytes

_STEPS = 4
_SLACK = 2e-4  # by which points that pull against each other give way
_DOUBLINGS = 23  # enough for a hundred points at that slack
_GIVE = 0.4  # the share of its distance from the picture's edge that a pixel may move
_AT_ONCE = 2**20  # pixels


def carried(places: Tensor, start: Tensor, end: Tensor, reach: float) -> Tensor:
    """Where `places` go as the points `start` travel to `end`. All are [batch, count, 2].

    They travel in steps, each a Matérn spline, because one long step would fold the plane over. The warp dies away at
    a few times `reach` from the points.
    """

    def pull(these: Tensor, points: Tensor) -> Tensor:
        x, y = (these[..., None, axis] - points[..., None, :, axis] for axis in (0, 1))
        distance = (x * x + y * y).sqrt_().div_(reach)
        return (-distance).exp_().mul_(distance + 1)

    step = (end - start) / _STEPS
    path = torch.stack([start + done * step for done in range(_STEPS)])
    weights = _solve(pull(path, path).double(), step.double()).float()
    for done in range(_STEPS):
        places = places + pull(places, path[done]) @ weights[done]
    return places


def flowed(pixels: Tensor, offsets: Tensor, to_frame: np.ndarray) -> Tensor:
    """uint8 [1, height, width, 3], with each pixel read from further on by `offsets`, [1, 2, side, side].

    They are those of a frame, to which the 2x3 `to_frame` takes the picture, and must be 0 on its rim. Near the
    picture's edge they give way, so that nothing is read from beyond it.
    """
    size = np.array([pixels.shape[2], pixels.shape[1]])
    back = np.linalg.inv(np.vstack([to_frame, [0, 0, 1]]))[:2]
    reach = abs(back[:, :2]).sum(1)
    low, high = (((back[:, 2] + side * reach).clip(-1, 1) + 1) * size / 2 for side in (-1, 1))
    (left, top), (right, bottom) = np.floor(low).astype(int).tolist(), np.ceil(high).astype(int).tolist()
    if left == right or top == bottom:
        return pixels
    window, strips = from_bytes(pixels[:, top:bottom, left:right]), []
    half, middle = np.array([right - left, bottom - top]) / size, np.array([right + left, bottom + top]) / size - 1
    for start in range(top, bottom, rows := max(_AT_ONCE // (right - left), 1)):
        count = min(rows, bottom - start)
        level = (2 * start + count) / size[1] - 1
        strip = np.array([[half[0], 0, middle[0]], [0, count / size[1], level], [0, 0, 1]])
        own, in_frame = (places(window.new_tensor(x @ strip), (right - left, count)) for x in (SAME, to_frame))
        moves = sample(offsets, in_frame).permute(0, 2, 3, 1) @ window.new_tensor(back[:, :2].T)
        room = _GIVE * (1 - own.abs())
        grid = (own + moves.minimum(room).maximum(-room) - window.new_tensor(middle)) / window.new_tensor(half)
        strips.append(to_bytes(sample(window, grid, "bicubic")))
    result = pixels.clone()
    result[:, top:bottom, left:right] = torch.cat(strips, 1)
    return result


def _solve(kernels: Tensor, moves: Tensor) -> Tensor:
    """The spline's weights. ONNX has no solver, so an exported graph inverts by Newton's iteration."""
    identity = torch.eye(kernels.shape[-1], dtype=kernels.dtype, device=kernels.device)
    kernels, inverse = kernels + _SLACK * identity, identity / len(identity)
    if not torch.compiler.is_exporting():
        return torch.linalg.solve(kernels, moves.expand(len(kernels), -1, -1, -1))
    for _ in range(_DOUBLINGS):
        inverse = inverse @ (2 * identity - kernels @ inverse)
    return inverse @ moves
