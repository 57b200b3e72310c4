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
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from diffusers.configuration_utils import ConfigMixin
from diffusers.models.modeling_utils import ModelMixin
from huggingface_hub import PyTorchModelHubMixin, save_torch_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file

from ctlgan_hub.errors import ModelError
from ctlgan_hub.files import is_zip, staged, staged_file
from ctlgan_hub.hub.cards import model_card
from ctlgan_hub.hub.checks import check_shapes, check_sizes
from ctlgan_hub.hub.facts import FACTS, read_facts
from ctlgan_hub.hub.pull import opened, read_json

if TYPE_CHECKING:
    from ctlgan_hub.hub.push import Version

FORMAT_VERSION = 1
WEIGHTS = "diffusion_pytorch_model"
INDEX = f"{WEIGHTS}.safetensors.index.json"
# What a constructor or a reader raises on a file that is not what it claims to be.
_DAMAGE = (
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

Model = TypeVar("Model", bound="HubModel")


class HubModel(ModelMixin, ConfigMixin, PyTorchModelHubMixin):
    """Stored as `config.json`, safetensors and a card. Missing or unexpected weights raise `ModelError`."""

    config: Any
    config_name: Any = "config.json"
    facts: Mapping[str, Any] = MappingProxyType({})  # for the card: about, credit, origin, recipe and metrics

    @property
    def device(self) -> torch.device:
        """Diffusers' own searches every layer for offloading hooks, which takes a twentieth of a portrait's time."""
        return next(self.parameters()).device

    @classmethod
    def from_pretrained(cls: type[Model], source: str | os.PathLike[str], **options: Any) -> Model:  # type: ignore[override]
        """Open a folder, a zip file or a Hub repo, in fp32 and eval mode. Takes `subfolder` and `pull`'s options."""
        subfolder = options.pop("subfolder", None) or ""
        with opened(source, **options) as folder:
            try:
                return cls._load(folder / subfolder)
            except ModelError as error:
                raise ModelError(f"cannot open {Path(source, subfolder)} as a {cls.__name__}: {error}") from error

    @classmethod
    def _load(cls: type[Model], folder: Path) -> Model:
        with naming_damage(folder):
            config = read_json(folder / cls.config_name)
            if config["_class_name"] != cls.__name__:
                raise ModelError(f"it holds a {config['_class_name']}")
            if config["format_version"] > FORMAT_VERSION:
                raise ModelError(f"its format version is {config['format_version']}: upgrade ctlgan-hub")
            arguments = {name: value for name, value in config.items() if not name.startswith("_")}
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

    def save_pretrained(self, folder: str | os.PathLike[str], *, half: bool = False, **_: Any) -> None:  # type: ignore[override]
        """Write the model into `folder`, or as one file if that ends in `.zip`; `half` stores its weights as fp16."""
        if is_zip(file := Path(folder)):
            with staged_file(file) as scratch:
                self.save_pretrained(unpacked := scratch.with_name("unpacked"), half=half)
                Path(shutil.make_archive(str(unpacked), "zip", unpacked)).replace(scratch)
            return
        with staged(folder) as scratch:
            self._write(scratch, half)
            (scratch / "README.md").write_text(model_card(type(self).__name__, self.facts), encoding="utf-8")

    def _write(self, folder: Path, half: bool) -> None:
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

    def push_to_hub(self, repo_id: str, **options: Any) -> "Version":  # type: ignore[override]
        """Upload the model as a new tagged version, private unless `private=False`. Takes the options of `push`."""
        from ctlgan_hub.hub.push import push  # the card's samples need the pipelines, which need this module

        return push(self, repo_id, **options)

    def fingerprint(self) -> str:
        """A hash of the weights, taken at half precision so that storing them in fp16 keeps it."""
        digest = hashlib.sha256()
        for name, tensor in sorted(self.state_dict().items()):
            if tensor.is_floating_point():
                digest.update(name.encode())
                digest.update(tensor.to("cpu", torch.float16).contiguous().numpy().data)
        return digest.hexdigest()[:16]


@contextmanager
def naming_damage(folder: Path, prefix: str = "") -> Iterator[None]:
    """Turn whatever reading a model from `folder` raises into one line."""
    try:
        yield
    except _DAMAGE as error:
        raise ModelError(prefix + " ".join(str(error).replace(f"{folder}{os.sep}", "").split())[:300]) from error


def _weight_files(folder: Path, index: Mapping[str, Any]) -> list[Path]:
    return [folder / Path(name).name for name in sorted(set(index["weight_map"].values()))]


def _checksum(file: Path) -> int:
    return zlib.crc32(file.read_bytes())
