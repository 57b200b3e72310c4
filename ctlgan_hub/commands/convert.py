"""Turn a public StyleGAN2, pSp or e4e checkpoint into a base."""

import argparse
from pathlib import Path

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import check_output_folder, is_occupied


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("checkpoint", metavar="FILE_OR_HUB_FILE", help="a .pt file, or one on the Hub as org/name/path/to/file.pt")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--no-faces", action="store_true", help="it draws something other than aligned faces, such as cats or churches")
    add("--space", choices=("z", "w"), help="whether the encoder gives Z+ or W+ (default: z, or w for e4e)")
    add("--credit", help="for the card: where the checkpoint comes from, and its terms")
    add("--overwrite", action="store_true", help="replace the model that is in DIR")


def run(flags: argparse.Namespace) -> None:
    check_output_folder(flags.output)
    if is_occupied(flags.output) and not flags.overwrite:
        raise CtlganError(f"{flags.output} is not empty: choose another -o, or pass --overwrite")
    from ctlgan_hub import convert_checkpoint

    base = convert_checkpoint(flags.checkpoint, faces=not flags.no_faces, space=flags.space)
    if flags.credit:
        base.decoder.facts = {**base.facts, "checkpoint": flags.credit}
    base.save_pretrained(flags.output)
    print(f"{flags.output}: {base.decoder.config.resolution} px {', '.join(base.components)}")
