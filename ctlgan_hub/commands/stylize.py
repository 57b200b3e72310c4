"""Paint photos in a style."""

import argparse

from ctlgan_hub.commands import batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    add = parser.add_argument
    add("--style", default="sketch", help="a built-in name, a saved style's folder or a Hub id (default: sketch)")
    add("--frame", choices=("face", "photo"), default="face", help="a portrait of each face, or the whole picture")
    add("--strength", type=float, default=1.0, help="from 0, the photo, to 1, the style (default: 1)")
    add("--shape", type=float, default=1.0, help="from 0 to 2: how far the style reshapes the face (default: 1)")
    add("--keep-colours", action="store_true", help="take the strokes from the style and the colours from the photo")
    add("--blend-with", metavar="STYLE", help="a second style")
    add("--blend", type=float, default=0.5, help="from 0 to 1: the second style's share (default: 0.5)")
    add("--seed", type=int, default=0, help="changes the grain and the brush strokes (default: 0)")


def run(flags: argparse.Namespace) -> None:
    job = batch.Job(flags.photos, flags.output)
    from ctlgan_hub import PortraitPipeline
    from ctlgan_hub.pipelines.look import Look
    from ctlgan_hub.styles import load_style

    second = load_style(flags.blend_with) if flags.blend_with else None
    look = Look(flags.strength, flags.shape, flags.keep_colours, second, flags.blend, flags.seed)
    pipeline = PortraitPipeline.from_style(flags.style)
    job.run(
        lambda photo: pipeline.prepare(photo, frame=flags.frame, aligned=flags.aligned),
        lambda photos: pipeline.render(pipeline.encode(photos), look),
    )
