"""Weights in a single safetensors file, such as the ImageNet weights that training needs."""

from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from ctlgan_hub.hub.checks import open_weights
from ctlgan_hub.hub.download import download_tensors
from ctlgan_hub.hub.pull import hub_errors


def read_weights(source: str, prefix: str = "") -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, from a safetensors file or a Hub repo's `model.safetensors`."""
    with hub_errors(f"get {source}, which training downloads once from the Hub"):
        path = source if Path(source).is_file() else download_tensors(source, prefix)
    return read_tensors(Path(path), prefix)


def package_weights(package: str, file: str) -> dict[str, Tensor]:
    """Weights that come with an installed package, which is not imported.

    They are pickles from before torch 1.6, which torch reads only in full. They are as trusted as the package's code.
    """
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    return torch.load(Path(spec.origin).parent / file, "cpu", weights_only=False)


def read_tensors(path: Path, prefix: str = "") -> dict[str, Tensor]:
    """The same, from a local file only."""
    with open_weights(path) as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
