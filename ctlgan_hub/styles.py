"""Opening a style by name, folder, file or Hub id, and storing the built-in ones as differences from the base."""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from ctlgan_hub import pretrained
from ctlgan_hub.errors import ModelError
from ctlgan_hub.files import staged
from ctlgan_hub.models.decoder import Decoder
from ctlgan_hub.models.encoder import Encoder

Style = str | os.PathLike[str] | Decoder


def load_base(folder: str | os.PathLike[str] = "") -> tuple[Encoder, Decoder]:
    """The encoder and decoder of a base, the built-in one by default."""
    folder = Path(folder or pretrained.BASE)
    return Encoder.from_pretrained(folder / "encoder"), Decoder.from_pretrained(folder / "decoder")


@cache
def _shared_base(folder: Path) -> tuple[Encoder, Decoder]:
    return load_base(folder)


def load_style(style: Style, **options: Any) -> Decoder:
    """A decoder paired with its encoder. A saved style comes before a built-in style of the same name."""
    if isinstance(style, Decoder):
        decoder = style
    elif isinstance(style, str) and "/" not in style and not _is_saved(Path(style)):
        decoder = _built_in(style)
    else:
        decoder = Decoder.from_pretrained(style, **options)
    if decoder.encoder is None:
        decoder.pair_with(_shared_base(pretrained.BASE)[0])
    return decoder


def _is_saved(path: Path) -> bool:
    return (path / Decoder.config_name).exists() or (path.suffix == ".zip" and path.is_file())


def _built_in(name: str) -> Decoder:
    styles = pretrained.built_in_styles()
    if name not in styles:
        raise ModelError(f"{name!r} is not a saved style's folder or zip file, a Hub id or one of {', '.join(styles)}")
    base = _shared_base(pretrained.BASE)[1]
    with torch.random.fork_rng(devices=[]):
        decoder = Decoder.from_config(base.config, **styles[name]["config"])
    decoder.load_state_dict(base.state_dict() | load_file(pretrained.STYLES / f"{name}.safetensors"))
    decoder.facts = {key: value for key, value in styles[name].items() if key not in ("config", "exemplars")}
    return decoder.eval()


def store_built_in(decoder: Decoder, name: str, facts: dict[str, Any]) -> None:
    """Put a style into the package: in fp16, only the tensors that differ from the built-in base's."""
    encoder, base = load_base()
    decoder.pair_with(encoder)
    shared = base.state_dict()
    changed = {k: v.half() for k, v in decoder.state_dict().items() if k not in shared or not v.equal(shared[k])}
    config = {key: decoder.config[key] for key in ("adapter_width", "encoder_fingerprint")}
    with staged(pretrained.STYLES) as scratch:
        save_file(changed, scratch / f"{name}.safetensors")
        (scratch / f"{name}.json").write_text(json.dumps({**facts, "config": config}, indent=2) + "\n")
