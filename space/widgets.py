"""What the tabs share: picture inputs, downloads, and errors as sentences."""

import html
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from PIL import Image

from ctlgan_hub import CtlganError, NoFaceError
from space import limits
from space.memory import Memory

# Options of an event. Training has threads of its own, so a portrait never waits for it.
PAINTING: dict[str, Any] = {"concurrency_id": "paint", "concurrency_limit": limits.PAINTERS}
TRANSFER: dict[str, Any] = {"concurrency_id": "hub", "concurrency_limit": limits.TRANSFERS}
PRIVATE: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
LIVE: dict[str, Any] = PAINTING | PRIVATE | {"trigger_mode": "always_last"}
_EXPIRED = f"Uploads are deleted after {limits.KEEP_PHOTOS // 60} minutes: add the file again."
_said: Memory[str] = Memory(limits.SMALL_BYTES, 5, len)  # one bad photo fails several events, and is explained once


def picture(value: str | None = None, **options: Any) -> gr.Image:
    """An input that hands over the file untouched, for the package's own reader to open."""
    image = gr.Image(value, type="filepath", image_mode=None, buttons=[], **options)
    read = image.preprocess

    def hand_over(payload: Any) -> Any:
        try:
            return read(payload)
        except (OSError, Image.DecompressionBombError):
            return payload.path  # the reader will say just what is wrong with it

    # Not a subclass, since Gradio writes a stub file beside the source of each one.
    image.preprocess = hand_over  # type: ignore[method-assign]
    return image


def refusal(sentence: str) -> gr.Error:
    return gr.Error(html.escape(sentence, quote=False), title="Not done", print_exception=False)


@contextmanager
def explained() -> Iterator[None]:
    """Show what the visitor can fix as one sentence, with none of the server's paths."""
    try:
        yield
    except NoFaceError:
        raise refusal("No face was found. Try a photo with a larger, upright face.") from None
    except CtlganError as error:
        text = re.sub(re.escape(get_upload_folder()) + r"[/\\]\w+[/\\]", "", str(error))
        first, space, rest = text.partition(" ")
        raise refusal(f"{first.capitalize() if first.isalpha() else first}{space}{rest.rstrip('.')}.") from None


@contextmanager
def warned(visitor: str) -> Iterator[None]:
    """As `explained`, but the event goes on after the block, so that it can clear what is on show."""
    try:
        with explained():
            yield
    except gr.Error as error:
        _said.recall(visitor, error.message, partial(_warn, error))


def _warn(error: gr.Error) -> str:
    gr.Warning(error.message, title=error.title)
    return error.message


def offer(file: str | None) -> dict[str, Any]:
    """The state of a download button."""
    return gr.update(value=file, interactive=bool(file))


def needed(photo: str | None) -> str:
    if not photo:
        raise CtlganError("add a photo first")
    if not Path(photo).exists():
        raise CtlganError(_EXPIRED)
    return photo


def visitor_of(request: gr.Request) -> str:
    if not request.session_hash:
        raise refusal("This call needs a session: use the page or gradio_client.")
    return request.session_hash


def as_file(content: Image.Image | bytes, stem: str, suffix: str = ".png", subfolder: str = "") -> str:
    """A named download in the run's folder, which is swept on a timer."""
    if isinstance(content, Image.Image):
        content.save(buffer := io.BytesIO(), "PNG", compress_level=1)
        content = buffer.getvalue()
    return save_bytes_to_cache(
        content, re.sub(r"[^\w-]+", "-", stem) + suffix, str(Path(get_upload_folder(), subfolder))
    )


def comparison(name: str) -> gr.ImageSlider:
    return gr.ImageSlider(
        label="Before and after",
        show_label=False,
        format="png",
        interactive=False,
        buttons=[],
        slider_position=25,
        elem_id=name,
        elem_classes="comparison",
    )


def tiles(name: str, label: str, **options: Any) -> gr.Gallery:
    """Small captioned pictures."""
    return gr.Gallery(
        label=label,
        show_label=False,
        format="jpeg",
        allow_preview=False,
        interactive=False,
        buttons=[],
        elem_id=name,
        elem_classes="tiles",
        fit_columns=False,
        **options,
    )
