"""Model folders, and saves of them that leave what was there or what is new, and never part of each.

A save is written into a `.partial-*` folder, which counts for nothing. One rename makes that a `.saved-*` folder, and
its files then move into place. If the process dies among those moves, whoever next opens the folder finishes them.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ctlgan_hub.errors import ModelError
from ctlgan_hub.files import PARTIAL, scratch_folder

CONFIG, WEIGHTS, FACTS, CARD = "config.json", "diffusion_pytorch_model", "facts.json", "README.md"
PARTS = ("bank", "decoder", "discriminator", "encoder", "generator", "pen", "source")  # subfolders that hold a model

_PLACES = ("", *PARTS, "decoder/encoder", "decoder/source", "generator/encoder", "generator/pen")
_MODEL_FILES = (CONFIG, f"{WEIGHTS}*", FACTS, CARD)
_SAVED = ".saved-ctlgan-"
_NEW, _GONE = "new", "gone"  # in a save: its files, and an empty namesake of each file that it removes


@contextmanager
def staged(folder: str | os.PathLike[str], remove: Collection[Path] = ()) -> Iterator[Path]:
    """Give a scratch folder. If the block ends well, each file in it moves to the same place under `folder`.

    The files of `folder` that are in `remove`, and have not been replaced, go as part of the same save.
    """
    folder = Path(folder)
    finish_saves(folder)
    with scratch_folder(folder) as scratch:
        (scratch / _NEW).mkdir()
        yield scratch / _NEW
        for name in (file.relative_to(folder) for file in remove):
            if not (scratch / _NEW / name).exists():
                (scratch / _GONE / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / _GONE / name).touch()
        _apply(scratch.replace(folder / scratch.name.replace(PARTIAL, _SAVED)))


@contextmanager
def staged_models(folder: str | os.PathLike[str], remove: Collection[Path] = ()) -> Iterator[Path]:
    """`staged`, which also removes any model that was there before, and the scratch folders of killed saves."""
    finish_saves(folder)
    for abandoned in Path(folder).glob(f"{PARTIAL}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    old = [Path(folder, part) for part in _PLACES if _holds_our_model(Path(folder, part))]
    files = [file for part in old for pattern in _MODEL_FILES for file in part.glob(pattern)]
    with staged(folder, [*files, *remove]) as scratch:
        yield scratch


def finish_saves(folder: str | os.PathLike[str]) -> None:
    """Complete any killed save of the model in `folder`, of one of its parts, or of the model that it is a part of."""
    whole = Path(folder).absolute()
    places = [whole / part for part in _PLACES]
    while whole.name in PARTS:
        places.append(whole := whole.parent)
    for save in (save for place in places for save in place.glob(f"{_SAVED}*/")):
        # The folder may be a stranger's, whose links must not lead these moves to other files.
        paths = [save, save / _NEW, save / _GONE]
        paths += [save.parent / name.parent for kind in (_NEW, _GONE) for name in _files(save / kind)]
        if not all(path.resolve().is_relative_to(save.parent.resolve()) for path in paths):
            raise ModelError(f"the unfinished save {save} links outside its folder, so it is not completed")
        _apply(save)


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _apply(save: Path) -> None:
    """Each step can be repeated, and a reader may be taking the same steps at the same time."""
    folder = save.parent
    for name in _files(save / _NEW):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            (save / _NEW / name).replace(folder / name)
    for name in _files(save / _GONE):
        (folder / name).unlink(missing_ok=True)
        for part in name.parents[:-1]:
            with suppress(OSError):  # it is not empty
                (folder / part).rmdir()
    shutil.rmtree(save, ignore_errors=True)


def _files(folder: Path) -> list[Path]:
    return [Path(place, name).relative_to(folder) for place, _, names in os.walk(folder) for name in names]


def _holds_our_model(folder: Path) -> bool:
    try:
        return {"_class_name", "format_version"} <= set(json.loads((folder / CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
