"""The one render: from a state to the whole page.

Each picture is kept under the inputs that it was made from, so a page can show only what belongs to its state.
A render shows what is ready and makes more while its time lasts. The browser asks again until nothing is missing.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gradio.utils import get_space
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from ctlgan_hub import MOST_EXEMPLARS, CtlganError, read_picture
from space import artworks, disk, limits, painter
from space.memory import Memory
from space.painter import Style
from space.services import Services
from space.state import REFERENCE, Controls, State
from space.words import file_name, sentence

PAGE = Path(__file__).with_name("page")
TILE = 256
_templates = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)


@dataclass(frozen=True)
class Result:
    """Pictures' files and a `fact` about them; or an `error`; or neither, if `pending` or not called for."""

    files: tuple[str, ...] = ()
    fact: Any = None
    error: str = ""
    pending: bool = False

    def picture(self) -> str:
        """The last file, for a download."""
        if not self.files:
            raise CtlganError(self.error or limits.BUSY)
        return self.files[-1]


_results: Memory[Result] = Memory(limits.RECORDS, 200, limits.KEEP_PHOTOS)


def address(file: str | Path) -> str:
    return f"gradio_api/file={quote(str(file))}"


def _small(picture: Image.Image, side: int = TILE) -> str:
    (picture := picture.copy()).thumbnail((side, side))
    return disk.save(picture, "small.jpg")


class View:
    def __init__(self, app: Services, state: State, seconds: float) -> None:
        """`seconds` is how long it may go on starting pictures."""
        self.app, self.state, self.missing, self._deadline = app, state, False, time.monotonic() + seconds
        self.lesson = app.lessons.latest(state.visitor)
        self.running = self.lesson is not None and self.lesson.running
        self.styles = app.styles.all(state.visitor)
        self.traits = app.styles.base.decoder.traits
        self._drop_what_is_gone()

    def _drop_what_is_gone(self) -> None:
        state = self.state
        for name in ("photo", "reference"):
            if (file := getattr(state, name)) and not disk.holds(file):
                setattr(state, name, "")
                state.notes[name] = ("error", disk.EXPIRED)
        if (kept := list(filter(disk.holds, state.artworks))) != state.artworks:
            state.artworks, state.notes["artworks"] = kept, ("error", disk.EXPIRED)
        state.eyes = {file: points for file, points in state.eyes.items() if file in kept}
        state.marking = state.marking if state.marking in kept else ""
        if state.teaching and not self.running:
            state.teaching, state.style = False, (self.lesson and self.lesson.name) or state.style
        if state.style not in self.styles:
            if state.style:
                state.notes["styles"] = ("error", f"{state.style} is no longer kept: teach it or open it again.")
            state.style = self.app.styles.first
        state.blend_with = state.blend_with if state.blend_with in self.styles.keys() - {state.style} else ""
        state.frame = state.frame if self.traits.paints_scenes else "face"
        state.entry = state.entry if state.entry in self.entries else self.entries[0]
        state.blend_entry = state.blend_entry if state.blend_entry in set(self.entries) - {state.entry} else ""

    def html(self, user: str = "") -> str:
        """`user` is who has signed in."""
        return _templates.get_template("page.html").render(
            view=self,
            state=self.state,
            user=user,
            on_space=bool(get_space()),
            address=address,
            limits=limits,
            disk=disk,
            examples={name: str(disk.ARTWORKS / f"{name}.jpg") for name in artworks.CREDITS},
            credits=artworks.CREDITS,
            most_artworks=MOST_EXEMPLARS,
        )

    def _result(self, key: Hashable, make: Callable[[], Result]) -> Result:
        result = _results.get(self.state.visitor, key)
        if result is not None and all(Path(file).exists() for file in result.files):
            return result
        if (left := self._deadline - time.monotonic()) <= 0 or not limits.painters.acquire(timeout=left):
            self.missing = True
            return Result(pending=True)
        try:
            result = make()
        except Exception as error:
            result = Result(error=sentence(error))
        finally:
            limits.painters.release()
        _results.put(self.state.visitor, key, result)
        return result

    def _of_face(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """A result that shows the chosen face of the photo."""
        return self._result((self.state.photo, self.state.face, key), make) if self.state.photo else Result()

    def thumbnail(self, file: str, side: int = TILE) -> Result:
        """A browser cannot show every kind of upload as it is."""
        return self._result((file, side), lambda: Result((_small(read_picture(file), side),))) if file else Result()

    @cached_property
    def faces(self) -> Result:
        """The faces to choose from, and how many the photo has."""

        def make() -> Result:
            crops, count = painter.faces(self.state.visitor, self.state.photo, self.app.styles.base)
            return Result(tuple(map(_small, crops)), count)

        return self._result((self.state.photo, "faces"), make) if self.state.photo else Result()

    def portrait(self) -> Result:
        """Before and after."""
        state, names = self.state, [x for x in (self.state.style, self.state.blend_with) if x]

        def make() -> Result:
            [(before, after)] = self.app.paint(state.visitor, state.photo, state.style, state.controls, state.face)
            name = file_name(state.photo, "-".join(names), face=1 if state.frame == "photo" else state.face)
            return Result((disk.save(before, "before.jpg"), disk.save(after, name)))

        return self._of_face((*(self.styles[x].key for x in names), state.controls.model_dump_json()), make)

    def tile(self, style: Style) -> Result:
        return self._of_face(style.key, partial(self._plain_portrait, style))

    def _plain_portrait(self, style: Style) -> Result:
        state = self.state
        [pair] = painter.paint(state.visitor, state.photo, style, Controls(frame="face"), face=state.face)
        return Result(tuple(disk.save(picture, "tile.jpg") for picture in pair))

    def preview(self) -> Result:
        """The face in the style that is being learned or was last learned, or else as it is."""
        if self.lesson and (report := self.lesson.report):
            key = (self.lesson.key, report.step)
            return self._of_face(key, lambda: self._plain_portrait(self.app.styles.on_base(report.decoder())))
        if self.lesson and self.lesson.name in self.styles:
            return self.tile(self.styles[self.lesson.name])
        return Result(self.faces.files[self.state.face - 1 :][:1], None, self.faces.error, self.faces.pending)

    def crop(self, file: str) -> Result:
        """What is learned from an artwork, and how that was chosen."""
        eyes = self.state.eyes_of(file)

        def make() -> Result:
            picture, how = artworks.crop(artworks.read_artwork(file, eyes), self.traits.faces)
            return Result((_small(picture),), how)

        return self._result((file, "crop", eyes), make)

    @property
    def entries(self) -> list[str]:
        return self.app.drawer.entries + [REFERENCE] * bool(self.state.reference)

    def drawing(self, entry: str, second: str = "") -> Result:
        """Before and after, and the style's code."""
        state, drawer, names = self.state, self.app.drawer, [x for x in (entry, second) if x]
        like = [state.reference if name == REFERENCE else drawer.entry_number(name) for name in names]
        blend = (like[1], state.entry_share) if second else ()

        def make() -> Result:
            (before, after), code = drawer.draw(state.visitor, state.photo, state.face, like[0], *blend)
            name = file_name(state.photo, "-".join(names), face=state.face)
            return Result((disk.save(before, "before.jpg"), disk.save(after, name)), code)

        return self._of_face(("drawing", like[0], blend), make)
