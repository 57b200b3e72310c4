"""Serve the app, and print the address to open in a browser."""

import argparse

from ctlgan_hub.commands import bases, device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="address to listen on (default: this computer only)")
    parser.add_argument("--port", type=int, help="port to listen on (default: the first free one from 7860)")
    parser.add_argument("--style", nargs="+", default=(), help="folders or Hub ids of styles to show every visitor")
    device.add_argument(parser)
    bases.add_arguments(parser, "the base to paint with and to teach on, in place of the built-in one and its styles")


def run(flags: argparse.Namespace) -> None:
    from space.studio import launch

    launch(
        flags.host,
        flags.port,
        base=flags.base or "",
        styles=flags.style,
        inversion=bases.inversion(flags),
        device=flags.device,
        vgg=flags.vgg,
    )
