"""The few weights that a style has and its base does not."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.layers import SLOPE, convolve
from ctlgan_hub.pictures.geometry import sample

WARP_GRID = 32


class Adapter(nn.Module):
    """A residual block on the structure code, which starts as the identity.

    It widens the view of the fine layers, and tells them where in an aligned portrait they are, or that they are
    painting a whole scene. `warp` is the style's change of face shape: for each place in the frame, the (x, y)
    offset to read from, in `grid_sample` units.
    """

    warp: Tensor

    def __init__(self, channels: int, width: int, latent_size: int) -> None:
        super().__init__()
        self.first = nn.Parameter(torch.randn(width, channels, 3, 3))
        self.second = nn.Parameter(torch.randn(width, width, 3, 3))
        self.output = nn.Parameter(torch.zeros(channels, width, 1, 1))
        self.noise_strength = nn.Parameter(0.3 * torch.randn(width, 1, 1))
        self.frame_map = nn.Parameter(torch.zeros(1, width, 8, 8))
        self.scene_bias = nn.Parameter(torch.zeros(1, width, 1, 1))
        self.scene_latent = nn.Parameter(torch.zeros(latent_size))
        self.register_buffer("warp", torch.zeros(1, 2, WARP_GRID, WARP_GRID))

    def forward(
        self, x: Tensor, w: Tensor, noise: Tensor | None, scene: bool, places: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The adapted code and w+. A scene gets one learned w, since z+ describes a face.

        `places` says where in the aligned frame each cell of the code lies, if the two frames are not the same.
        """
        if noise is None:
            noise = torch.randn(len(x), 1, *x.shape[2:], device=x.device)
        if scene:
            place: Tensor = self.scene_bias
        elif places is None:
            place = F.interpolate(self.frame_map, x.shape[2:], mode="bilinear")
        else:
            place = sample(self.frame_map, places)
        hidden = F.leaky_relu(convolve(x, self.first) + (place + noise * self.noise_strength).to(x.dtype), SLOPE)
        hidden = hidden + F.leaky_relu(convolve(hidden, self.second, dilation=2), SLOPE)
        return x + convolve(hidden, self.output), self.scene_latent.expand_as(w) if scene else w
