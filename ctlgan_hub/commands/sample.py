"""Draw random pictures from a base or a style."""

import argparse
from pathlib import Path

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import check_output_folder, staged_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT_FOLDER")
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--style", help="a built-in name, a saved style's folder or a Hub id")
    model.add_argument("--base", metavar="DIR_OR_HUB_ID", help="a base (default: the built-in one)")
    add("-n", "--count", type=int, default=8, help="how many pictures (default: 8)")
    add("--seed", type=int, default=0, help="of the first picture; the next has one more (default: 0)")
    add("--truncation", type=float, default=0.7, help="from 0, the average picture, to 1, full variety (default: 0.7)")


def run(flags: argparse.Namespace) -> None:
    if flags.count < 1:
        raise CtlganError(f"--count must be at least 1, not {flags.count}")
    check_output_folder(flags.output)
    from ctlgan_hub import sample

    seeds = range(flags.seed, flags.seed + flags.count)
    for seed, picture in zip(seeds, sample(flags.style, seeds, flags.truncation, base=flags.base), strict=True):
        with staged_file(file := flags.output / f"seed{seed:04}.png") as scratch:
            picture.save(scratch, compress_level=1)
        print(file, flush=True)
