"""Settings are frozen dataclasses. A preset is one instance, and each field is a flag that overrides it."""

import argparse
import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, get_args, get_origin, get_type_hints

from ctlgan_hub.errors import CtlganError

REQUIRED = "<required>"  # in a preset, for a field that the user must give


def setting(default: Any, about: str) -> Any:
    return dataclasses.field(default=default, metadata={"help": about})


@dataclass(frozen=True)
class RunSettings:
    """What every trainer takes."""

    output: str = setting("", "folder for the result")
    steps: int = setting(1000, "optimiser steps")
    seconds: float = setting(0.0, "time budget; the schedule fits whichever of it and --steps ends first (0: none)")
    batch: int = setting(2, "pictures in a batch, on each process")
    accumulate: int = setting(1, "batches whose gradients are averaged for each step, on each process")
    seed: int = setting(0, "fixes every random draw")
    device: str = setting("", "cpu, cuda, cuda:1 or mps (default: the fastest that there is)")
    resume: bool = setting(False, "go on from the checkpoint in --output")
    overwrite: bool = setting(False, "replace what is in --output")
    save_every: float = setting(120.0, "seconds between checkpoints and sample grids")
    log_with: str = setting("", "an accelerate tracker, such as tensorboard")
    progress: bool = setting(True, "show a progress bar")


def as_flag(name: str, value: object = True) -> str:
    """A setting as it is typed."""
    flag = ("--no-" if value is False else "--") + name.replace("_", "-")
    return flag if isinstance(value, bool) else f"{flag} {value}"


def add_flags(parser: argparse.ArgumentParser, presets: Mapping[str, RunSettings]) -> None:
    """Add `--preset`, whose default is the first one, and a flag for each field."""
    name, first = next(iter(presets.items()))
    about = f"values to start from (default: {name}): {', '.join(presets)}"
    parser.add_argument("--preset", choices=presets, default=name, metavar="NAME", help=about)
    kinds = get_type_hints(type(first))
    for field in dataclasses.fields(first):
        kind = kinds[field.name]
        options: dict[str, Any] = {"type": kind}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif get_origin(kind) is tuple:
            options = {"type": get_args(kind)[0], "nargs": "+"}
        parser.add_argument(as_flag(field.name), default=argparse.SUPPRESS, help=field.metadata["help"], **options)


def shorten_help(parser: argparse.ArgumentParser, shown: Collection[str]) -> None:
    """Make `--help` list only the `shown` flags, and add `--help-all`."""
    everything = parser.format_help()

    class HelpAll(argparse.Action):
        def __call__(self, *_: Any, **__: Any) -> None:
            print(everything, end="")
            parser.exit()

    for action in parser._actions:
        if action.dest not in ("help", *shown):
            action.help = argparse.SUPPRESS
    parser.add_argument("--help-all", action=HelpAll, nargs=0, default=argparse.SUPPRESS, help="list every flag")


def resolve[Settings: RunSettings](presets: Mapping[str, Settings], preset: str, **overrides: Any) -> Settings:
    """A preset with some fields replaced."""
    if preset not in presets:
        raise CtlganError(f"there is no preset {preset!r}; choose from {', '.join(presets)}")
    values: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in overrides.items()
    }
    if unknown := values.keys() - vars(presets[preset]).keys():
        raise CtlganError(f"there is no setting {min(unknown)}; if there once was, CHANGELOG.md says what replaced it")
    for name, value in vars(presets[preset]).items():
        if value == REQUIRED and not values.get(name):
            raise CtlganError(f"--preset {preset} needs {as_flag(name)}")
    for name, value in values.items():
        least = 1 if name in ("steps", "batch", "accumulate") else 0
        if isinstance(value, int | float) and not value >= least:
            raise CtlganError(f"{as_flag(name)} must be at least {least}, not {value}")
    return dataclasses.replace(presets[preset], **values)


def parse_flags[Settings: RunSettings](presets: Mapping[str, Settings], description: str | None) -> Settings:
    """The settings of a training script."""
    parser = argparse.ArgumentParser(description=description)
    add_flags(parser, presets)
    flags = vars(parser.parse_args())
    if "output" not in flags:
        parser.error("--output is required")
    return resolve(presets, **flags)
