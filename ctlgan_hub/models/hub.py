"""The base class that makes a network both a Hub model and a diffusers component."""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import torch
from diffusers.configuration_utils import ConfigMixin
from diffusers.models.modeling_utils import ModelMixin
from huggingface_hub import PyTorchModelHubMixin, save_torch_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.checks import check_shapes, check_sizes
from ctlgan_hub.hub.facts import read_facts
from ctlgan_hub.hub.folders import CONFIG, FACTS, WEIGHTS
from ctlgan_hub.hub.pull import opened, read_json
from ctlgan_hub.hub.shareable import Shareable

FORMAT_VERSION = 2
INDEX = f"{WEIGHTS}.safetensors.index.json"
# What a constructor or a reader raises on a file that is not what it claims to be.
_READ_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    OSError,
    RuntimeError,
    SafetensorError,
    TypeError,
    ValueError,
)


class HubModel(Shareable, ModelMixin, ConfigMixin, PyTorchModelHubMixin):  # type: ignore[misc]
    """Stored as `config.json`, safetensors and a card. Missing or unexpected weights raise `ModelError`.

    Attributes:
        facts: For the card: about, credit, origin, recipe and metrics.
        partners: The other models that this one needs, by the subfolder that each is saved and pushed in. They are
            not its layers: several models may share one, so they are neither trained, moved nor hashed with it.
    """

    config: Any
    config_name: Any = CONFIG
    facts: Mapping[str, Any] = MappingProxyType({})
    partners: Mapping[str, Any] = MappingProxyType({})

    def register_to_config(self, **values: Any) -> None:
        """Diffusers lists the settings that began at their defaults, and `from_config` would undo changes to those."""
        super().register_to_config(**{name: value for name, value in values.items() if name != "_use_default_values"})

    @property
    def device(self) -> torch.device:
        """Diffusers' own searches every layer for offloading hooks, which takes a twentieth of a portrait's time."""
        return next(self.parameters()).device

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, pretrained_model_name_or_path: str | os.PathLike[str], **options: Any
    ) -> Self:
        """Open a folder, a zip file or a Hub repo, in fp32 and eval mode. Takes `subfolder` and `pull`'s options."""
        with opened(pretrained_model_name_or_path, cls.__name__, **options) as folder:
            return cls._load(folder)

    @classmethod
    def _load(cls, folder: Path) -> Self:
        """From a local folder, as `write` left it."""
        with as_model_error(folder):
            config = read_json(folder / cls.config_name)
            if config["_class_name"] != cls.__name__:
                raise ModelError(f"it holds a {config['_class_name']}")
            if config["format_version"] > FORMAT_VERSION:
                raise ModelError(f"its format version is {config['format_version']}: upgrade ctlgan-hub")
            # Version 2 only added settings, whose defaults describe a model of version 1.
            arguments = {name: value for name, value in config.items() if not name.startswith("_")}
            arguments["format_version"] = FORMAT_VERSION
            files = _weight_files(folder, index := read_json(folder / INDEX))
            check_sizes(arguments)
            with torch.device("meta"):
                check_shapes(cls(**arguments), files)
            with torch.random.fork_rng(devices=[]):
                model = cls(**arguments)
            model.load_state_dict({k: v for file in files for k, v in load_file(file).items()})
            model.check_finite()
            checksums = index.get("metadata", {}).get("crc32", {})
            for file in files:
                if file.name in checksums and checksums[file.name] != _checksum(file):
                    raise ModelError(f"{file.name} is damaged: it has changed since it was saved")
            model.facts = read_facts(folder)
        return model.eval()

    def check_finite(self) -> None:
        if not all(parameter.sum().isfinite() for parameter in self.parameters()):
            raise ModelError("its weights are not finite")

    def write(self, folder: Path, half: bool) -> None:
        self.save_config(folder)
        (folder / FACTS).write_text(json.dumps(dict(self.facts), indent=2) + "\n")
        state = {
            name: tensor.to("cpu", torch.float16 if half and tensor.is_floating_point() else tensor.dtype).contiguous()
            for name, tensor in self.state_dict().items()
        }
        pattern = WEIGHTS + "{suffix}.safetensors"
        save_torch_state_dict(state, folder, filename_pattern=pattern, max_shard_size="15MB")
        for file in folder.glob("*.safetensors"):  # the library makes them readable by their owner alone
            shutil.copymode(folder / self.config_name, file)
        # An index even for one file, so that files left by an earlier save are never taken for this model's.
        whole: dict[str, Any] = {"metadata": {}, "weight_map": dict.fromkeys(state, pattern.format(suffix=""))}
        index = read_json(folder / INDEX) if (folder / INDEX).exists() else whole
        index["metadata"]["crc32"] = {file.name: _checksum(file) for file in _weight_files(folder, index)}
        (folder / INDEX).write_text(json.dumps(index))
        for name, partner in self.partners.items():
            partner.write(folder / name, half=True)

    def fingerprint(self) -> str:
        """A hash of the weights, taken at half precision so that storing them in fp16 keeps it."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(name.encode())
                digest.update(tensor.to("cpu", torch.float16).contiguous().numpy().data)
        return digest.hexdigest()[:16]


@contextmanager
def as_model_error(folder: Path, prefix: str = "") -> Iterator[None]:
    """Turn whatever reading a model from `folder` raises into one line."""
    try:
        yield
    except _READ_ERRORS as error:
        raise ModelError(prefix + " ".join(str(error).replace(f"{folder}{os.sep}", "").split())[:300]) from error


def _weight_files(folder: Path, index: Mapping[str, Any]) -> list[Path]:
    return [folder / Path(name).name for name in sorted(set(index["weight_map"].values()))]


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
