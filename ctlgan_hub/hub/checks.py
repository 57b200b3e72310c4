"""What a config and its weight files must pass before any memory is spent on the model."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import nn

from ctlgan_hub.errors import ModelError

_LARGEST = {"depth": 64, "resolution": 1024}  # by the end of a setting's name
_LARGEST_OTHER = 8192
_MOST_LEVELS = 9  # 4 to 1024 px
_LARGEST_MAP = 2**26  # values in one feature map; twice those of StyleGAN2 at 1024 px


def check_sizes(config: Mapping[str, Any]) -> None:
    """Bound what the size of the weights does not: the number of layers, and the feature maps of a forward pass."""
    for name, value in config.items():
        most = _LARGEST.get(name.rpartition("_")[2], _LARGEST_OTHER)
        values = value if isinstance(value, list) else [value]
        if len(values) > _MOST_LEVELS:
            raise ModelError(f"its {name} has {len(values)} entries, and at most {_MOST_LEVELS} are allowed")
        for number in values:
            if isinstance(number, list | dict) or (isinstance(number, int | float) and not 0 <= number <= most):
                raise ModelError(f"its {name} must be from 0 to {most}, not {number}")
    for halvings, width in enumerate(reversed(config.get("widths", []))):
        if width * math.ldexp(config.get("resolution", 0), -halvings) ** 2 > _LARGEST_MAP:
            raise ModelError(f"its widths are too large for {config['resolution']} px")


@contextmanager
def open_weights(file: Path) -> Iterator[Any]:
    """`safe_open`, with an error that names the file."""
    try:
        with safe_open(file, "pt") as weights:
            yield weights
    except SafetensorError as error:
        raise ModelError(f"{file} is damaged or cut short ({error})") from error


def check_shapes(skeleton: nn.Module, files: Iterable[Path]) -> None:
    """Compare a model on the meta device with the headers of its weights, which then bound its size."""
    stored: dict[str, list[int]] = {}
    for file in files:
        with open_weights(file) as weights:
            stored |= {name: weights.get_slice(name).get_shape() for name in weights.keys()}  # noqa: SIM118
    wanted = {name: list(tensor.shape) for name, tensor in skeleton.state_dict().items()}
    for fault, names in (("Missing", wanted.keys() - stored.keys()), ("Unexpected", stored.keys() - wanted.keys())):
        if names:
            raise ModelError(f"{fault} weights: {', '.join(sorted(names))}")
    for name, shape in wanted.items():
        if stored[name] != shape:
            raise ModelError(f"its config makes {name} {shape}, and its weights hold {stored[name]}")
