"""Errors that the user can fix. Each message is one line that names the cause."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class CtlganError(ValueError):
    """Base of every error that the input or the settings caused."""


class PictureError(CtlganError):
    """A picture is missing, unreadable or too large."""


class NoFaceError(PictureError):
    """The detector found no face in a photo."""


class ModelError(CtlganError):
    """A model is missing or damaged, or does not fit its partner."""


@contextmanager
def naming_a_full_disk(place: object) -> Iterator[None]:
    """Give one error for a write that found no room.

    Pillow raises `OSError`, safetensors quotes one in an error of its own, and torch fails again while handling one.
    """
    try:
        yield
    except Exception as error:
        for reason in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if reason in f"{error} {error.__context__}":
                raise CtlganError(f"cannot write to {place}: {reason}") from error
        raise


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with one line and status 1, in place of a traceback."""
    try:
        yield
    except (CtlganError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
