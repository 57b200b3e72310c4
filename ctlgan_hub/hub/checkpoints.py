"""Reading a checkpoint from disk or the Hub, without running any code that it holds."""

import os
import pickle
import re
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.pull import hub_errors, split_id

_HUB_FILE = re.compile(r"(\w[^/]*/[^/:]+)[/:](.+)")
_NVIDIA_MODULES = (b"dnnlib", b"torch_utils.persistence")
_NVIDIA = (
    "{} is an NVIDIA pickle, which runs code when it is opened. If you trust it, make a .pt file of it, and convert "
    "that. For a TensorFlow StyleGAN2, use convert_weight.py from rosinality/stylegan2-pytorch; for one from "
    "stylegan2-ada-pytorch, export_weights.py from dvschultz/stylegan2-ada-pytorch. StyleGAN3 cannot be converted"
)
_OLD_LAYOUT_MARK = pickle.dumps(torch.serialization.MAGIC_NUMBER, 2)
_OLD_LAYOUT = (
    "{} was saved by a torch before 1.6, and torch can no longer open such a file without running any code that it "
    "holds. If you trust it, convert a copy: torch.save(torch.load(OLD, 'cpu', weights_only=False), NEW)"
)


def read_checkpoint(source: str | os.PathLike[str], token: str | None = None) -> dict[Any, Any]:
    """The dictionary in a local file, or in `org/name/path/to/file`. Its tensors are on the CPU."""
    if Path(source).suffix.lower() == ".pkl":
        raise ModelError(_NVIDIA.format(source))
    file = _find(source, token)
    try:
        with torch.serialization.safe_globals([Namespace]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the pickle's protocol, in a file that is about to be refused
            checkpoint = torch.load(file, "cpu", weights_only=True)
    except OSError as error:
        raise ModelError(f"cannot read {source}: {error.strerror or error}") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise ModelError(_why_unreadable(source, file, error)) from error
    if not isinstance(checkpoint, dict):
        raise ModelError(f"{source} holds a {type(checkpoint).__name__}, and a checkpoint is a dictionary")
    return checkpoint


def _find(source: str | os.PathLike[str], token: str | None) -> Path:
    if Path(source).is_file():
        return Path(source)
    if Path(source).is_dir() or not (isinstance(source, str) and (match := _HUB_FILE.fullmatch(source))):
        raise ModelError(f"{source} is not a file, or a file on the Hub such as org/name/models/encoder.pt")
    repo_id, revision = split_id(match[1])
    with hub_errors(f"find {source} here or on the Hub"):
        return Path(hf_hub_download(repo_id, match[2], revision=revision, token=token))


def _why_unreadable(source: object, file: Path, error: Exception) -> str:
    with file.open("rb") as stream:
        start = stream.read(2**16)
    if any(module in start for module in _NVIDIA_MODULES):
        return _NVIDIA.format(source)
    if start.startswith(_OLD_LAYOUT_MARK):
        return _OLD_LAYOUT.format(source)
    if code := re.search(r"GLOBAL ([\w.]+)", str(error)):
        return f"opening {source} would run {code[1]}, so it is refused: save only its tensors, and convert that"
    return f"{source} is damaged, or is not a PyTorch checkpoint"
