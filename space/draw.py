"""The third tab: a photo and a reference drawing, or an entry of the bank, give a drawing."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import gradio as gr
from PIL import Image

from ctlgan_hub import CtlganError, DrawingPipeline
from space import limits, painter, shelf
from space.hardware import DEVICE
from space.memory import Memory
from space.widgets import (
    LIVE,
    PAINTING,
    PRIVATE,
    as_file,
    comparison,
    explained,
    needed,
    offer,
    picture,
    tiles,
    visitor_of,
    warned,
)

_codes: Memory[Any] = Memory(limits.SMALL_BYTES, limits.KEEP_PHOTOS, lambda code: code.nbytes)


@cache
def pipeline() -> DrawingPipeline:
    return DrawingPipeline.from_pretrained(device=DEVICE)


def _face(request: gr.Request, photo: str | None) -> Image.Image:
    face = painter.first_face(visitor_of(request), photo, shelf.built_in()[shelf.FIRST])
    size = pipeline().generator.config.resolution
    return face if face.width == size else pipeline().prepare(needed(photo))[0]


def _draw(request: gr.Request, photo: str | None, reference: str | None, entry: int) -> tuple[Image.Image, list[float]]:
    pipe = pipeline()
    if reference:
        code = _codes.recall(visitor_of(request), needed(reference), lambda: pipe.encode_reference(reference))
    else:
        code = pipe.encode_reference(int(entry or 0))
    return pipe.render([_face(request, photo)], code)[0], code.tolist()


def _trace(drawing: Image.Image) -> str:
    return as_file(pipeline().to_svg(drawing).encode(), "drawing", ".svg")


def draw(
    request: gr.Request, photo: str | None, reference: str | None = None, entry: int = 0, svg: bool = True
) -> tuple[str, str | None, list[float]]:
    """Draw a photo's largest face like the reference or, without one, like a bank entry: a PNG, an SVG and the code."""
    with explained():
        drawing, code = _draw(request, photo, reference, entry)
    return as_file(drawing, "drawing"), _trace(drawing) if svg else None, code


def _plot(code: list[float]) -> str:
    """A bar for each cosine, above or below a line at zero."""
    bars = "".join(
        f'<div title="{value:.2f}"><span><i class="{"below" if value < 0 else "above"}" '
        f'style="height:{50 * min(abs(value), 1):.1f}%"></i></span>{entry}</div>'
        for entry, value in enumerate(code)
    )
    return f'<p>Likeness to each entry, from -1 to 1</p><div class="bars">{bars}</div>'


def _show(request: gr.Request, showing: bool, photo: str | None, reference: str | None, entry: int) -> Iterator[Any]:
    """The drawing, and then its SVG, which takes longer."""
    if not showing:
        yield gr.skip()
        return
    drawing: Image.Image | None = None
    outputs: tuple = None, offer(None), offer(None), ""
    if photo:
        with warned(visitor := visitor_of(request)):
            drawing, code = _draw(request, photo, reference, entry)
            before = painter.before_file(visitor, photo, _face(request, photo))
            png = as_file(drawing, "drawing")
            outputs = (before, png), offer(png), offer(None), _plot(code)
    yield outputs
    if drawing:
        yield gr.skip(), gr.skip(), offer(_trace(drawing)), gr.skip()


def _fill(request: gr.Request, showing: bool, photo: str | None) -> Any:
    """The bank, on the visitor's own face."""
    if not showing:
        return gr.skip()
    with suppress(CtlganError):  # `_show` has already said what is wrong with the photo
        pipe, face = pipeline(), _face(request, photo)
        return [(pipe.render([face], pipe.encode_reference(n))[0], str(n)) for n in range(len(pipe.bank.centres))]
    return None


def _chosen(event: gr.SelectData) -> tuple[Any, None]:
    return event.index, None


def build(tab: gr.Tab, photo: gr.Image) -> None:
    pipeline()  # ZeroGPU lets a model be placed on a device only at start-up
    showing = gr.State(False)  # nothing is drawn for a visitor who never opens this tab
    with gr.Row():
        with gr.Column(scale=1, min_width=300):
            result = comparison("drawing")
            with gr.Row():
                png = gr.DownloadButton("Download PNG", variant="primary", size="md", min_width=120)
                svg = gr.DownloadButton("Download SVG", size="md", min_width=120)
        with gr.Column(scale=1, min_width=300):
            bank = tiles("bank", "The bank", columns=5)
            reference = picture(
                label="Or your own reference",
                placeholder="Drop a portrait drawing here",
                sources=["upload", "clipboard"],
                height=180,
                elem_id="reference",
            )
            plot = gr.HTML(elem_id="code")
    with gr.Group(visible=False):
        entry, call = gr.Number(0, label="Entry", precision=0), gr.Button()
        traced = gr.Checkbox(True, label="SVG")
        outputs = [gr.File(label="PNG"), gr.File(label="SVG"), gr.JSON(label="Code")]

    show = (_show, [showing, photo, reference, entry], [result, png, svg, plot])
    opened = tab.select(lambda: True, None, showing, **PRIVATE)
    for trigger in (opened.then, photo.change):
        trigger(*show, **LIVE).success(_fill, [showing, photo], bank, **LIVE)
    gr.on([reference.change, entry.change], *show, **LIVE)
    bank.select(_chosen, None, [entry, reference], queue=False, **PRIVATE)
    call.click(draw, [photo, reference, entry, traced], outputs, api_name="draw", **PAINTING)
