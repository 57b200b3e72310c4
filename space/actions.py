"""What the page's buttons and uploads ask of the server."""

from pathlib import Path
from typing import Any, TypedDict

from PIL import Image

from ctlgan_hub import CtlganError, Look, read_picture
from ctlgan_hub.pictures.clip_files import CLIP_SUFFIXES
from ctlgan_hub.pipelines.framing import Framing
from ctlgan_hub.vectors.plot import Plot
from space import disk, limits
from space.clips import read_clip
from space.services import Services
from space.state import REFERENCE, State
from space.view import View, address
from space.words import file_name, sentence


class Reply(TypedDict, total=False):
    changes: dict[str, Any]  # to the state
    artworks: list[str]  # to add to the state's
    note: tuple[str, str]  # its kind and its text
    download: str  # a file's name, whose content is at the address `file` or is to be laid out from `tiles`
    file: str
    tiles: list[tuple[str, str]]  # a caption and an address each


def _offer(file: str) -> Reply:
    return {"download": Path(file).name, "file": address(file)}


class Actions:
    """Each public method is an action. Its arguments are the `data-` values of a button, a form's fields or `files`."""

    def __init__(self, app: Services, state: State, login_token: str = "") -> None:
        self._app, self._state, self._visitor, self._login_token = app, state, state.visitor, login_token

    def _view(self) -> View:
        """One that waits for its pictures."""
        disk.needed(self._state.photo)
        return View(self._app, self._state, seconds=600, full=True)

    def _readable(self, file: str) -> str:
        with limits.turn(limits.painters):
            read_picture(disk.needed(file))
        return file

    def take_photo(self, files: list[str]) -> Reply:
        if Path(files[0]).suffix.lower() in CLIP_SUFFIXES:  # dropped anywhere on the page
            return {"changes": self.take_clip(files)["changes"] | {"tab": "clip"}}
        return {"changes": {"photo": self._readable(files[0]), "face": 1}}

    def take_reference(self, files: list[str]) -> Reply:
        with limits.turn(limits.painters):
            self._app.drawer.code(self._visitor, str(files[0]))
        return {"changes": {"reference": files[0], "entry": REFERENCE}}

    def take_artworks(self, files: list[str]) -> Reply:
        taken, faults = [], []
        for file in files:
            try:
                taken.append(self._readable(file))
            except Exception as error:
                faults.append(sentence(error))
        return {"artworks": taken, "note": ("error", " ".join(faults))} if faults else {"artworks": taken}

    def download_portrait(self) -> Reply:
        return _offer(self._view().full_portrait().picture())

    def download_every_style(self) -> Reply:
        """The browser lays the sheet out, since it has a font for a name in any script."""
        view, state = self._view(), self._state
        tiles = [(name, address(view.tile(style).picture())) for name, style in view.styles.items()]
        photo = ("photo", address(view.tile(view.styles[state.style]).files[0]))
        return {"download": file_name(state.photo, "every-style", face=state.face), "tiles": [photo, *tiles]}

    def _drawing(self) -> str:
        return self._view().full_drawing().picture()

    def download_drawing(self) -> Reply:
        return _offer(self._drawing())

    def _svg(self, ending: str, plot: Plot | None = None) -> Reply:
        png = Path(self._drawing())
        with limits.turn(limits.full_painters), Image.open(png) as drawing:
            return _offer(disk.save(self._app.drawer.svg(drawing, plot), png.stem + ending))

    def download_svg(self) -> Reply:
        return self._svg(".svg")

    def download_plot(self) -> Reply:
        return self._svg("-plotter.svg", Plot(self._state.paper, self._state.pen, self._state.margin))

    def take_clip(self, files: list[str]) -> Reply:
        with limits.turn(limits.painters):
            read_clip(files[0])
        self._app.clips.forget(self._visitor)
        return {"changes": {"clip": files[0]}}

    def remove_clip(self) -> Reply:
        self._app.clips.forget(self._visitor)
        return {"changes": {"clip": ""}}

    def paint_clip(self) -> Reply:
        state, style = self._state, self._app.styles.find(self._visitor, self._state.style)
        framing = Framing(
            state.clip_frame, state.clip_size, state.clip_aspect if state.clip_frame == "portrait" else "1:1"
        )
        framing = framing if style.decoder.traits.paints_scenes else Framing()
        self._app.clips.start(self._visitor, state.clip, state.style, style, framing, Look())
        return {}

    def stop_clip(self) -> Reply:
        self._app.clips.stop(self._visitor)
        return {}

    def download_clip(self) -> Reply:
        if not ((job := self._app.clips.watch(self._visitor)) and job.file):
            raise CtlganError(disk.EXPIRED)
        return _offer(job.file)

    def teach(self) -> Reply:
        self._app.lessons.start(self._visitor, self._state)
        return {"changes": {"teaching": True}}

    def stop(self) -> Reply:
        self._app.lessons.stop(self._visitor)
        return {}

    def open_style_file(self, files: list[str]) -> Reply:
        return {"changes": {"style": self._app.styles.open_file(self._visitor, files[0])}}

    def open_style(self, hub_id: str, token: str) -> Reply:
        return {"changes": {"style": self._app.styles.pull(self._visitor, hub_id, token)}}

    def download_style(self, style: str) -> Reply:
        with limits.turn(limits.transfers):
            return _offer(self._app.styles.save_file(self._visitor, style))

    def push(self, style: str, repo_id: str, token: str, public: str = "") -> Reply:
        version = self._app.styles.push(self._visitor, style, repo_id, token.strip() or self._login_token, bool(public))
        return {"note": ("done", f"Pushed as {version}.")}

    def delete(self, style: str) -> Reply:
        self._app.styles.delete(self._visitor, style)
        return {"changes": {"style": ""} if style == self._state.style else {}}


def act(app: Services, state: State, name: str, arguments: dict[str, Any], login_token: str = "") -> Reply:
    actions = {name: method for name, method in vars(Actions).items() if not name.startswith("_")}
    try:
        return actions[name](Actions(app, state, login_token), **arguments)
    except Exception as error:
        return {"note": ("error", sentence(error))}
