"""Write a style as one ONNX file: an aligned face in, its portrait out."""

import argparse
from pathlib import Path

from ctlgan_hub.errors import CtlganError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("style", metavar="STYLE", help="a built-in name, a saved style's folder or zip file, or a Hub id")
    add("-o", "--output", type=Path, required=True, metavar="FILE.onnx")
    add("--base", metavar="DIR_OR_HUB_ID", help="the base that reads the photos, for a fine-tuned generator")
    add("--size", type=int, metavar="PX", help="of the portrait, such as 1024 (default: the base's, 256 on lite)")
    add("--keep-tone", type=float, help="from 0, the style's colouring, to 1, the sitter's (default: the style's)")
    add("--seed", type=int, default=0, help="of the grain and the brush strokes, which the file fixes (default: 0)")
    add("--overwrite", action="store_true", help="replace the file if it exists")


def run(flags: argparse.Namespace) -> None:
    if flags.output.is_dir():
        raise CtlganError(f"{flags.output} is a folder; -o takes a file, such as {flags.output / 'style.onnx'}")
    if flags.output.exists() and not flags.overwrite:
        raise CtlganError(f"{flags.output} exists: choose another -o, or pass --overwrite")
    try:
        from ctlgan_hub.pipelines.export import export_onnx
    except ModuleNotFoundError as error:
        raise CtlganError(f"exporting needs {error.name}: pip install 'ctlgan-hub[onnx]'") from error

    export_onnx(flags.style, flags.output, base=flags.base, seed=flags.seed, size=flags.size, keep_tone=flags.keep_tone)
    print(flags.output)
