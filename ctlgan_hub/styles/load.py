"""Opening styles and bases by name, folder, file or Hub id, and storing built-in styles as differences."""

import copy
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from ctlgan_hub import pretrained
from ctlgan_hub.errors import ModelError
from ctlgan_hub.hub.folders import finish_saves, is_zip, staged
from ctlgan_hub.hub.options import refuse_others
from ctlgan_hub.hub.pull import OPEN_OPTIONS, locate
from ctlgan_hub.models.ctlgan.decoder import Decoder, holds_base
from ctlgan_hub.models.ctlgan.encoder import Encoder
from ctlgan_hub.models.features.weights import read_tensors
from ctlgan_hub.models.hub import as_model_error
from ctlgan_hub.styles.base import Base

Style = str | os.PathLike[str] | Decoder

_NOT_FACTS = ("config", "exemplars", "paints_as")


def load_base(source: str | os.PathLike[str] = "") -> tuple[Encoder, Decoder]:
    """The encoder and decoder of a base that has both, not paired; the built-in one by default."""
    folder = locate(source or pretrained.BASE)
    if not (folder / "encoder").is_dir():
        raise ModelError(f"{source} has no encoder/, and this needs a base that has one")
    return Encoder.from_pretrained(folder / "encoder"), Decoder.from_pretrained(
        folder / "decoder" if holds_base(folder) else folder
    ).alone()


@cache
def _cached_base(folder: Path) -> tuple[Encoder, Decoder]:
    return load_base(folder)


def open_base(source: str | os.PathLike[str] | None = None, **options: Any) -> Base:
    """Any base, from a folder or the Hub; the built-in one by default."""
    base = Base.from_pretrained(source or pretrained.BASE, **options)
    _with_encoder(base.decoder)
    return base


def load_style(style: Style | None, base: Style | None = None, **options: Any) -> Decoder:
    """A decoder, paired with whatever reads photos for it. A saved style comes before a built-in one of its name.

    With `base`, photos are read by that base, which a fine-tuned generator needs. Without `style`, the decoder is
    the base's own. `options` are those of `pull`; a `revision` is the style's.
    """
    refuse_others(options, OPEN_OPTIONS)
    if style is None:
        return _with_encoder(_open(base or pretrained.BASE, options))
    if isinstance(style, str) and "/" not in style and not _is_saved(Path(style)):
        style = _built_in(style)
    decoder = _open(style, options)
    if not base:
        return _with_encoder(decoder)
    access = {name: value for name, value in options.items() if name not in ("revision", "subfolder")}
    return _on_base(decoder, load_style(None, base, **access))


def _open(source: Style, options: dict[str, Any]) -> Decoder:
    return source if isinstance(source, Decoder) else Decoder.from_pretrained(source, **options)


def _with_encoder(decoder: Decoder) -> Decoder:
    """The built-in encoder stands in for a missing one only if it is the very one that the decoder names."""
    if decoder.encoder is None and (wanted := decoder.config.encoder_fingerprint):
        encoder, built_in = _cached_base(pretrained.BASE)
        if wanted != built_in.config.encoder_fingerprint:
            raise ModelError(f"the decoder needs encoder {wanted}, which is not with it: name its base with --base")
        decoder.pair_with(copy.deepcopy(encoder))
    return decoder


def _on_base(decoder: Decoder, base: Decoder) -> Decoder:
    if decoder is base or (base.encoder is not None and decoder.encoder is base.encoder):
        return decoder
    try:
        if (source := decoder.config.source_fingerprint) and source != (ours := (base.source or base).fingerprint()):
            raise ModelError(f"it was learned from decoder {source}, and the base's is {ours}")
        decoder.pair_with(base.reader)
    except ModelError as error:
        raise ModelError(f"this style does not belong to that base: {error}") from error
    decoder.register_to_config(faces=base.traits.faces)
    return decoder


def _is_saved(path: Path) -> bool:
    finish_saves(path)
    return (path / Decoder.config_name).exists() or holds_base(path) or (is_zip(path) and path.is_file())


def _built_in(name: str) -> Decoder:
    finish_saves(pretrained.STYLES)
    styles = pretrained.built_in_styles()
    if name not in styles:
        raise ModelError(f"{name!r} is not a saved style's folder or zip file, a Hub id or one of {', '.join(styles)}")
    base = _cached_base(pretrained.BASE)[1]
    with as_model_error(pretrained.STYLES, f"cannot open the built-in style {name}, so reinstall ctlgan-hub: "):
        with torch.random.fork_rng(devices=[]):
            decoder = Decoder.from_config(base.config, **styles[name]["config"])
        decoder.load_state_dict(base.state_dict() | read_tensors(pretrained.style_weights(name)))
        decoder.check_finite()
    decoder.facts = {key: value for key, value in styles[name].items() if key not in _NOT_FACTS}
    return decoder.eval()


def store_built_in(decoder: Decoder, name: str, facts: dict[str, Any]) -> None:
    """Put a style into the package: in fp16, only the tensors that differ from the built-in base's."""
    encoder, base = load_base()
    decoder.pair_with(encoder)
    shared = base.state_dict()
    changed = {k: v.half() for k, v in decoder.state_dict().items() if k not in shared or not v.equal(shared[k])}
    config = {
        key: decoder.config[key] for key in ("adapter_width", "finish_width", "finish_scale", "encoder_fingerprint")
    }
    with staged(pretrained.STYLES) as scratch:
        save_file(changed, scratch / f"{name}.safetensors")
        (scratch / f"{name}.json").write_text(json.dumps({**facts, "config": config}, indent=2) + "\n")
