"""List the built-in styles."""

import argparse

from ctlgan_hub.pretrained import built_in_styles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(flags: argparse.Namespace) -> None:
    for name, facts in built_in_styles().items():
        print(f"{name:<11} {facts['about']}")
