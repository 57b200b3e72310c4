"""Writes that leave the old file or the new one, and never half of either."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
