"""The base class that makes a network both a Hub model and a diffusers component."""

import hashlib
import os
from pathlib import Path
from typing import Any, TypeVar

import torch
from diffusers.configuration_utils import ConfigMixin
from diffusers.models.modeling_utils import ModelMixin
from huggingface_hub import PyTorchModelHubMixin

from ctlgan_hub.errors import ModelError

FORMAT_VERSION = 1

Model = TypeVar("Model", bound="HubModel")


class HubModel(ModelMixin, ConfigMixin, PyTorchModelHubMixin):
    """Stored as `config.json` and safetensors. Loading is strict."""

    config: Any
    push_to_hub = PyTorchModelHubMixin.push_to_hub  # type: ignore[assignment]

    @classmethod
    def from_pretrained(cls: type[Model], source: str | os.PathLike[str], **options: Any) -> Model:  # type: ignore[override]
        model, report = super().from_pretrained(  # type: ignore[misc]
            source, **{**options, "use_safetensors": True, "output_loading_info": True, "low_cpu_mem_usage": False}
        )
        for kind in ("missing", "unexpected"):
            if names := report[f"{kind}_keys"]:
                raise ModelError(f"{source} has {kind} weights: {', '.join(sorted(names)[:3])}")
        return model

    def save_pretrained(self, folder: str | os.PathLike[str], **options: Any) -> None:  # type: ignore[override]
        ModelMixin.save_pretrained(self, Path(folder), max_shard_size="15MB")

    def fingerprint(self) -> str:
        """A hash of the weights, taken at half precision so that storing them in fp16 keeps it."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(name.encode())
                digest.update(tensor.to("cpu", torch.float16).contiguous().numpy())
        return digest.hexdigest()[:16]
