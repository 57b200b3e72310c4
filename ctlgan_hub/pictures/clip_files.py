"""Which files are clips, and what a painted one may be called. Nothing here imports a decoder."""

from pathlib import Path

from PIL import Image

from ctlgan_hub.errors import CtlganError

CLIP_SUFFIXES = (".mp4", ".mov", ".m4v", ".webm", ".mkv", ".avi", ".3gp", ".mts")
PAINTED_SUFFIX = ".mp4"


def is_clip(file: Path) -> bool:
    """By its name or, for a GIF, by having a second frame."""
    if file.suffix.lower() != ".gif":
        return file.suffix.lower() in CLIP_SUFFIXES
    try:
        with Image.open(file, formats=["GIF"]) as picture:
            return bool(getattr(picture, "is_animated", False))
    except (OSError, Image.DecompressionBombError):  # the picture reader names the fault
        return False


def check_clip_name(file: Path) -> None:
    if file.suffix.lower() != PAINTED_SUFFIX:
        raise CtlganError(f"cannot write a clip to {file}: end its name in {PAINTED_SUFFIX}")
