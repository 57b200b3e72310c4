"""The flag that chooses where the models run."""

import argparse


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the fastest that there is)")
