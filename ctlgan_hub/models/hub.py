"""The base class that makes a network both a Hub model and a diffusers component."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, TypeVar

import torch
from diffusers.configuration_utils import ConfigMixin
from diffusers.models.modeling_utils import ModelMixin
from huggingface_hub import PyTorchModelHubMixin, save_torch_state_dict, snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file

from ctlgan_hub.errors import ModelError
from ctlgan_hub.files import staged
from ctlgan_hub.models.cards import model_card

FORMAT_VERSION = 1
WEIGHTS = "diffusion_pytorch_model"
_DOWNLOAD_OPTIONS = ("revision", "token", "cache_dir", "local_files_only", "force_download")

Model = TypeVar("Model", bound="HubModel")


def locate(source: str | os.PathLike[str], **options: Any) -> Path:
    """A local folder as it is, or a Hub repo's JSON and safetensors files in the cache."""
    if Path(source).is_dir():
        return Path(source)
    if not isinstance(source, str) or source.count("/") != 1 or source.startswith((".", "/", "~")):
        raise ModelError(f"{source} is not a folder")
    try:
        chosen = {name: options[name] for name in _DOWNLOAD_OPTIONS if options.get(name) is not None}
        return Path(snapshot_download(source, allow_patterns=["*.json", "*.safetensors"], **chosen))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ModelError(f"{source} is not a folder, and the Hub did not give it: {cause}") from error


class HubModel(ModelMixin, ConfigMixin, PyTorchModelHubMixin):
    """Stored as `config.json`, safetensors and a card. Missing or unexpected weights raise `ModelError`."""

    config: Any
    config_name: Any = "config.json"

    @classmethod
    def from_pretrained(cls: type[Model], source: str | os.PathLike[str], **options: Any) -> Model:  # type: ignore[override]
        """Open a folder or a Hub repo, in fp32 and eval mode. Takes `subfolder` and the Hub's download options."""
        return cls._load(locate(source, **options) / (options.get("subfolder") or ""))

    @classmethod
    def _load(cls: type[Model], folder: Path) -> Model:
        try:
            config = json.loads((folder / cls.config_name).read_text(encoding="utf-8"))
            if config["_class_name"] != cls.__name__:
                raise ModelError(f"it holds a {config['_class_name']}")
            if config["format_version"] > FORMAT_VERSION:
                raise ModelError(f"its format version is {config['format_version']}: upgrade ctlgan-hub")
            with torch.random.fork_rng(devices=[]):
                model = cls(**{name: value for name, value in config.items() if not name.startswith("_")})
            model.load_state_dict({k: v for file in _weight_files(folder) for k, v in load_file(file).items()})
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:300]
            raise ModelError(f"cannot open {folder} as a {cls.__name__}: {cause}") from error
        return model.eval()

    def save_pretrained(self, folder: str | os.PathLike[str], *, half: bool = False, **_: Any) -> None:  # type: ignore[override]
        """Write the model into `folder`; `half` stores its weights as fp16."""
        with staged(folder) as scratch:
            self._write(scratch, half)
            (scratch / "README.md").write_text(model_card(type(self).__name__), encoding="utf-8")

    def _write(self, folder: Path, half: bool) -> None:
        self.save_config(folder)
        state = {
            name: tensor.to("cpu", torch.float16 if half and tensor.is_floating_point() else tensor.dtype).contiguous()
            for name, tensor in self.state_dict().items()
        }
        pattern = WEIGHTS + "{suffix}.safetensors"
        save_torch_state_dict(state, folder, filename_pattern=pattern, max_shard_size="15MB")
        for file in folder.glob("*.safetensors"):  # the library makes them readable by their owner alone
            shutil.copymode(folder / self.config_name, file)
        # An index even for one file, so that files left by an earlier save are never taken for this model's.
        index = folder / f"{WEIGHTS}.safetensors.index.json"
        if not index.exists():
            index.write_text(
                json.dumps({"metadata": {}, "weight_map": dict.fromkeys(state, pattern.format(suffix=""))})
            )

    def push_to_hub(self, repo_id: str, *, private: bool = True, **options: Any) -> str:  # type: ignore[override]
        """Upload the model. A new repo is private unless `private=False`."""
        return PyTorchModelHubMixin.push_to_hub(self, repo_id, private=private, **options)

    def fingerprint(self) -> str:
        """A hash of the weights, taken at half precision so that storing them in fp16 keeps it."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(name.encode())
                digest.update(tensor.to("cpu", torch.float16).contiguous().numpy().data)
        return digest.hexdigest()[:16]


def _weight_files(folder: Path) -> list[Path]:
    index = json.loads((folder / f"{WEIGHTS}.safetensors.index.json").read_text(encoding="utf-8"))
    return [folder / Path(name).name for name in sorted(set(index["weight_map"].values()))]
