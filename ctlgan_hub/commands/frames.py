"""The flags that decide what is cut from a photo, for `stylize` and `draw`."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from ctlgan_hub.pipelines.framing import Framing


def add_arguments(parser: argparse.ArgumentParser, frames: Sequence[str], background: str) -> None:
    """`background` says what there is without that flag."""
    add, whole = parser.add_argument, "photo" in frames
    shown = ", the aligned face, or any whole picture" if whole else ", or the aligned face"
    own_size, in_clips = "; a whole photo's, up to 4096" * whole, ", or photo for a clip" * whole
    add("--frame", choices=frames, help=f"head and shoulders{shown} (default: portrait{in_clips})")
    add("--size", type=int, metavar="PX", help=f"the long side, up to 8192 (default: 1024{own_size})")
    add("--aspect", default="1:1", metavar="W:H", help="of a portrait, such as 3:4 (default: 1:1)")
    add("--face", type=_face, metavar="N|all", help="a face's number, from 1 (default: everyone but passers-by)")
    add("--background", metavar="COLOUR", help=f"transparent, or a colour such as '#f4ecd8' (default: {background})")


def framing(flags: argparse.Namespace) -> dict[str, Any]:
    """The options of `Framing`. A bad one is refused here, as is a bad background, before torch is imported."""
    from ctlgan_hub.pictures.paper import background_colour

    background_colour(flags.background)
    return vars(Framing(**{x.name: getattr(flags, x.name) for x in fields(Framing)}))


def _face(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
