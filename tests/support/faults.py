"""A kill and a full disk, inside the test's own process."""

import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def kills(folder, into):
    """Copy `folder` before each rename or removal in it. Each copy is what SIGKILL at that point would leave."""
    copies = []

    def watched(method):
        def call(path, *arguments, **options):
            target = Path(*arguments or [path])
            if folder in target.parents and not any(part.startswith(".partial-") for part in target.parts):
                copies.append(shutil.copytree(folder, into / str(len(copies))))
            return method(path, *arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        yield copies


@contextmanager
def room_for(size):
    """The system refuses to grow any file past `size` bytes, which each library reports as it does a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    """Every file but those of saves that never counted."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".partial-")}
