"""Weights in a single safetensors file, such as the ImageNet weights that training needs."""

from pathlib import Path

from torch import Tensor

from ctlgan_hub.hub.checks import open_weights
from ctlgan_hub.hub.download import download_tensors
from ctlgan_hub.hub.pull import hub_errors


def read_weights(source: str, prefix: str = "") -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, from a safetensors file or a Hub repo's `model.safetensors`."""
    with hub_errors(f"get {source}, which training downloads once from the Hub"):
        path = source if Path(source).is_file() else download_tensors(source, prefix)
    return read_tensors(Path(path), prefix)


def read_tensors(path: Path, prefix: str = "") -> dict[str, Tensor]:
    """The same, from a local file only."""
    with open_weights(path) as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
