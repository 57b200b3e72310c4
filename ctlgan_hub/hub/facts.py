"""What is known about a model apart from its weights. It travels with them, so it holds no path or file name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctlgan_hub.hub.folders import FACTS
from ctlgan_hub.hub.pull import read_json

_CHOICES = ("triplet_kind", "kl_kind", "start")  # the only strings that are kept
_HOUSEKEEPING = ("resume", "overwrite", "save_every", "progress", "workers", "seconds")


def recipe_of(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's numbers and choices, with the count of its exemplars and the steps that it really took."""
    recipe = {"exemplars": len(settings["exemplars"])} if "exemplars" in settings else {}
    for name, value in settings.items():
        if name in _CHOICES or (isinstance(value, int | float) and name not in _HOUSEKEEPING):
            recipe[name] = value
    return recipe | ({"steps": settings["reached"]["step"]} if "reached" in settings else {})


def read_facts(folder: Path) -> dict[str, Any]:
    """A folder's facts. A trainer's `run.json` gives the recipe if they hold none."""
    facts = read_json(folder / FACTS) if (folder / FACTS).exists() else {}
    if "recipe" not in facts and (folder / "run.json").exists():
        facts["recipe"] = recipe_of(read_json(folder / "run.json"))
    return facts
