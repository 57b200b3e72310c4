"""Draw photos in the style of a reference drawing."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from ctlgan_hub.commands import batch, frames
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pipelines.framing import DRAWING_FRAMES
from ctlgan_hub.vectors.plot import PAPERS, Plot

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
    frames.add_arguments(parser, DRAWING_FRAMES, "white paper")
    add("--model", help="a folder or Hub id of a trained drawing model (default: the built-in one)")
    add("--seed", type=int, default=0, help="changes the strokes (default: 0)")
    kind, usual = parser.add_mutually_exclusive_group().add_argument, Plot()
    kind("--svg", action="store_true", help="write traced curves in place of a PNG")
    kind("--plotter", action="store_true", help="write an SVG of pen strokes, in millimetres, in place of a PNG")
    add = parser.add_argument_group("with --plotter").add_argument
    add("--paper", help=f"{', '.join(PAPERS)}, or millimetres such as 300x200 (default: {usual.paper})")
    add("--pen", type=float, metavar="MM", help=f"the width of the pen's line (default: {usual.pen})")
    add("--margin", type=float, metavar="MM", help=f"kept clear on every side (default: {usual.margin:g})")
    add("--max-length", type=float, metavar="METRES", help="of line in all (default: 25 on A4, and so by area)")


def _plot(flags: argparse.Namespace) -> Plot | None:
    given = {x.name: value for x in fields(Plot) if (value := getattr(flags, x.name)) is not None}
    if not flags.plotter:
        if given:
            raise CtlganError(f"--{next(iter(given)).replace('_', '-')} is for a plot: add --plotter")
        return None
    if flags.background not in (None, "transparent"):
        raise CtlganError("--plotter draws only ink, so it cannot draw a --background: use paper of that colour")
    return Plot(**given)


def run(flags: argparse.Namespace) -> None:
    from ctlgan_hub.pictures.read import read_picture

    framing, plot = frames.framing(flags), _plot(flags)
    for drawing in (flags.reference, flags.blend_with):
        if isinstance(drawing, str):
            read_picture(drawing)  # a bad file is refused before torch is imported
    svg = flags.svg or flags.plotter or flags.output.lower().endswith(".svg")
    every_face = not isinstance(flags.face, int)
    job = batch.Job(flags, (flags.reference, flags.blend_with), ".svg" if svg else ".png", every_face)
    from ctlgan_hub import DrawingPipeline, Look

    Look(blend=flags.blend, seed=flags.seed)  # it has their bounds
    pipeline = DrawingPipeline.from_pretrained(flags.model, flags.device)
    first = flags.reference if flags.entry is None else pipeline.entry_number(flags.entry)
    second = flags.blend_with if flags.blend_entry is None else pipeline.entry_number(flags.blend_entry)
    code = pipeline.encode_reference(first, second, flags.blend)

    def draw(photo: "Source") -> batch.Results:
        framed = pipeline.frame(photo, **framing)
        drawings = pipeline.draw(framed, code, flags.seed, flags.background)
        if plot:
            return batch.by_face(framed.faces, [pipeline.to_plotter(x, **vars(plot)) for x in drawings])
        return batch.by_face(framed.faces, [pipeline.to_svg(x) if svg else x for x in drawings])

    job.run(draw)
