"""Paint photos or clips in a style."""

import argparse
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING

from ctlgan_hub.commands import bases, batch, frames
from ctlgan_hub.pipelines.framing import FRAMES

if TYPE_CHECKING:
    from ctlgan_hub.pictures.read import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    add = parser.add_argument
    add(
        "--style", help="a built-in name, a saved style's folder or a Hub id (default: sketch, or --base's own decoder)"
    )
    frames.add_arguments(parser, FRAMES, "painted")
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
    framing = frames.framing(flags)
    job = batch.Job(flags, every_face=not isinstance(flags.face, int), takes_clips=True)
    from ctlgan_hub import Look, PortraitPipeline

    look = Look(**{x.name: getattr(flags, x.name) for x in fields(Look) if x.name != "blend_with"})
    style = flags.style or (None if flags.base else "sketch")
    pipeline = PortraitPipeline.from_style(style, flags.device, base=flags.base, inversion=bases.inversion(flags))
    if flags.blend_with:
        look = replace(look, blend_with=pipeline.companion(flags.blend_with))

    def paint(photo: "Source") -> batch.Results:
        prepared = pipeline.prepare(photo, **framing)
        return batch.by_face(prepared.faces, pipeline.paint(prepared, look))

    job.run(paint, partial(pipeline.paint_video, overwrite=flags.overwrite, **framing, **vars(look)))
