"""The styles that a visitor can paint with: the built-in ones, which nothing changes, and their own."""

import re
from functools import cache
from itertools import count

from PIL import Image

from ctlgan_hub import CtlganError, Decoder, PortraitPipeline, built_in_styles, load_style
from space import limits
from space.hardware import DEVICE
from space.memory import Memory

FIRST = "sketch"


@cache
def built_in() -> dict[str, Decoder]:
    return {name: load_style(name).to(DEVICE) for name in built_in_styles()}


def _weigh(style: Decoder) -> int:
    models = [style] if style.encoder in (None, built_in()[FIRST].encoder) else [style, style.encoder]
    return sum(model.get_memory_footprint() for model in models if model is not None)


_own: Memory[Decoder] = Memory(limits.STYLE_BYTES, limits.KEEP_STYLES, _weigh)


def names(visitor: str) -> list[str]:
    return [*built_in(), *map(str, _own.of(visitor))]


def own(visitor: str, name: str) -> Decoder:
    if (style := _own.get(visitor, name)) is None:
        raise CtlganError(f"you have no style called {name!r}, or it has expired: teach it or open it again")
    return style


def find(visitor: str, name: str) -> Decoder:
    return built_in()[name] if name in built_in() else own(visitor, name)


def add(visitor: str, wish: str, style: Decoder) -> str:
    """Keep a style for this visitor alone, under a free name like `wish`."""
    shared = built_in()[FIRST].encoder
    if shared is not None and style.config.encoder_fingerprint == built_in()[FIRST].config.encoder_fingerprint:
        style.pair_with(shared)
    try:
        PortraitPipeline.from_style(style, DEVICE)(Image.new("RGB", (8, 8)), aligned=True)
    except (RuntimeError, IndexError) as error:
        raise CtlganError("that style's decoder does not fit its encoder, so it cannot paint") from error
    stem, taken = re.sub(r"[\W_]+", "-", wish.lower())[:32].strip("-") or "my-style", names(visitor)
    name = next(x for x in (stem if n == 1 else f"{stem}-{n}" for n in count(1)) if x not in taken)
    _own.put(visitor, name, style, limits.STYLES_EACH)
    return name
