"""The endpoints. A client's session is a visitor."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import gradio as gr
from PIL import Image

from ctlgan_hub import CtlganError, NoFaceError, list_exemplars
from ctlgan_hub.pipelines.framing import Framing, drawing_framing
from ctlgan_hub.vectors.plot import Plot
from space import disk, limits, painter
from space.artworks import crop, read_artwork
from space.painter import Found, Pair, Style
from space.services import Services
from space.state import ClipControls, Controls, Teaching
from space.words import file_name, sentence


@contextmanager
def _serving(request: gr.Request, places: threading.Semaphore | None = None) -> Iterator[str]:
    """Gives the visitor, and turns any error into one sentence."""
    try:
        if not request.session_hash:
            raise CtlganError("this call needs a session: use gradio_client")
        with limits.turn(places) if places else nullcontext():
            yield f"client-{request.session_hash}"
    except Exception as error:
        raise gr.Error(html.escape(sentence(error), quote=False), title="Not done", print_exception=False) from None


class Endpoints:
    def __init__(self, app: Services) -> None:
        self.app, self.styles = app, app.styles

    def stylize(
        self,
        request: gr.Request,
        photo: str,
        style: str,
        frame: Any,
        strength: float,
        keep_colours: bool,
        shape: float,
        blend_with: str,
        blend: float,
        size: int | None = None,
        aspect: str = "1:1",
        face: str | None = None,
        background: str | None = None,
        keep_tone: float | None = None,
        exaggerate: float | None = None,
    ) -> list[tuple[str, str | None]]:
        """Paint the faces in a photo, or the whole photo. A caption gives the face's number, and who was left out."""
        with _serving(request) as visitor:
            controls = Controls(
                frame=frame,
                strength=strength,
                keep_colours=keep_colours,
                shape=shape,
                blend_with=blend_with or "",
                blend=blend,
                size=size,
                aspect=aspect,
                background=background,
                keep_tone=keep_tone,
                exaggerate=exaggerate,
            )
            framing = _framing(controls, face)
            chosen, look = self.styles.find(visitor, style), self.app.look(visitor, controls)
            with limits.turn(limits.full_painters):
                results = []
                for one, caption in _each_result(painter.find(visitor, photo, chosen), chosen, framing):
                    picture = painter.paint(visitor, photo, chosen, replace(framing, face=one), look)
                    results.append((disk.save(picture, file_name(photo, style, face=one or 1)), caption))
                return results

    def paint_video(
        self,
        request: gr.Request,
        source: str,
        style: str,
        frame: Any,
        strength: float,
        keep_colours: bool,
        shape: float,
        blend_with: str,
        blend: float,
        size: int | None = None,
        aspect: str = "1:1",
        face: str | None = None,
        background: str | None = None,
        keep_tone: float | None = None,
        exaggerate: float | None = None,
    ) -> Iterator[tuple[str, str | None]]:
        """Paint a clip, with its progress. The last update holds the MP4 file. Cancel the job to stop it."""
        with _serving(request) as visitor:
            controls = ClipControls(
                frame=frame,
                strength=strength,
                keep_colours=keep_colours,
                shape=shape,
                blend_with=blend_with or "",
                blend=blend,
                size=size,
                aspect=aspect,
                background=background,
                keep_tone=keep_tone,
                exaggerate=exaggerate,
            )
            chosen, look = self.styles.find(visitor, style), self.app.look(visitor, controls)
            job = self.app.clips.start(visitor, source, style, chosen, _framing(controls, face), look)
            try:
                while not job.ended.wait(1):
                    self.app.clips.watch(visitor)
                    yield job.status, None
            finally:  # Gradio closes this generator when its client cancels or leaves
                job.stopping = True
            if not job.file:
                raise CtlganError(job.status)
            yield job.status, job.file

    def every_style(self, request: gr.Request, photo: str) -> list[tuple[Image.Image, str]]:
        """Paint a photo's largest face in each shared style and each of your own."""
        with _serving(request, limits.painters) as visitor:
            return [(_largest(visitor, photo, style).after, name) for name, style in self.styles.all(visitor).items()]

    def draw(
        self,
        request: gr.Request,
        photo: str,
        reference: str | None = None,
        entry: str = "0",
        svg: bool = True,
        blend_entry: str = "",
        blend: float = 0.5,
        frame: Any = None,
        size: int | None = None,
        aspect: str = "1:1",
        face: int = 1,
        background: str | None = None,
        plotter: bool = False,
        paper: str = Plot.paper,
        pen: float = Plot.pen,
        margin: float = Plot.margin,
        max_length: float | None = None,
    ) -> tuple[str, str | None, list[float]]:
        """Draw one face like the reference or a bank entry: a PNG, an SVG (for a pen, with `plotter`) and the code."""
        with _serving(request, limits.full_painters) as visitor:
            asked, drawer = Controls(frame=frame, size=size, background=background, blend=blend), self.app.drawer
            if not isinstance(face, int):
                raise CtlganError(f"face must be a face's number, from 1, not {face!r}")
            framing = drawing_framing(frame=asked.frame, size=asked.size, aspect=aspect, face=face)
            plot = Plot(paper, pen, margin, max_length) if plotter else None
            like = reference or drawer.entry_number(entry or 0)
            second = drawer.entry_number(blend_entry) if blend_entry else None
            (_, drawing), code = drawer.draw(visitor, photo, framing, asked.background, like, second, asked.blend)
            name = file_name(photo, "drawing", "-plotter.svg" if plot else ".svg", face)
            curves = disk.save(drawer.svg(drawing, plot), name) if svg or plot else None
            return disk.save(drawing, file_name(photo, "drawing", face=face)), curves, code

    def crops(self, request: gr.Request, artworks: list[str] | None) -> list[tuple[Image.Image, str | None]]:
        """Show how each artwork is cropped for training."""
        with _serving(request, limits.painters):
            files = list_exemplars(artworks) if artworks else []
            return [crop(read_artwork(str(file)), self.styles.base.decoder.traits.faces) for file in files]

    def teach(
        self, request: gr.Request, artworks: list[str] | None, photo: str, name: str, seconds: float
    ) -> Iterator[tuple[str, Pair | None, str | None, str | None]]:
        """Learn a style, with progress on your photo. The last update holds the style's name and its zip file."""
        with _serving(request) as visitor:
            face = painter.find(visitor, photo, self.styles.base).crop(1)
            lesson = self.app.lessons.start(visitor, Teaching(artworks=artworks or [], name=name, seconds=seconds))
            pair, shown = Pair(face, face), None
            while not lesson.ended.wait(1):
                if (report := lesson.report) and report is not shown:
                    with suppress(CtlganError):  # the photo has expired
                        pair, shown = _largest(visitor, photo, self.styles.on_base(report.decoder())), report
                yield lesson.status, pair, None, None
            if lesson.failed:
                raise CtlganError(lesson.status)
            with suppress(CtlganError):
                pair = _largest(visitor, photo, self.styles.own(visitor, lesson.name))
            yield lesson.status, pair, lesson.name, self.styles.save_file(visitor, lesson.name)

    def stop(self, request: gr.Request) -> None:
        """End this session's training, and keep the style so far."""
        with _serving(request) as visitor:
            self.app.lessons.stop(visitor)

    def push(self, request: gr.Request, style: str, repo_id: str, token: str, public: bool) -> str:
        """Push one of this session's styles to the Hub with your token, and give its id."""
        with _serving(request) as visitor:
            return self.styles.push(visitor, style, repo_id or "", (token or "").strip(), public)

    def open_style(self, request: gr.Request, hub_id: str, token: str) -> str:
        """Add a Hub style to this session, and give its name. A private one needs your token."""
        with _serving(request) as visitor:
            return self.styles.pull(visitor, hub_id or "", token or "")

    def open_style_file(self, request: gr.Request, file: str | None) -> str:
        """Add a style's zip file to this session, and give its name."""
        with _serving(request) as visitor:
            return self.styles.open_file(visitor, file)


def _framing(controls: Controls, face: str | None) -> Framing:
    number: Any = int(face) if face and face.isdecimal() else face or None
    return Framing(controls.frame, controls.size, controls.aspect, number)


def _largest(visitor: str, photo: str, style: Style) -> Pair:
    return painter.compare(visitor, photo, style, style.small_face())


def _each_result(found: Found, style: Style, framing: Framing) -> list[tuple[int | None, str | None]]:
    """The number of the face and the caption of each picture to paint."""
    scenes = style.decoder.traits.paints_scenes
    if framing.frame == "photo":
        return [(None, None)]
    if not found.faces:
        raise NoFaceError(painter.NO_FACE + ' With frame="photo", any picture is painted.' * scenes)
    numbers, left_out = [x.number for x in found.faces], ""
    if isinstance(framing.face, int):
        numbers = [framing.face]
    elif framing.face is None and framing.frame != "face" and scenes and found.passers_by:
        numbers = [x for x in numbers if x not in found.passers_by]
        left_out = f' Left out as passing by: face {", ".join(map(str, found.passers_by))}. face="all" paints everyone.'
    if len(numbers) > limits.FACES:
        left_out = f" Only the {limits.FACES} largest are painted: ask for another by its number."
    if left_out:
        gr.Warning(left_out.strip())
    return [(x, f"Face {x} of {len(found.faces)}.{left_out}") for x in numbers[: limits.FACES]]


def add_endpoints(app: Services) -> None:
    """Hidden components give each argument its type and its default."""
    calls, usual = Endpoints(app), Controls()
    with gr.Group(visible=False):
        file, files, text = gr.File(label="File"), gr.File(label="Files", file_count="multiple"), gr.Textbox("")
        gallery, pair = gr.Gallery(label="Pictures", format="png"), gr.ImageSlider(format="png")
        kinds = {bool: gr.Checkbox, str: gr.Textbox, int: gr.Number, float: gr.Number}

        def given(*defaults: Any) -> list[Any]:
            return [kinds[type(default)](default) for default in defaults]

        stylize = [file, *given(app.styles.first, "", usual.strength, usual.keep_colours, usual.shape, "", usual.blend)]
        stylize += [gr.Number(None), *given(usual.aspect, "", ""), gr.Number(None), gr.Number(None)]
        draw = [file, gr.File(), *given("0", True, "", usual.blend, ""), gr.Number(None)]
        draw += [*given(usual.aspect, 1, "", False, Plot.paper, Plot.pen, Plot.margin), gr.Number(None)]
        teach = [files, file, *given("my-style", limits.USUAL_LESSON)]
        painting = [
            (calls.stylize, stylize, gallery),
            (calls.every_style, file, gallery),
            (calls.draw, draw, [file, gr.File(), gr.JSON()]),
            (calls.crops, files, gallery),
        ]
        transfers = [
            (calls.push, given("", "", "", False), text),
            (calls.open_style, given("", ""), text),
            (calls.open_style_file, file, text),
        ]
        teaching = [(calls.teach, teach, [text, pair, gr.Textbox(), file])]
        filming = [(calls.paint_video, stylize, [text, gr.File()])]
        call = gr.Button()
    lines: list[tuple[str, int, Any]] = [
        ("paint", limits.PAINTERS, painting),
        ("hub", limits.TRANSFERS, transfers),
        ("teach", 2 * limits.LESSONS, teaching),
        ("clip", 2 * limits.CLIPS, filming),
    ]
    for line, at_once, endpoints in lines:
        for function, inputs, outputs in endpoints:
            call.click(function, inputs, outputs, concurrency_id=line, concurrency_limit=at_once)
    call.click(calls.stop, queue=False)
