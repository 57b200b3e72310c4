"""Errors that the user can fix. Each message is one line that names the cause."""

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
def exit_on_error() -> Iterator[None]:
    """End a command with one line and status 1, in place of a traceback."""
    try:
        yield
    except (CtlganError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
