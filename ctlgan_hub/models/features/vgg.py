"""The frozen VGG16 whose features feed LPIPS, the discriminators and guided matching."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from ctlgan_hub.errors import ModelError
from ctlgan_hub.models.features.weights import package_weights, read_weights
from ctlgan_hub.pretrained import VGG16

_TAPS = (3, 8, 15, 22, 29)  # relu1_2, relu2_2, relu3_3, relu4_3, relu5_3
STAGES = len(_TAPS)


class Vgg(nn.Module):
    """One pass gives the features that every loss shares, which the `lpips` package's own module would hide.

    `calibration` holds that package's channel weights, one vector for each layer.
    """

    shift: Tensor
    scale: Tensor

    def __init__(self, source: str = VGG16) -> None:
        super().__init__()
        with torch.device("meta"):
            self.layers = make_layers(cfgs["D"])[:-1]
        try:
            self.layers.load_state_dict(read_weights(source, "features."), assign=True)
        except RuntimeError as error:
            raise ModelError(f"--vgg {source} does not hold the weights of vgg16") from error
        self.register_buffer("shift", torch.tensor([-0.030, -0.088, -0.188]).view(3, 1, 1))
        self.register_buffer("scale", torch.tensor([0.458, 0.448, 0.450]).view(3, 1, 1))
        heads = package_weights("lpips", "weights/v0.1/vgg.pth")
        weights = nn.ParameterList(heads[f"lin{i}.model.1.weight"].flatten() for i in range(STAGES))
        self.calibration = cast(Sequence[Tensor], weights)
        self.float().requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor, depth: int = STAGES) -> list[Tensor]:
        """The last ReLU of each of the first `depth` stages."""
        x = ((pictures - self.shift) / self.scale).contiguous(memory_format=torch.channels_last)
        features = []
        for index, layer in enumerate(self.layers):
            x = layer(x)
            if index in _TAPS:
                features.append(x)
                if len(features) == depth:
                    break
        return features
