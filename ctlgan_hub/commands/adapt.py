"""Learn a style from 1 to 10 artworks."""

import argparse
import sys
from pathlib import Path

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.trainers.recipes import PRESETS
from ctlgan_hub.trainers.settings import add_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, PRESETS)


def run(flags: argparse.Namespace) -> None:
    for name in ("exemplars", "output"):
        if name not in flags:
            raise CtlganError(f"--{name} is required")
    from ctlgan_hub import adapt

    print(f"The preview will be {Path(flags.output, 'samples.jpg')}. Ctrl-C keeps the style so far.", file=sys.stderr)
    adapt(**vars(flags))
    print(flags.output)
