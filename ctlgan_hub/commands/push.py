"""Upload a style or another model to the Hub, as a new version."""

import argparse
from pathlib import Path
from typing import Any

from ctlgan_hub.hub.folders import finish_saves


def add_version_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--tag", help="the version's name (default: v1, then v2 and so on)")
    parser.add_argument("--public", action="store_true", help="let anyone see it (default: private)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a style's folder, zip file or built-in name, a base, or any other model's folder",
    )
    add("repo", metavar="REPO", help="org/name; the token is that of `hf auth login` or HF_TOKEN")
    add_version_flags(parser)
    add("--encoder", metavar="HUB_ID", help="pin this encoder repo, such as org/ctlgan-encoder@v1, in place of a copy")
    add("--exemplars", nargs="+", default=(), metavar="FILE_OR_FOLDER", help="artworks to upload too (default: none)")
    add("--about", help="a line for the card")
    add("--credit", help="for the card: where the exemplars come from, and their terms")


def run(flags: argparse.Namespace) -> None:
    from ctlgan_hub import push

    model = _open(flags.model)
    told = getattr(model, "generator", getattr(model, "decoder", model))
    told.facts = {**told.facts, **{name: text for name in ("about", "credit") if (text := getattr(flags, name))}}
    pins = {"encoder": flags.encoder} if flags.encoder else {}
    print(push(model, flags.repo, tag=flags.tag, private=not flags.public, pins=pins, exemplars=flags.exemplars))


def _open(source: str) -> Any:
    from ctlgan_hub import Discriminator, DrawingGenerator, DrawingPipeline, Encoder, StyleBank, load_style, open_base
    from ctlgan_hub.hub.pull import read_json
    from ctlgan_hub.models.ctlgan.decoder import holds_base

    finish_saves(source)
    if Path(source, "generator").is_dir():
        return DrawingPipeline.from_pretrained(source)
    if holds_base(Path(source)):
        return open_base(source)
    config = Path(source, "config.json")
    for kind in (Encoder, Discriminator, StyleBank, DrawingGenerator):
        if config.exists() and read_json(config).get("_class_name") == kind.__name__:
            return kind.from_pretrained(source)
    return load_style(source)
