"""Which files a style is learned from. Nothing here imports torch, so a bad choice is refused at once."""

from collections.abc import Iterable

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.pictures.read import Source, list_pictures

MOST_EXEMPLARS = 10


def list_exemplars(sources: Source | Iterable[Source]) -> list[Source]:
    files = list_pictures(sources)
    if not 1 <= len(files) <= MOST_EXEMPLARS:
        raise CtlganError(f"a style takes 1 to {MOST_EXEMPLARS} exemplars, and {len(files)} were given")
    return files
