"""The styles that a visitor can paint with: the shared ones, which the operator chose, and their own."""

import tempfile
from collections.abc import Collection, Sequence
from functools import cache
from itertools import count
from pathlib import Path

from gradio.utils import get_space

from ctlgan_hub import CtlganError, Decoder, Inversion, built_in_styles, load_style, pull
from space import disk, limits
from space.memory import Memory
from space.painter import Style
from space.words import slug

FIRST = "sketch"


@cache
def built_in(device: str) -> dict[str, Style]:
    first = load_style(FIRST)  # whose encoder serves them all
    return {x: Style.of(load_style(first if x == FIRST else x, first), device, Inversion()) for x in built_in_styles()}


class Styles:
    """Shares `extra` and, before them, the built-in styles or else the decoder of `base`.

    Attributes:
        base: A style of the base that lessons start from.
        first: The name of the style that the page opens on.
    """

    def __init__(self, base: str, extra: Sequence[str], device: str, inversion: Inversion) -> None:
        self._device, self._inversion, self._other_base = device, inversion, bool(base)
        self.base = self._style(load_style(None, base)) if base else built_in(device)[FIRST]
        self.shared = {"base": self.base} if base else dict(built_in(device))
        for source in extra:
            name = _free_name(Path(source).name.lower().removesuffix(".zip"), self.shared)
            self.shared[name] = self._style(load_style(source, self.base.decoder if base else None))
        self.first = list(self.shared)[:2][-1] if base else FIRST
        self._own = Memory(limits.STYLE_BYTES, limits.STYLES_EACH, limits.KEEP_STYLES, self._weigh)

    def _style(self, decoder: Decoder) -> Style:
        return Style.of(decoder, self._device, self._inversion)

    def _weigh(self, style: Style) -> int:
        encoder = style.decoder.encoder
        models = [style.decoder, None if encoder is self.base.decoder.encoder else encoder]
        return sum(model.get_memory_footprint() for model in models if model is not None)

    def all(self, visitor: str) -> dict[str, Style]:
        return self.shared | {str(name): style for name, style in self._own.of(visitor).items()}

    def own(self, visitor: str, name: str) -> Style:
        if (style := self._own.get(visitor, name)) is None:
            raise CtlganError(f"you have no style called {name!r}, or it has expired: teach it or open it again")
        return style

    def find(self, visitor: str, name: str) -> Style:
        return self.shared.get(name) or self.own(visitor, name)

    def on_base(self, decoder: Decoder) -> Style:
        return self._style(load_style(decoder, self.base.decoder))

    def add(self, visitor: str, wish: str, decoder: Decoder) -> str:
        """Keep a style for this visitor alone, under a free name like `wish`."""
        if self._other_base or decoder.reader_fingerprint() == self.base.decoder.reader_fingerprint():
            style = self.on_base(decoder)
        elif decoder.traits.lite:
            style = self._style(decoder)
        else:
            raise CtlganError(
                "that style needs a base that this app does not have: its operator chooses one with --base"
            )
        if style.decoder.encoder is not None:
            try:
                style.try_out()
            except (RuntimeError, IndexError) as error:
                raise CtlganError("that style does not fit its encoder, so it cannot paint") from error
        self._own.put(visitor, name := _free_name(wish, self.all(visitor)), style)
        return name

    def delete(self, visitor: str, name: str) -> None:
        self._own.forget(visitor, name)

    def open_file(self, visitor: str, file: str | None) -> str:
        path = Path(disk.needed(file, "a style's zip file"))
        with limits.turn(limits.transfers):
            return self.add(visitor, path.stem, Decoder.from_pretrained(path, most_bytes=limits.REPO_BYTES))

    def save_file(self, visitor: str, name: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.own(visitor, name).decoder.save_pretrained(file := Path(folder, "style.zip"), half=True)
            return disk.save(file.read_bytes(), f"{name}.zip")

    def pull(self, visitor: str, hub_id: str, token: str) -> str:
        hub_id = hub_id.strip()
        # A cache of its own, since a shared one would give a private repo to the next visitor who named it.
        with limits.turn(limits.transfers), tempfile.TemporaryDirectory() as scratch:
            folder = pull(hub_id, token=token.strip() or False, cache_dir=scratch, most_bytes=limits.REPO_BYTES)
            try:
                decoder = Decoder.from_pretrained(folder)
            except CtlganError as error:
                raise CtlganError(str(error).replace(str(folder), hub_id)) from None
            return self.add(visitor, hub_id.partition("/")[2].partition("@")[0].removeprefix("ctlgan-"), decoder)

    def push(self, visitor: str, name: str, repo_id: str, token: str, public: bool) -> str:
        if not token:  # or the Hub's client would fall back on the host's
            raise CtlganError("paste a Hugging Face token that can write" + (", or sign in" if get_space() else ""))
        decoder = self.own(visitor, name).decoder
        with limits.turn(limits.transfers):
            return str(decoder.push_to_hub(repo_id.strip(), token=token, private=not public, half=True))


def _free_name(wish: str, taken: Collection[str]) -> str:
    stem = slug(wish) or "my-style"
    return next(x for x in (stem if n == 1 else f"{stem}-{n}" for n in count(1)) if x not in taken)
