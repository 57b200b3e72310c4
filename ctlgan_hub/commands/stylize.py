"""Paint photos in a style."""

import argparse
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from ctlgan_hub.commands import bases, batch
from ctlgan_hub.pipelines.framing import FRAMES, Framing

if TYPE_CHECKING:
    from ctlgan_hub.pictures.read import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    add = parser.add_argument
    add(
        "--style", help="a built-in name, a saved style's folder or a Hub id (default: sketch, or --base's own decoder)"
    )
    add(
        "--frame", choices=FRAMES, help="head and shoulders, the aligned face, or any whole picture (default: portrait)"
    )
    add("--size", type=int, metavar="PX", help="the long side, up to 8192 (default: 1024; a whole photo's, up to 4096)")
    add("--aspect", default="1:1", metavar="W:H", help="of a portrait, such as 3:4 (default: 1:1)")
    add("--face", type=_face, metavar="N|all", help="a face's number, from 1 (default: everyone but passers-by)")
    add("--background", metavar="COLOUR", help="transparent, or a colour such as white or '#f4ecd8' (default: painted)")
    add(
        "--keep-tone", type=float, help="from 0, the style's colouring, to 1, the sitter's (default: 1, or the style's)"
    )
    add("--strength", type=float, default=1.0, help="from 0, the photo, to 1, the style (default: 1)")
    add("--shape", type=float, default=1.0, help="from 0 to 2: how far the style reshapes the face (default: 1)")
    add("--exaggerate", type=float, help="from 0 to 2: makes a caricature of the face (default: 0, or the style's)")
    add("--keep-colours", action="store_true", help="take the strokes from the style and the colours from the photo")
    add("--blend-with", metavar="STYLE", help="a second style")
    add("--blend", type=float, default=0.5, help="from 0 to 1: the second style's share (default: 0.5)")
    add("--seed", type=int, default=0, help="changes the grain and the brush strokes (default: 0)")
    add(
        "--w-scale",
        type=float,
        default=1.0,
        help="multiplies w+; the public Z+ encoder's authors use 0.75 (default: 1)",
    )
    bases.add_arguments(parser, "the base that reads the photos, for a fine-tuned generator (default: the style's own)")


def run(flags: argparse.Namespace) -> None:
    framing = Framing(flags.frame, flags.size, flags.aspect, flags.face, flags.aligned)
    job = batch.Job(flags, every_face=not isinstance(flags.face, int))
    from ctlgan_hub import Look, PortraitPipeline

    look = Look(**{x.name: getattr(flags, x.name) for x in fields(Look) if x.name != "blend_with"})
    style = flags.style or (None if flags.base else "sketch")
    pipeline = PortraitPipeline.from_style(style, flags.device, base=flags.base, inversion=bases.inversion(flags))
    if flags.blend_with:
        look = replace(look, blend_with=pipeline.companion(flags.blend_with))

    def paint(photo: "Source") -> batch.Results:
        prepared = pipeline.prepare(photo, **vars(framing))
        pictures = pipeline.paint(prepared, look)
        return {face.number if face else 1: picture for face, picture in zip(prepared.faces, pictures, strict=True)}

    job.run(paint)


def _face(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
