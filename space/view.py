"""The one render: from a state to the whole page.

Each picture is kept under the inputs that it was made from, so a page can show only what belongs to its state.
A render shows what is ready and makes more while its time lasts. The browser asks again until nothing is missing.
The full result is made last, and only by a render that is asked to, so that small pictures never wait for it.
"""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gradio.utils import get_space
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from ctlgan_hub import MOST_EXEMPLARS, CtlganError, read_picture
from ctlgan_hub.pictures.clip_files import CLIP_SUFFIXES
from ctlgan_hub.pipelines.framing import USUAL_SIZE, Framing
from ctlgan_hub.vectors.plot import PAPERS, Plot
from space import ZERO_GPU, artworks, clips, disk, limits, painter
from space.memory import Memory
from space.painter import SMALL, Pair, Style
from space.services import Services
from space.state import REFERENCE, Controls, State
from space.words import file_name, sentence

PAGE = Path(__file__).with_name("page")
SHOWN = 1024  # the page shows a larger result at this side
SIZES = {512: "", USUAL_SIZE: "", 2048: "", 3508: " (A4 print)", limits.SIZE: ""}
ASPECTS = {"1:1": "Square", "4:5": "4:5", "3:4": "3:4", "210:297": "A4", "2:3": "2:3", "9:16": "9:16", "3:2": "3:2"}
CLIP_SIZES = (384, 512, 720, USUAL_SIZE, limits.CLIP_SIZE)
PENS = (0.2, 0.3, 0.4, 0.5, 0.7, 1.0)  # millimetres
MARGINS = (0.0, 5.0, 10.0, 15.0, 20.0, 30.0)
NO_SITTER = "No face was found. Whole photo paints any picture, pets and landscapes too."
_templates = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)


@dataclass(frozen=True)
class Result:
    """Pictures' files and a `fact` about them; or an `error`; or neither, if `pending` or not called for."""

    files: tuple[str, ...] = ()
    fact: Any = None
    error: str = ""
    pending: bool = False
    rough: bool = False  # it stands in for a larger picture that is being made

    def picture(self) -> str:
        """The last file, for a download."""
        if not self.files:
            raise CtlganError(self.error or limits.BUSY)
        return self.files[-1]


_results: Memory[Result] = Memory(limits.RECORDS, 200, limits.KEEP_PHOTOS)


def address(file: str | Path) -> str:
    return f"gradio_api/file={quote(str(file))}"


def _small(picture: Image.Image, side: int = SMALL) -> str:
    (picture := picture.copy()).thumbnail((side, side))
    return disk.save(picture, "small.jpg")


def _shown(pair: Pair, name: str) -> tuple[str, str, str]:
    """Before and after as the page shows them, and the file to download."""
    shown = file = disk.save(pair.after, name)
    if max(pair.after.size) > SHOWN:
        (smaller := pair.after.copy()).thumbnail((SHOWN, SHOWN))
        shown = disk.save(smaller, "after.png")
    return _small(pair.before, SHOWN), shown, file


def _size_names(chosen: int) -> dict[int, str]:
    return {size: f"{size} px{SIZES.get(size, '')}" for size in sorted({*SIZES, chosen})}


def _attempt(make: Callable[[], Result]) -> Result:
    try:
        return make()
    except Exception as error:
        return Result(error=sentence(error))


class View:
    def __init__(self, app: Services, state: State, seconds: float, full: bool = False) -> None:
        """`seconds` is how long it may go on starting pictures, and `full` whether the full result is one of them."""
        self.app, self.state, self._deadline, self._full = app, state, time.monotonic() + seconds, full
        self.missing: set[str] = set()  # "small" and "full"
        self.lesson = app.lessons.latest(state.visitor)
        self.running = self.lesson is not None and self.lesson.running
        self.clip_job = app.clips.watch(state.visitor)
        self.filming = self.clip_job is not None and self.clip_job.running
        self.styles = app.styles.all(state.visitor)
        self.traits = app.styles.base.decoder.traits
        self._drop_what_is_gone()

    def _drop_what_is_gone(self) -> None:
        state = self.state
        for name in ("photo", "reference", "clip"):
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
        state.frame = state.frame or "portrait"
        state.aspect = state.aspect if state.aspect in ASPECTS else "1:1"
        state.size = None if state.size == USUAL_SIZE and state.frame != "photo" else state.size
        if not self.traits.paints_scenes:
            state.frame, state.size = "face", None
        state.drawing_aspect = state.drawing_aspect if state.drawing_aspect in ASPECTS else "1:1"
        state.clip_aspect = state.clip_aspect if state.clip_aspect in ASPECTS else "1:1"
        state.clip_size = state.clip_size if state.clip_size in self.clip_sizes else None
        state.paper = state.paper if state.paper in PAPERS else Plot.paper
        state.pen = state.pen if state.pen in PENS else Plot.pen
        state.margin = state.margin if state.margin in MARGINS else Plot.margin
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
            aspects=ASPECTS,
            drawing_sizes=_size_names(self.state.drawing_size),
            papers={name: name.capitalize() for name in PAPERS},
            pens={f"{x:g}": f"{x:g} mm" for x in PENS},
            margins={f"{x:g}": f"{x:g} mm" for x in MARGINS},
            most_artworks=MOST_EXEMPLARS,
            clip_types=",".join(["video/*", ".gif", *CLIP_SUFFIXES]),
            zero_gpu=ZERO_GPU,
        )

    def _result(self, key: Hashable, make: Callable[[], Result], full: bool = False) -> Result:
        visitor, places = self.state.visitor, limits.full_painters if full else limits.painters
        if (result := _results.get(visitor, key)) is not None:
            if all(Path(file).exists() for file in result.files):
                return result
            _results.forget(visitor, key)
        left = 0 if full and not self._full else self._deadline - time.monotonic()
        if left <= 0 or not places.acquire(timeout=left):
            self.missing.add("full" if full else "small")
            return Result(pending=True)
        try:
            return _results.recall(visitor, key, partial(_attempt, make))
        finally:
            places.release()

    def _of_face(self, key: Hashable, make: Callable[[], Result], full: bool = False) -> Result:
        """A result that shows the chosen face of the photo."""
        return self._result((self.state.photo, self.state.face, key), make, full) if self.state.photo else Result()

    def thumbnail(self, file: str, side: int = SMALL) -> Result:
        """A browser cannot show every kind of upload as it is."""
        return self._result((file, side), lambda: Result((_small(read_picture(file), side),))) if file else Result()

    @cached_property
    def faces(self) -> Result:
        """The faces to choose from, and how many the photo has."""

        def make() -> Result:
            found = painter.find(self.state.visitor, self.state.photo, self.app.styles.base)
            return Result(tuple(map(_small, found.crops)), len(found.faces), "" if found.faces else painter.NO_FACE)

        return self._result((self.state.photo, "faces"), make) if self.state.photo else Result()

    @property
    def only_whole(self) -> bool:
        """Whether the photo has no face, and can be painted whole."""
        return self.faces.fact == 0 and self.traits.paints_scenes

    @property
    def has_people(self) -> bool:
        """Whether `background`, `keep_tone` and `exaggerate` have anyone to work on."""
        return self.traits.faces and self.faces.fact != 0

    @property
    def sizes(self) -> dict[int | str, str]:
        """The menu, in which "" is the frame's default."""
        names = _size_names(self.state.size or USUAL_SIZE)
        if self.state.frame == "photo":
            return dict([("", "The photo's own"), *names.items()])
        return {"" if size == USUAL_SIZE else size: name for size, name in names.items()}

    def portrait(self) -> Result:
        """The full portrait or, until that is ready, a quick small one."""
        if self.only_whole and self.state.frame != "photo":
            return Result(error=NO_SITTER)
        full = self.full_portrait()
        if not full.pending or not self.traits.paints_scenes or (self.state.size or USUAL_SIZE) <= SMALL:
            return full
        return replace(quick := self._portrait(SMALL, full=False), rough=bool(quick.files))

    def full_portrait(self) -> Result:
        return self._portrait(self.state.size, full=True)

    def _portrait(self, size: int | None, full: bool) -> Result:
        """Before, after, and the file to download. The fact is that file's width, height and mode."""
        state, names = self.state, [x for x in (self.state.style, self.state.blend_with) if x]
        face = None if state.frame == "photo" else state.face
        framing = Framing(state.frame, size, state.aspect if state.frame == "portrait" else "1:1", face)
        controls = Controls(**state.model_dump())
        if not self.has_people:
            controls.background = controls.keep_tone = controls.exaggerate = None

        def make() -> Result:
            look = self.app.look(state.visitor, controls)
            pair = painter.compare(state.visitor, state.photo, self.styles[state.style], framing, look)
            name = file_name(state.photo, "-".join(names), face=face or 1)
            return Result(_shown(pair, name), (*pair.after.size, pair.after.mode))

        chosen = controls.model_dump_json(exclude={"frame", "size", "aspect"})
        return self._of_face((*(self.styles[x].key for x in names), framing, chosen), make, full)

    def tile(self, style: Style) -> Result:
        return self._of_face(style.key, partial(self._plain_portrait, style))

    def _plain_portrait(self, style: Style) -> Result:
        state = self.state
        whole = self.traits.paints_scenes and not painter.find(state.visitor, state.photo, style).faces
        framing = Framing("photo", SMALL) if whole else style.small_face(state.face)
        pair = painter.compare(state.visitor, state.photo, style, framing)
        return Result(tuple(disk.save(picture, "tile.jpg") for picture in pair))

    def preview(self) -> Result:
        """The face in the style that is being learned or was last learned, or else as it is."""
        if self.lesson and (report := self.lesson.report):
            key = (self.lesson.key, report.step)
            return self._of_face(key, lambda: self._plain_portrait(self.app.styles.on_base(report.decoder())))
        if self.lesson and self.lesson.name in self.styles:
            return self.tile(self.styles[self.lesson.name])
        if self.only_whole:
            return self.thumbnail(self.state.photo, SHOWN)
        return Result(self.faces.files[self.state.face - 1 :][:1], None, self.faces.error, self.faces.pending)

    def crop(self, file: str) -> Result:
        """What is learned from an artwork, and how that was chosen."""
        eyes = self.state.eyes_of(file)

        def make() -> Result:
            picture, how = artworks.crop(artworks.read_artwork(file, eyes), self.traits.faces)
            return Result((_small(picture),), how)

        return self._result((file, "crop", eyes), make)

    def clip(self) -> Result:
        """The upload's first frame, since a browser cannot play every kind. The fact is its name, length and size."""

        def make() -> Result:
            clip = clips.read_clip(file)
            first = next(x[1] for x in clip.read() if isinstance(x, tuple))
            width, height = clip.size
            return Result((_small(first, SHOWN),), f"{clip.file.name}: {clip.seconds:.1f} s, {width} x {height} px")

        return self._result((file, "clip"), make) if (file := self.state.clip) else Result()

    @property
    def clip_sizes(self) -> dict[int | str, str]:
        """As `sizes`."""
        if self.state.clip_frame == "photo":
            return {"": f"Its own, up to {limits.CLIP_SIZE} px"} | {size: f"{size} px" for size in CLIP_SIZES}
        return {"" if size == USUAL_SIZE else size: f"{size} px" for size in CLIP_SIZES}

    @property
    def entries(self) -> list[str]:
        return self.app.drawer.entries + [REFERENCE] * bool(self.state.reference)

    def drawing(self) -> Result:
        """The full drawing or, until that is ready, a quick small one."""
        full = self.full_drawing()
        if not full.pending or self.state.drawing_size <= SMALL:
            return full
        return replace(quick := self._chosen_drawing(SMALL, full=False), rough=bool(quick.files))

    def full_drawing(self) -> Result:
        return self._chosen_drawing(self.state.drawing_size, full=True)

    def entry_tile(self, entry: str) -> Result:
        return self._drawing([entry], Framing("face", SMALL, face=self.state.face))

    def _chosen_drawing(self, size: int, full: bool) -> Result:
        state = self.state
        aspect = state.drawing_aspect if state.drawing_frame == "portrait" else "1:1"
        names = [x for x in (state.entry, state.blend_entry) if x]
        framing = Framing(state.drawing_frame, size, aspect, state.face)
        return self._drawing(names, framing, state.drawing_background, full)

    def _drawing(self, names: list[str], framing: Framing, background: str | None = None, full: bool = False) -> Result:
        """As `_portrait`, in one entry or a blend of two. The fact ends with the style's code."""
        state, drawer = self.state, self.app.drawer
        first, *second = (state.reference if name == REFERENCE else drawer.entry_number(name) for name in names)
        blend = (second[0], state.entry_share) if second else ()

        def make() -> Result:
            pair, code = drawer.draw(state.visitor, state.photo, framing, background, first, *blend)
            name = file_name(state.photo, "-".join(names), face=state.face)
            return Result(_shown(pair, name), (*pair.after.size, pair.after.mode, code))

        return self._of_face(("drawing", first, blend, framing, background), make, full)
