"""The folder that holds uploads and results: private to one run, swept on a timer, and deleted when the run ends.

Gradio's own sweeper knows only the files that its components registered, and only those of the current run.
"""

import atexit
import io
import os
import shutil
import signal
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from PIL import Image

from ctlgan_hub import CtlganError
from space import limits

EXAMPLES, ARTWORKS = (Path(__file__).resolve().with_name(name) for name in ("examples", "artworks"))
EXPIRED = f"Uploads are deleted after {limits.KEEP_PHOTOS // 60} minutes: add it again."
_PREFIX = "ctlgan-app-"
_folders: dict[str, int] = {}  # each with the process that made it, which a forked worker is not


def holds(file: str) -> bool:
    """Whether a path that a visitor sent is that of an upload, a result or an example, and is still there."""
    folders = (Path(get_upload_folder()), EXAMPLES, ARTWORKS)
    return os.path.isfile(file) and any(map(Path(file).resolve().is_relative_to, folders))  # noqa: PTH113


def needed(file: str | None, what: str = "a photo") -> str:
    if not file:
        raise CtlganError(f"add {what} first")
    if not holds(file):
        raise CtlganError(EXPIRED)
    return file


def save(content: Image.Image | bytes, name: str) -> str:
    """Write a result, at an address that holds a hash of its content. A picture is a PNG unless `name` ends in .jpg."""
    if isinstance(content, Image.Image):
        content.save(buffer := io.BytesIO(), "JPEG" if name.endswith(".jpg") else "PNG", quality=92, compress_level=1)
        content = buffer.getvalue()
    return save_bytes_to_cache(content, name, get_upload_folder())


def take_over() -> None:
    """Give Gradio a new folder, inside `GRADIO_TEMP_DIR` if the operator set that. Call it before any component."""
    if (chosen := os.environ.get("GRADIO_TEMP_DIR")) in _folders:
        return
    (parent := Path(chosen or tempfile.gettempdir()).resolve()).mkdir(parents=True, exist_ok=True)
    os.environ["GRADIO_TEMP_DIR"] = folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
    _folders[folder] = os.getpid()
    threading.Thread(target=_keep_sweeping, args=(Path(folder),), daemon=True).start()
    atexit.register(_delete)
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _end)


def _keep_sweeping(folder: Path) -> None:
    while True:
        with suppress(OSError):
            sweep(folder, limits.KEEP_PHOTOS)
        time.sleep(limits.SWEEP_EVERY)


def sweep(folder: Path, seconds: float) -> None:
    """Delete what is over so many seconds old, here and in this user's other runs, which may have crashed."""
    folder.mkdir(mode=0o700, exist_ok=True)
    os.utime(folder)  # so that no sweep takes it for that of a run that has ended
    for run in folder.parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if not run.is_symlink() and run.stat().st_uid == folder.stat().st_uid:
                for place, _, names in os.walk(run, topdown=False):
                    _expire(Path(place), names, time.time() - seconds)


def _expire(place: Path, names: list[str], cutoff: float) -> None:
    """Old files, and then their folder if it has long been empty."""
    for path, delete in [*((place / name, Path.unlink) for name in names), (place, Path.rmdir)]:
        with suppress(OSError):
            if path.lstat().st_mtime < cutoff:
                delete(path)


def _delete() -> None:
    for folder, process in _folders.items():
        if process == os.getpid():
            shutil.rmtree(folder, ignore_errors=True)


def _end(number: int, _: object) -> None:
    """At once, as the signal would: an orderly exit waits for a lesson to finish."""
    _delete()
    os._exit(128 + number)
