"""Pretrained ImageNet weights that training needs. Stylising needs none."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ctlgan_hub.errors import ModelError


def read_weights(source: str, prefix: str = "") -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, from a safetensors file or a Hub repo's `model.safetensors`."""
    try:
        path = source if Path(source).is_file() else hf_hub_download(source, "model.safetensors")
        with safe_open(path, "pt") as file:
            names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"cannot read {source}, which training downloads once from the Hub: {cause}") from error
