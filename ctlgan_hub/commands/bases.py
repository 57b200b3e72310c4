"""The flags that choose the base that photos are read by."""

import argparse
from typing import TYPE_CHECKING

from ctlgan_hub.pretrained import VGG16

if TYPE_CHECKING:
    from ctlgan_hub import Inversion


def add_arguments(parser: argparse.ArgumentParser, about: str) -> None:
    add = parser.add_argument_group("other bases").add_argument
    add("--base", metavar="DIR_OR_HUB_ID", help=about)
    add(
        "--inversion-steps",
        type=int,
        metavar="N",
        help="without an encoder: steps that optimise each z+ (default: 200)",
    )
    add(
        "--vgg",
        default=VGG16,
        help="VGG16 weights for those steps, and for the app's lessons: a Hub id or a safetensors file",
    )


def inversion(flags: argparse.Namespace) -> "Inversion":
    from ctlgan_hub import Inversion

    return Inversion(Inversion.steps if flags.inversion_steps is None else flags.inversion_steps, flags.vgg)
