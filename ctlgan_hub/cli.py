"""The `ctlgan` command."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from threading import Event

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
    """Without `arguments` it is the program, and has the process to itself."""
    succeeded = Event()
    if arguments is None:
        # Torch and diffusers make a million lasting objects, which take two seconds to search and, at the end, to free.
        gc.set_threshold(50_000)
        atexit.register(_leave_at_once, succeeded)  # before the libraries' handlers, and so run after them
    parser = argparse.ArgumentParser(prog="ctlgan", description="Paint a photo in the style of a few artworks.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    flags = parser.parse_args(arguments)
    with exit_on_error():
        COMMANDS[vars(flags).pop("command")].run(flags)
    succeeded.set()


def _leave_at_once(succeeded: Event) -> None:
    if succeeded.is_set():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
