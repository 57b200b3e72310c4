"""Learn a style from 1 to 10 artworks."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from ctlgan_hub.commands import push
from ctlgan_hub.errors import CtlganError
from ctlgan_hub.trainers.adaptation.recipes import PRESETS
from ctlgan_hub.trainers.settings import add_flags, shorten_help

COMMON = "exemplars output preset steps seconds photos keep_tone device resume overwrite push_to_hub"
EXAMPLE = """example:
  ctlgan adapt --exemplars paintings/ --output my-style
  ctlgan stylize me.jpg --style my-style -o out"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --exemplars FILE_OR_FOLDER ... --output FOLDER [options]"
    parser.epilog, parser.formatter_class = EXAMPLE, argparse.RawDescriptionHelpFormatter
    add_flags(parser, PRESETS)
    hub = parser.add_argument_group("the Hub")
    hub.add_argument("--push-to-hub", metavar="REPO", help="once the style is saved, push it to org/name")
    push.add_version_flags(hub)
    hub.add_argument("--push-exemplars", action="store_true", help="upload the exemplars too")
    shorten_help(parser, COMMON.split())


def run(flags: argparse.Namespace) -> None:
    for name in ("exemplars", "output"):
        if name not in flags:
            raise CtlganError(f"--{name} is required")
    from ctlgan_hub.pictures.read import read_picture
    from ctlgan_hub.trainers.adaptation.exemplar_files import list_exemplars

    for exemplar in list_exemplars(flags.exemplars):
        read_picture(exemplar)  # a bad file is refused before torch is imported
    from ctlgan_hub import Decoder, adapt
    from ctlgan_hub.faces.shapes import describe_shape
    from ctlgan_hub.hub.push import check_push
    from ctlgan_hub.trainers.harness import CHECKPOINT

    settings = dict(vars(flags))
    repo_id, tag, public, share = (settings.pop(name) for name in ("push_to_hub", "tag", "public", "push_exemplars"))
    if repo_id:
        check_push(repo_id, tag, private=not public)
    elif tag or public or share:
        raise CtlganError("--tag, --public and --push-exemplars need --push-to-hub")
    print(f"The preview will be {Path(flags.output, 'samples.jpg')}. Ctrl-C keeps the style so far.", file=sys.stderr)
    shape = adapt(**settings).facts.get("shape")
    if shape is not None:
        print(describe_shape(shape), file=sys.stderr)
    print(flags.output)
    if repo_id and os.environ.get("RANK", "0") == "0":
        exemplars = flags.exemplars if share else ()
        retry = ["ctlgan", "push", flags.output, repo_id]
        retry += ["--tag", tag] if tag else []
        retry += ["--public"] if public else []
        retry += ["--exemplars", *exemplars] if share else []
        if Path(flags.output, CHECKPOINT).exists():
            raise CtlganError(f"the run was stopped, so nothing was pushed; to push it, run {shlex.join(retry)}")
        try:
            style = Decoder.from_pretrained(Path(flags.output))
            print(style.push_to_hub(repo_id, tag=tag, private=not public, exemplars=exemplars))
        except CtlganError as error:
            raise CtlganError(f"{error}. The style is saved: retry with {shlex.join(retry)}") from error
