"""Open the app in a browser."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="address to listen on (default: this computer only)")
    parser.add_argument("--port", type=int, help="port to listen on (default: the first free one from 7860)")


def run(flags: argparse.Namespace) -> None:
    from space.studio import launch

    launch(flags.host, flags.port)
