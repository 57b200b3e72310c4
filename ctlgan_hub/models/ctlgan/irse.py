"""The IR-SE network of ArcFace (Deng et al. 2019), under the names that its public weights use."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from torch import Tensor, nn

WIDTHS = (64, 128, 256, 512)
DEPTHS = (3, 4, 14, 3)  # IR-SE50
_SQUEEZE = 16


class Excitation(nn.Module):
    """Squeeze and excitation: each channel is gated by the means of all of them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width // _SQUEEZE, 1, bias=False)
        self.fc2 = nn.Conv2d(width // _SQUEEZE, width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.fc2(self.fc1(x.mean((2, 3), keepdim=True)).relu()).sigmoid()


class Unit(nn.Module):
    """A residual unit that normalises first and strides last."""

    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        projection = [] if inputs == width else [nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)]
        self.shortcut_layer = nn.Sequential(*projection)
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, width, 3, 1, 1, bias=False),
            nn.PReLU(width),
            nn.Conv2d(width, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
            Excitation(width),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.res_layer(x) + self.shortcut_layer(x[:, :, :: self.stride, :: self.stride])


class IrSe(nn.Module):
    """Stages of `depths` units, each of which halves the picture."""

    def __init__(self, widths: Sequence[int] = WIDTHS, depths: Sequence[int] = DEPTHS) -> None:
        super().__init__()
        self.input_layer = nn.Sequential(
            nn.Conv2d(3, widths[0], 3, 1, 1, bias=False), nn.BatchNorm2d(widths[0]), nn.PReLU(widths[0])
        )
        self.body = nn.ModuleList()
        self.stage_ends = []
        for inputs, width, depth in zip([widths[0], *widths[:-1]], widths, depths, strict=True):
            self.body.extend([Unit(inputs, width, 2), *(Unit(width, width, 1) for _ in range(depth - 1))])
            self.stage_ends.append(len(self.body))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """Features at strides 2, 4, 8 and 16."""
        x, stages = self.input_layer(pictures), []
        for count, unit in enumerate(self.body, 1):
            x = unit(x)
            if count in self.stage_ends:
                stages.append(x)
        return stages


def read_stages(state: Mapping[str, Tensor]) -> tuple[list[int], list[int]]:
    """The widths and depths of the network that a state dict describes. A stage starts where the width changes."""
    count = sum(name.startswith("body.") and name.endswith(".res_layer.1.weight") for name in state)
    units = [len(state[f"body.{i}.res_layer.1.weight"]) for i in range(count)]
    stages = [(width, len(list(run))) for width, run in groupby(units)]
    return [width for width, _ in stages], [depth for _, depth in stages]
