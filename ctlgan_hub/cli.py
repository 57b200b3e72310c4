"""The `ctlgan` command."""

import argparse
import atexit
import gc
from collections.abc import Sequence

from ctlgan_hub.commands import adapt, app, convert, draw, export, publish, push, sample, space, styles, stylize
from ctlgan_hub.errors import exit_on_error

COMMANDS = {
    "stylize": stylize,
    "styles": styles,
    "adapt": adapt,
    "draw": draw,
    "sample": sample,
    "convert": convert,
    "export": export,
    "app": app,
    "push": push,
    "publish": publish,
    "space": space,
}


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # Torch and diffusers make a million lasting objects, which the collector takes two seconds to search and free.
        gc.set_threshold(10**6)
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(prog="ctlgan", description="Paint a photo in the style of a few artworks.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    flags = parser.parse_args(arguments)
    with exit_on_error():
        COMMANDS[vars(flags).pop("command")].run(flags)
