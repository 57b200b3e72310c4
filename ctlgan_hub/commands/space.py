"""Assemble the app as a Space, and upload it."""

import argparse
import tempfile
from pathlib import Path

from ctlgan_hub.errors import CtlganError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", nargs="?", metavar="REPO", help="org/name; without it, nothing is uploaded")
    parser.add_argument("--folder", type=Path, help="keep the assembled files here")
    parser.add_argument("--public", action="store_true", help="let anyone see a new Space (default: private)")


def run(flags: argparse.Namespace) -> None:
    if not (flags.repo or flags.folder):
        raise CtlganError("name a REPO to upload to, a --folder to assemble in, or both")
    from ctlgan_hub.hub.space import assemble_space, upload_space

    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.folder or Path(scratch)
        assemble_space(folder)
        print(upload_space(folder, flags.repo, private=not flags.public) if flags.repo else folder)
