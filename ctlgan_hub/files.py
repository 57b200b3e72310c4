"""Writing a file so that its place holds what was there or what is new, and never part of each."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctlgan_hub.errors import CtlganError, naming_a_full_disk

PARTIAL = ".partial-ctlgan-"  # folders so named get deleted, so no other program's may match


@contextmanager
def staged_file(file: Path) -> Iterator[Path]:
    """Give a path in a scratch folder. If the block ends well, what it wrote there becomes `file`."""
    with scratch_folder(file.parent) as scratch:
        yield scratch / file.name
        (scratch / file.name).replace(file)


def check_output_folder(folder: Path) -> None:
    if folder.is_file():
        raise CtlganError(f"{folder} is a file; -o takes a folder")


def is_occupied(folder: Path) -> bool:
    """Whether a folder holds anything but the scratch folders of killed saves."""
    return folder.exists() and any(not path.name.startswith(".partial-") for path in folder.iterdir())


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """A folder inside `folder`, and so on the same disk, for the length of the block."""
    with naming_a_full_disk(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=PARTIAL, dir=folder))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
