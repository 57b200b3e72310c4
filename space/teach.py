"""The second tab: learning a style from a visitor's artworks, and taking it away."""

import html
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency
from gradio.utils import get_space
from PIL import Image

from ctlgan_hub import MOST_EXEMPLARS, CtlganError, Look, list_exemplars, load_style, read_exemplars, read_picture
from space import classroom, disk, limits, painter, shelf
from space.hardware import LONGEST_LESSON
from space.widgets import (
    LIVE,
    PAINTING,
    PRIVATE,
    TRANSFER,
    as_file,
    comparison,
    explained,
    needed,
    offer,
    tiles,
    visitor_of,
)

_LARGEST_EXEMPLAR = (2048, 2048)


def _artworks(files: list[str] | None) -> list[Image.Image]:
    pictures = []
    for file in list_exemplars(map(needed, files or ())):
        pictures.append(read_picture(file))
        pictures[-1].thumbnail(_LARGEST_EXEMPLAR)
    return pictures


def crops(artworks: list[str] | None) -> list[tuple[Image.Image, str | None]]:
    """Show how each artwork is cropped for training."""
    faces = shelf.reference().decoder.traits.faces
    with explained():
        exemplars = read_exemplars(_artworks(artworks), not faces) if artworks else []
    return [(x.face.crop, ("face found" if x.detected else "no face found") if faces else None) for x in exemplars]


def stop(request: gr.Request) -> None:
    """End this session's training, and keep the style so far."""
    classroom.stop(visitor_of(request))


def push(
    request: gr.Request, style: str, repo_id: str, token: str, public: bool, login: gr.OAuthToken | None = None
) -> str:
    """Push one of this session's styles to the Hub with your token, and give its id."""
    with explained():
        # With no token, the Hub's client would fall back on the host's.
        if not (token := (token or "").strip() or (login.token if login else "")):
            raise CtlganError("paste a Hugging Face token that can write" + (", or sign in" if get_space() else ""))
        if not style:
            raise CtlganError("teach a style first")
        decoder = shelf.own(visitor_of(request), style).decoder
        return str(decoder.push_to_hub((repo_id or "").strip(), token=token, private=not public, half=True))


def _status(text: str, done: float = 0.0) -> str:
    return f'<progress value="{done:.3f}"></progress><p role="status">{html.escape(text)}</p>'


def _at_rest(request: gr.Request, photo: str | None, taught: str) -> Any:
    """Between lessons: the photo in the style last taught, or as it is."""
    visitor = visitor_of(request)
    with suppress(CtlganError):  # the first tab has already said what is wrong with the photo
        if style := shelf.gallery(visitor).get(taught):
            return painter.paint(visitor, photo, style, Look(), face=0)[0]
        return [painter.first_face(visitor, photo)] * 2
    return None


def _follow(
    visitor: str, artworks: list[str] | None, photo: str | None, name: str, seconds: float, settings: dict[str, Any]
) -> Iterator[tuple[str, Any, str | None, str | None]]:
    """The status and the pictures so far; at the end, also the style's name and file."""

    def finish(file: Path) -> tuple[str, bytes]:
        return shelf.add(visitor, name or "", load_style(file)), file.read_bytes()

    with explained():
        lesson = classroom.Lesson(visitor)  # first, so that Stop finds it while the pictures are read
        try:
            pictures = _artworks(artworks)
            sitter = painter.only(painter.encode(visitor, photo, shelf.reference()), 0)
        except BaseException:
            lesson.leave()
            raise
        face = sitter.photo.faces[0].crop
        lesson.start(pictures, sitter, seconds, settings, finish)
        for _ in lesson.ticks():
            if report := lesson.report:
                text = f"Step {report.step}, about {report.seconds_left:.0f} s left."
                yield _status(text, report.done), (face, report.portrait), None, None
            else:
                text = "Studying your artworks…" if lesson.begun else "Waiting for another visitor's lesson to end…"
                yield _status(text), (face, face), None, None
        if (outcome := lesson.result.result()) is None:
            raise CtlganError("the lesson was stopped before it began")
        taken, file = outcome[0], as_file(outcome[1], outcome[0], ".zip", disk.STYLES)
        style = shelf.own(visitor, taken)
        text = f"Learned in {style.decoder.facts['recipe']['steps']} steps. It is under Pick a style as {taken}."
        yield _status(text, 1), (face, style.render([sitter])[0][0]), taken, file


def build(page: gr.Blocks, tab: gr.Tab, photo: gr.Image, added: gr.Textbox, settings: dict[str, Any]) -> Dependency:
    """`settings` go to `adapt`. Gives the event that puts a new style's name in `added`."""
    faces = shelf.reference().decoder.traits.faces
    kind = "portraits in one style: paintings, drawings or cartoons. Each should show a face"
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            gr.Markdown(f"Add 1 to {MOST_EXEMPLARS} {kind if faces else 'pictures in one style'}.")
            artworks = gr.File(label="Artworks", file_count="multiple", height=170, elem_id="artworks")
            cropped = tiles("crops", "How each is cropped", columns=4, visible=False)
            name = gr.Textbox("my-style", label="Name", max_length=32, max_lines=1)
            seconds = gr.Slider(
                10, LONGEST_LESSON, value=60, step=5, label="Seconds", info="Allow about 25 an artwork."
            )
            with gr.Row():
                start = gr.Button("Teach", variant="primary", size="md", min_width=120)
                halt = gr.Button("Stop and keep", size="md", min_width=120, interactive=False)
        with gr.Column(scale=1, min_width=300):
            result = comparison("lesson")
            status = gr.HTML(_status("Your photo changes here as the style is learned."), elem_id="status")
            download = gr.DownloadButton("Download the style", size="md", interactive=False)
    with gr.Accordion("Push the style to the Hub", open=False):
        if get_space():  # anywhere else, this button would sign every visitor in as the host
            gr.LoginButton(size="md")
        with gr.Row():
            repo_id = gr.Textbox(label="Repo", placeholder="you/ctlgan-my-style", max_lines=1)
            token = gr.Textbox("", label="Your write token", type="password")
        public = gr.Checkbox(label="Public", info="Only the weights and a card are uploaded: no artwork and no photo.")
        send = gr.Button("Push", size="md")
        pushed = gr.Textbox(label="Pushed as", interactive=False)
    with gr.Group(visible=False):
        taught, file, call = gr.Textbox("", label="Style"), gr.File(label="Style file"), gr.Button()

    def teach(
        request: gr.Request, artworks: list[str] | None, photo: str | None, name: str, seconds: float
    ) -> Iterator[tuple[str, Any, str | None, str | None]]:
        """Learn a style, with progress on your photo. The last update holds the style's name and its zip file."""
        yield from _follow(visitor_of(request), artworks, photo, name, seconds, settings)

    def watch(request: gr.Request, *inputs: Any) -> Iterator[tuple]:
        for text, pair, taken, saved in teach(request, *inputs):
            yield text, pair, *([taken, taken, offer(saved)] if taken else [gr.skip()] * 3)

    def show_crops(files: list[str] | None) -> Any:
        return gr.update(value=crops(files), visible=bool(files))

    def buttons(running: bool) -> dict[str, Any]:
        def switch() -> tuple:
            return gr.update(interactive=not running), gr.update(interactive=running)

        return {"fn": switch, "outputs": [start, halt], "queue": False, **PRIVATE}

    inputs = [artworks, photo, name, seconds]
    line: dict[str, Any] = {"concurrency_id": "teach", "concurrency_limit": 2 * limits.LESSONS}
    gr.on([tab.select, photo.change], _at_rest, [photo, taught], result, **LIVE)
    artworks.change(show_crops, artworks, cropped, **LIVE)
    ended = start.click(**buttons(True)).then(
        watch, inputs, [status, result, taught, added, download], **line, **PRIVATE
    )
    ended.then(**buttons(False))
    halt.click(stop, api_name="stop", queue=False)
    send.click(push, [taught, repo_id, token, public], pushed, api_name="push", **TRANSFER)
    call.click(crops, artworks, cropped, api_name="crops", **PAINTING)
    call.click(teach, inputs, [status, result, taught, file], api_name="teach", **line)
    page.unload(stop)
    return ended
