"""How a base changes the settings of adaptation. The presets are written for the built-in one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pretrained import built_in_styles
from ctlgan_hub.styles.base import Base
from ctlgan_hub.styles.load import open_base
from ctlgan_hub.trainers.adaptation.recipes import GUIDES, PRESETS, TRIPLET_KINDS, AdaptSettings
from ctlgan_hub.trainers.settings import as_flag

_PAPER = PRESETS["paper-1-shot"]
_WITH_DISCRIMINATOR = {"anchor_every": _PAPER.anchor_every, "r1": 10.0, "path_length": 2.0}
_FULL_SIZE = {name: getattr(_PAPER, name) for name in ("learning_rate", "affine_rate", "save_every")}


def base_for(settings: AdaptSettings) -> Base:
    """The base that the settings name, with or without its structure code."""
    base = open_base(settings.base)
    if not settings.structure:
        base.decoder.register_to_config(uses_structure=False)
    return base


def fit_to_base(settings: AdaptSettings, base: Base, given: Collection[str]) -> AdaptSettings:
    """Change what the user has not `given`, and refuse what they have if it cannot work on this base."""
    decoder = base.decoder
    lite = decoder.traits.lite and settings.guided
    judges_whole = base.discriminator is not None or settings.anchor_every > 0
    windowed = lite and not judges_whole and settings.triplet_kind not in TRIPLET_KINDS[2:]
    needs = {
        "photos": (decoder.encoder is not None, "an encoder"),
        "scene_every": (decoder.traits.paints_scenes, "the lite architecture, which paints whole pictures"),
        "finish": (lite, "the lite architecture and its structure code"),
        "window": (windowed, "the lite architecture, and no discriminator, anchor steps or triplet of nearby z"),
        "start": (lite and settings.finish and not settings.base, "the built-in weights, and a --finish"),
        "warp": (decoder.traits.has_structure and decoder.traits.faces, "a structure code of faces"),
        "glasses": (lite and decoder.traits.faces, "the lite architecture and a structure code of faces"),
        "r1": (judges_whole or not settings.guided, "a discriminator, or --anchor-every or --no-guided"),
        "path_length": (base.discriminator is not None, "a discriminator"),
    }
    for name in given:
        if name in GUIDES and not settings.guided:
            raise CtlganError(f"{as_flag(name)} needs --guided")
        if name in ("kl", "train_mapping") and getattr(settings, name) and lite and settings.finish:
            raise CtlganError(f"{as_flag(name)} acts on each face's own w, which only a style with --finish 0 has")
    if settings.start not in ("", "nearest", *(starts := built_in_styles())):
        raise CtlganError(f"--start must be nearest, '' or one of {', '.join(starts)}, not {settings.start!r}")
    changes: dict[str, Any] = {}
    for name, (has, what) in needs.items():
        if not has and (value := getattr(settings, name)):
            if name in given or name == "glasses":  # without which its preset would learn something else
                raise CtlganError(f"{as_flag(name)} needs a base with {what}")
            changes[name] = type(value)()
    if base.discriminator is not None:
        changes |= _WITH_DISCRIMINATOR
    if not decoder.traits.lite:
        changes |= _FULL_SIZE | ({} if settings.steps or settings.seconds else {"steps": _PAPER.steps})
    always: dict[str, Any] = {} if decoder.traits.faces else {"aligned": True, "aligned_photos": True}
    return replace(settings, **{name: value for name, value in changes.items() if name not in given} | always)
