"""Writes that leave the old file or the new one, and never half of either."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PARTS = (
    "",
    "decoder",
    "decoder/source",
    "encoder",
    "discriminator",
    "source",
    "bank",
    "generator",
    "generator/encoder",
)
_MODEL_FILES = ("config.json", "diffusion_pytorch_model*", "facts.json", "README.md")


@contextmanager
def staged(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch folder. If the block ends well, each file in it moves to the same place under `folder`."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
    try:
        yield scratch
        # A folder counts as a model once it has a config, so configs move last, and the outermost last of all.
        files = [path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file()]
        for file in sorted(files, key=lambda path: (path.name == "config.json", -len(path.parts))):
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (scratch / file).replace(folder / file)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def staged_models(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """`staged`, and then the files of any model that was there before, and has not been replaced, are removed."""
    old = [Path(folder, part) for part in _PARTS if _holds_our_model(Path(folder, part))]
    files = [file for part in old for pattern in _MODEL_FILES for file in part.glob(pattern)]
    with staged(folder) as scratch:
        yield scratch
        stale = [file for file in files if not (scratch / file.relative_to(folder)).exists()]
    for file in stale:
        file.unlink()
    for part in reversed(old):
        with suppress(OSError):  # it is not empty
            part.rmdir()


def _holds_our_model(folder: Path) -> bool:
    try:
        return {"_class_name", "format_version"} <= set(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
