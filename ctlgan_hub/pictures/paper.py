"""Backgrounds, and drawings as black ink on paper of such a colour."""

import numpy as np
from PIL import Image, ImageColor

from ctlgan_hub.errors import CtlganError

Colour = tuple[int, ...]  # red, green, blue and alpha

TRANSPARENT = "transparent"
WHITE = (255, 255, 255, 255)


def background_colour(background: str | None) -> Colour:
    """`transparent`, or a colour as Pillow reads it. None is white."""
    if background is None:
        return WHITE
    if background == TRANSPARENT:
        return 255, 255, 255, 0
    try:
        return (*ImageColor.getrgb(background), 255)[:4]
    except (ValueError, TypeError, AttributeError) as error:
        kinds = f"{TRANSPARENT!r} or a colour, such as 'white' or '#f4ecd8'"
        raise CtlganError(f"background must be {kinds}, not {background!r}") from error


def on_paper(grey: Image.Image, paper: Colour) -> Image.Image:
    """A drawing of mode L, with `paper` in place of its white. It has an alpha channel unless that is opaque."""
    inks = np.zeros((1, 256, 4), np.uint8)
    inks[..., 3] = np.arange(255, -1, -1)
    palette = Image.alpha_composite(Image.new("RGBA", (256, 1), paper), Image.fromarray(inks))
    (drawing := grey.copy()).putpalette(palette.tobytes(), "RGBA")
    return drawing.convert("RGB" if paper[3] == 255 else "RGBA")


def off_paper(drawing: Image.Image) -> tuple[Image.Image, Colour]:
    """The inverse of `on_paper`. The paper is the colour of the pixel that has the least ink."""
    pixels = drawing.convert("RGBA")
    alpha = np.asarray(pixels.getchannel("A"))
    light = np.asarray(pixels.convert("L")) if alpha.min() == 255 else 255 - alpha
    barest = np.unravel_index(light.argmax(), light.shape)
    paper = tuple(np.asarray(pixels)[barest].tolist())
    if alpha.min() < 255:  # what is opaque need not be black: it may be a cut-out
        shown = Image.alpha_composite(Image.new("RGBA", pixels.size, (*_unless_clear(paper), 255)), pixels)
        light = np.asarray(shown.convert("L"))
    most = max(int(light[barest]), 1)
    return Image.fromarray(light).point(lambda level: min(round(255 * level / most), 255)), paper


def _unless_clear(paper: Colour) -> Colour:
    return (paper if paper[3] else WHITE)[:3]
