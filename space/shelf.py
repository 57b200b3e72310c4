"""The styles that a visitor can paint with: the shared ones, which nothing changes, and their own."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from PIL import Image

from ctlgan_hub import CtlganError, Decoder, Inversion, PortraitPipeline, built_in_styles, load_style
from space import limits
from space.hardware import DEVICE
from space.memory import Memory

FIRST = "sketch"


@cache
def built_in() -> dict[str, PortraitPipeline]:
    first = load_style(FIRST)  # whose encoder serves them all
    return {name: _pipeline(load_style(first if name == FIRST else name, first)) for name in built_in_styles()}


class _Stock:
    """What the operator chose. No visitor can change it."""

    base: PortraitPipeline | None = None
    styles: dict[str, PortraitPipeline] | None = None
    inversion = Inversion()


def stock(base: str = "", styles: Sequence[str] = (), inversion: Inversion = _Stock.inversion) -> None:
    """Share `styles` and, before them, the built-in ones or else `base`'s own decoder."""
    _Stock.inversion = inversion
    opened = _pipeline(load_style(None, base)) if base else None
    chosen = dict(built_in()) if opened is None else {"base": opened}
    for style in styles:
        name = _free_name(Path(style).name.lower().removesuffix(".zip"), chosen)
        chosen[name] = _pipeline(load_style(style, opened.decoder if opened else None))
    _Stock.base, _Stock.styles = opened, chosen


def shared() -> dict[str, PortraitPipeline]:
    return _Stock.styles or built_in()


def first() -> str:
    """The style that the page opens on."""
    return FIRST if _Stock.base is None else list(shared())[:2][-1]


def reference() -> PortraitPipeline:
    """A style of the base that lessons start from."""
    return _Stock.base or built_in()[FIRST]


def _pipeline(style: Decoder) -> PortraitPipeline:
    if style.reader is style:
        style.pair_with(style)  # which records its fingerprint, or every request would hash its weights
    return PortraitPipeline.from_style(style, DEVICE, inversion=_Stock.inversion)


def _weigh(style: PortraitPipeline) -> int:
    models = [style.decoder, None if style.encoder is reference().encoder else style.encoder]
    return sum(model.get_memory_footprint() for model in models if model is not None)


_own: Memory[PortraitPipeline] = Memory(limits.STYLE_BYTES, limits.KEEP_STYLES, _weigh)


def gallery(visitor: str) -> dict[str, PortraitPipeline]:
    return shared() | {str(name): style for name, style in _own.of(visitor).items()}


def own(visitor: str, name: str) -> PortraitPipeline:
    if (style := _own.get(visitor, name)) is None:
        raise CtlganError(f"you have no style called {name!r}, or it has expired: teach it or open it again")
    return style


def find(visitor: str, name: str) -> PortraitPipeline:
    return shared()[name] if name in shared() else own(visitor, name)


def add(visitor: str, wish: str, style: Decoder) -> str:
    """Keep a style for this visitor alone, under a free name like `wish`."""
    if _Stock.base is not None or style.reader_fingerprint() == reference().decoder.reader_fingerprint():
        style = load_style(style, reference().decoder)
    elif not style.traits.lite:
        raise CtlganError("that style needs a base that this app does not have: its operator chooses one with --base")
    pipe = _pipeline(style)
    if style.encoder is not None:
        try:
            pipe(Image.new("RGB", (8, 8)), aligned=True)
        except (RuntimeError, IndexError) as error:
            raise CtlganError("that style's decoder does not fit its encoder, so it cannot paint") from error
    name = _free_name(wish, gallery(visitor))
    _own.put(visitor, name, pipe, limits.STYLES_EACH)
    return name


def _free_name(wish: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[\W_]+", "-", wish.lower())[:32].strip("-") or "my-style"
    return next(x for x in (stem if n == 1 else f"{stem}-{n}" for n in count(1)) if x not in taken)
