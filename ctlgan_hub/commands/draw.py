"""Draw photos in the style of a reference drawing."""

import argparse
from typing import TYPE_CHECKING

from ctlgan_hub.commands import batch

if TYPE_CHECKING:
    from ctlgan_hub.pictures.read import Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    first, second = parser.add_mutually_exclusive_group(required=True), parser.add_mutually_exclusive_group()
    first.add_argument("--reference", metavar="DRAWING", help="a scan or a photo of a portrait drawing")
    first.add_argument("--entry", metavar="NAME", help="an entry of the style bank, such as crosshatch, or its number")
    second.add_argument("--blend-with", metavar="DRAWING", help="a second drawing")
    second.add_argument("--blend-entry", metavar="NAME", help="a second entry")
    add = parser.add_argument
    add("--blend", type=float, default=0.5, help="from 0 to 1: the second style's share (default: 0.5)")
    add("--svg", action="store_true", help="write traced curves in place of a PNG")
    add("--model", help="a folder or Hub id of a trained drawing model (default: the built-in one)")
    add("--seed", type=int, default=0, help="changes the strokes (default: 0)")


def run(flags: argparse.Namespace) -> None:
    from ctlgan_hub.pictures.read import read_picture

    for drawing in (flags.reference, flags.blend_with):
        if isinstance(drawing, str):
            read_picture(drawing)  # a bad file is refused before torch is imported
    svg = flags.svg or flags.output.lower().endswith(".svg")
    job = batch.Job(flags, (flags.reference, flags.blend_with), ".svg" if svg else ".png")
    from ctlgan_hub import DrawingPipeline

    pipeline = DrawingPipeline.from_pretrained(flags.model, flags.device)
    first = flags.reference if flags.entry is None else pipeline.entry_number(flags.entry)
    second = flags.blend_with if flags.blend_entry is None else pipeline.entry_number(flags.blend_entry)
    code = pipeline.encode_reference(first, second, flags.blend)

    def draw(photo: "Source") -> batch.Results:
        drawings = pipeline.render(pipeline.prepare(photo, flags.aligned), code, flags.seed)
        return {number: pipeline.to_svg(x) if svg else x for number, x in enumerate(drawings, 1)}

    job.run(draw)
