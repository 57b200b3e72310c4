"""Assemble the app as a Space, and upload it."""

import argparse
import tempfile
from pathlib import Path

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import is_occupied
from ctlgan_hub.hub.folders import finish_saves, staged_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", nargs="?", metavar="REPO", help="org/name; without it, nothing is uploaded")
    parser.add_argument("--folder", type=Path, help="keep the assembled files here")
    parser.add_argument("--public", action="store_true", help="let anyone see the Space (default: private)")
    parser.add_argument("--zero-gpu", action="store_true", help="create it on ZeroGPU, as a free account must")


def run(flags: argparse.Namespace) -> None:
    if not (flags.repo or flags.folder):
        raise CtlganError("name a REPO to upload to, a --folder to assemble in, or both")
    if flags.folder:
        finish_saves(flags.folder)
        if is_occupied(flags.folder):
            raise CtlganError(f"{flags.folder} is not empty: choose another --folder")
    from ctlgan_hub.hub.space import assemble_space, upload_space

    # The files reach --folder only after the upload, so that a run that fails can be repeated.
    with tempfile.TemporaryDirectory() as scratch, staged_models(flags.folder or scratch) as folder:
        assemble_space(folder)
        place = flags.folder
        if flags.repo:
            place = upload_space(folder, flags.repo, private=not flags.public, zero_gpu=flags.zero_gpu)
    print(place)
