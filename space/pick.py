"""A photo and a built-in style give a portrait."""

import html
from functools import cache
from pathlib import Path
from typing import Literal

import gradio as gr
from PIL import Image

from ctlgan_hub import CtlganError, NoFaceError, PortraitPipeline, built_in_styles

EXAMPLES = Path(__file__).parent / "examples"


@cache
def _pipeline(style: str) -> PortraitPipeline:
    return PortraitPipeline.from_style(style)


def stylize(
    photo: str | None, style: str, frame: Literal["face", "photo"], strength: float, keep_colours: bool
) -> list[Image.Image]:
    """Paint each face in a photo, or the whole photo."""
    if not photo:
        raise gr.Error("Add a photo first.", print_exception=False)
    try:
        return _pipeline(style)(photo, frame=frame, strength=strength, keep_colours=keep_colours).images
    except NoFaceError:
        raise gr.Error("No face was found. Try a photo with a larger, upright face.", print_exception=False) from None
    except CtlganError as error:
        raise gr.Error(html.escape(str(error).replace(photo, "The photo")), print_exception=False) from None


def build() -> None:
    with gr.Row():
        with gr.Column():
            # With no image_mode, Gradio hands over the file untouched, and the package's own reader opens it.
            photo = gr.Image(label="Photo", type="filepath", image_mode=None, height=320)
            style = gr.Radio(list(built_in_styles()), value="sketch", label="Style")
            with gr.Row():
                frame = gr.Radio([("Each face", "face"), ("Whole photo", "photo")], value="face", label="Frame")
                strength = gr.Slider(0, 1, value=1, step=0.05, label="Strength")
            keep_colours = gr.Checkbox(label="Keep my colours")
            button = gr.Button("Paint", variant="primary")
        portraits = gr.Gallery(label="Portraits", format="png", preview=True, object_fit="contain", height=560)
    gr.Examples(sorted(map(str, EXAMPLES.iterdir())), photo, api_visibility="private")
    button.click(stylize, [photo, style, frame, strength, keep_colours], portraits, api_name="stylize")
