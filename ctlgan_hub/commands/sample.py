"""Draw random pictures from a base or a style."""

import argparse

from ctlgan_hub.commands import device, outputs
from ctlgan_hub.errors import CtlganError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    outputs.add_arguments(parser)
    add = parser.add_argument
    model = parser.add_mutually_exclusive_group()
    model.add_argument("--style", help="a built-in name, a saved style's folder or a Hub id")
    model.add_argument("--base", metavar="DIR_OR_HUB_ID", help="a base (default: the built-in one)")
    add("-n", "--count", type=int, help="how many pictures (default: 8, or 1 if -o names a file)")
    add("--seed", type=int, default=0, help="of the first picture; the next has one more (default: 0)")
    add("--truncation", type=float, default=0.7, help="from 0, the average picture, to 1, full variety (default: 0.7)")
    device.add_argument(parser)


def run(flags: argparse.Namespace) -> None:
    output = outputs.Output(flags.output, flags.overwrite)
    count = flags.count if flags.count is not None else 1 if output.file else 8
    if count < 1:
        raise CtlganError(f"--count must be at least 1, not {count}")
    if output.file and count > 1:
        raise CtlganError(f"-o {output.file} is one file, and --count is {count}: name a folder")
    files = {seed: output.paths(f"seed{seed:04}")[1] for seed in range(flags.seed, flags.seed + count)}
    for file in files.values():
        output.check(file)
    from ctlgan_hub import sample

    pictures = sample(flags.style, files, flags.truncation, base=flags.base, device=flags.device)
    for file, picture in zip(files.values(), pictures, strict=True):
        output.write(picture, file)
        print(file, flush=True)
