"""The frozen ArcFace network of the encoder's identity loss."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.ctlgan.irse import IrSe, read_stages

ARCFACE_REPO = "AIRI-Institute/StyleFeatureEditor"
ARCFACE_FILE = "pretrained_models/model_ir_se50.pth"
_SIDE = 112
_TOP, _LEFT, _CROP = 35, 32, 188


class ArcFace(nn.Module):
    """From aligned 256 px faces to embeddings. `state` is in the layout of the public `model_ir_se50.pth`."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.widths, self.depths = read_stages(state)
        size, inputs = state["output_layer.3.weight"].shape
        self.stages = IrSe(self.widths, self.depths)
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(self.widths[-1]), nn.Identity(), nn.Flatten(), nn.Linear(inputs, size), nn.BatchNorm1d(size)
        )
        self.load_state_dict({k if k.startswith("output_layer.") else f"stages.{k}": v for k, v in state.items()})
        # Adaptive pooling as a matrix, since MPS pools only between sizes that divide one another.
        self.pooling = nn.Buffer(F.adaptive_avg_pool1d(torch.eye(_CROP), _SIDE), persistent=False)
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, faces: Tensor) -> Tensor:
        crops = self.pooling.T @ faces[:, :, _TOP : _TOP + _CROP, _LEFT : _LEFT + _CROP] @ self.pooling
        return self.output_layer(self.stages(crops.contiguous(memory_format=torch.channels_last))[-1])
