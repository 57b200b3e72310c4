"""The first tab: a photo and a style give a portrait."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency
from PIL import Image, ImageDraw, ImageFont

from ctlgan_hub import CtlganError, Decoder, Look, pull
from space import limits, painter, shelf
from space.painter import Frame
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
    warned,
)

EXAMPLES = Path(__file__).parent / "examples"
_TILE, _CAPTION, _COLUMNS = 256, 34, 5


def _look(visitor: str, strength: float, keep_colours: bool, shape: float, second: str | None, blend: float) -> Look:
    return Look(strength, shape, keep_colours, shelf.find(visitor, second).decoder if second else None, blend)


def stylize(
    request: gr.Request,
    photo: str | None,
    style: str,
    frame: Frame,
    strength: float,
    keep_colours: bool,
    shape: float,
    blend_with: str,
    blend: float,
) -> list[str]:
    """Paint each face in a photo, or the whole photo."""
    visitor = visitor_of(request)
    with explained():
        look = _look(visitor, strength, keep_colours, shape, blend_with, blend)
        return [as_file(x.after, style) for x in painter.paint(visitor, photo, shelf.find(visitor, style), look, frame)]


def every_style(request: gr.Request, photo: str | None) -> list[tuple[Image.Image, str]]:
    """Paint a photo's largest face in each shared style and each of your own."""
    visitor = visitor_of(request)
    with explained():
        return [
            (painter.paint(visitor, photo, style, Look(), face=0)[0].after, name)
            for name, style in shelf.gallery(visitor).items()
        ]


def open_style(request: gr.Request, hub_id: str, token: str) -> str:
    """Add a Hub style to this session, and give its name. A private one needs your token."""
    # A cache of its own, since a shared one would give a private repo to the next visitor who named it.
    with explained(), tempfile.TemporaryDirectory() as cache:
        hub_id = (hub_id or "").strip()
        folder = pull(hub_id, token=(token or "").strip() or False, cache_dir=cache, most_bytes=limits.REPO_BYTES)
        try:
            style = Decoder.from_pretrained(folder)
        except CtlganError as error:
            raise CtlganError(str(error).replace(str(folder), hub_id)) from None
        return shelf.add(visitor_of(request), hub_id.partition("/")[2].removeprefix("ctlgan-"), style)


def open_style_file(request: gr.Request, file: str | None) -> str:
    """Add a style's zip file to this session, and give its name."""
    with explained():
        if not file:
            raise CtlganError("choose a style's zip file first")
        style = Decoder.from_pretrained(Path(needed(file)), most_bytes=limits.REPO_BYTES)
        return shelf.add(visitor_of(request), Path(file).stem, style)


def _sheet(pictures: list[tuple[Image.Image, str]]) -> Image.Image:
    rows = -(-len(pictures) // _COLUMNS)
    sheet = Image.new("RGB", (_TILE * _COLUMNS, (_TILE + _CAPTION) * rows), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(17)
    for index, (picture, name) in enumerate(pictures):
        left, top = index % _COLUMNS * _TILE, index // _COLUMNS * (_TILE + _CAPTION)
        sheet.paste(picture.resize((_TILE, _TILE)), (left, top))
        pen.text((left + _TILE / 2, top + _TILE + _CAPTION / 2), name, "black", font, "mm")
    return sheet


def _show(request: gr.Request, photo: str | None, style: str, frame: Frame, face: int, *controls: Any) -> tuple:
    visitor = visitor_of(request)
    if photo:
        with warned(visitor):
            pipe = shelf.find(visitor, style)
            faces = len(painter.encode(visitor, photo, pipe, frame).faces)
            face = face if face < faces else 0
            [(before, after)] = painter.paint(visitor, photo, pipe, _look(visitor, *controls), frame, face)
            file, choices = as_file(after, style), [(str(n + 1), n) for n in range(faces)]
            return (
                (painter.before_file(visitor, photo, before, frame, face), file),
                offer(file),
                gr.update(choices=choices, value=face, visible=faces > 1 and frame == "face"),
            )
    return None, offer(None), gr.update(visible=False)


def _fill(request: gr.Request, photo: str | None, style: str) -> tuple:
    """The gallery, on the visitor's own face or, if their photo has none, on an example."""
    before = None
    with suppress(CtlganError):  # `_show` has already said what is wrong with the photo
        before = painter.first_face(visitor_of(request), photo)
    pictures = every_style(request, photo if before else str(EXAMPLES / "astronaut.jpg"))
    names = [name for _, name in pictures]
    return (
        gr.update(value=pictures, selected_index=names.index(style) if style in names else None),
        offer(as_file(_sheet([(before, "photo"), *pictures]), "styles") if before else None),
        gr.update(choices=[("nothing", ""), *names]),
    )


def _chosen(event: gr.SelectData) -> str:
    return event.value["caption"]


def _announce(name: str) -> str:
    gr.Info(f"{name} is now in your gallery, which keeps the {limits.STYLES_EACH} that you used last.", duration=4)
    return name


def build(page: gr.Blocks, photo: gr.Image, added: gr.Textbox) -> Callable[[Dependency], None]:
    """`added` holds the name of the style that the visitor last taught or opened.

    Gives the function that shows that style after an event. A name can come twice, so `added.change` would not do.
    """
    style = gr.Textbox(shelf.first(), label="Style", visible=False)
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            result = comparison("portrait")
            face = gr.Radio([("1", 0)], value=0, label="Face", visible=False)
            with gr.Row():
                download = gr.DownloadButton("Download PNG", variant="primary", size="md", min_width=120)
                sheet = gr.DownloadButton("Every style", size="md", min_width=120)
        with gr.Column(scale=1, min_width=300):
            gallery = tiles("styles", "Styles", columns=3)
    with gr.Row():
        with gr.Column(min_width=220):
            strength = gr.Slider(0, 1, value=1, step=0.05, label="Strength")
            shape = gr.Slider(
                0, 2, value=1, step=0.1, label="Face shape", visible=shelf.reference().decoder.traits.has_structure
            )
        with gr.Column(min_width=220):
            frames = [("Face", "face"), ("Whole photo", "photo")]
            frame = gr.Radio(
                frames, value="face", label="Frame", visible=shelf.reference().decoder.traits.paints_scenes
            )
            keep_colours = gr.Checkbox(label="Keep my colours")
        with gr.Column(min_width=220):
            second = gr.Dropdown([("nothing", ""), *shelf.shared()], value="", label="Blend with", filterable=False)
            blend = gr.Slider(0, 1, value=0.5, step=0.05, label="Its share")
    with gr.Accordion("Open a style from the Hub or a file", open=False):
        with gr.Row():
            hub_id = gr.Textbox(label="Hub id", placeholder="org/ctlgan-sketch@v1", max_lines=1)
            token = gr.Textbox("", label="Your token, for a private style", type="password")
        with gr.Row():
            fetch = gr.Button("Open from the Hub", size="md")
            file = gr.UploadButton("Open a .zip file", file_types=[".zip"], size="md")

    controls: list[Any] = [strength, keep_colours, shape, second, blend]
    show = (_show, [photo, style, frame, face, *controls], [result, download, face])
    gr.on([style.change, frame.change, face.input, *(x.change for x in controls)], *show, **LIVE)
    fill = (_fill, [photo, style], [gallery, sheet, second])
    gr.on([page.load, photo.change], *show, **LIVE).success(*fill, **LIVE)
    gallery.select(_chosen, None, style, queue=False, **PRIVATE)

    def adopt(event: Dependency) -> None:
        event.success(_announce, added, style, **PRIVATE).then(*show, **LIVE).then(*fill, **LIVE)

    adopt(gr.on([fetch.click, hub_id.submit], open_style, [hub_id, token], added, api_name="open_style", **TRANSFER))
    adopt(file.upload(open_style_file, file, added, api_name="open_style_file", **TRANSFER))

    with gr.Group(visible=False):
        portraits, any_style, call = gr.Gallery(label="Portraits", format="png"), gr.Textbox(""), gr.Button()
    inputs = [photo, style, frame, strength, keep_colours, shape, any_style, blend]
    call.click(stylize, inputs, portraits, api_name="stylize", **PAINTING)
    call.click(every_style, photo, portraits, api_name="every_style", **PAINTING)
    return adopt
