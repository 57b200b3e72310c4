"""The frozen ArcFace network of the encoder's identity loss."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ctlgan_hub.models.ctlgan.irse import IrSe, read_stages

ARCFACE_REPO = "AIRI-Institute/StyleFeatureEditor"
ARCFACE_FILE = "pretrained_models/model_ir_se50.pth"
_SIDE = 112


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
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, faces: Tensor) -> Tensor:
        crops = F.adaptive_avg_pool2d(faces[:, :, 35:223, 32:220], _SIDE)
        return self.output_layer(self.stages(crops)[-1])
