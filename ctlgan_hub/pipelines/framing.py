"""The controls that decide what is cut from a photo. Nothing here imports torch, so a bad one is refused at once."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

from ctlgan_hub.errors import CtlganError

Frame = Literal["portrait", "face", "photo"]
FRAMES = get_args(Frame)
DRAWING_FRAMES = ("portrait", "face")
USUAL_SIZE = 1024
SMALLEST_SIZE, LARGEST_SIZE = 16, 8192
LARGEST_OWN_SIZE = 4096  # that a whole photo keeps unless asked
_LONGEST_ASPECT = 3
_ASPECT = re.compile(r"\s*(\d+(?:\.\d+)?)\s*:\s*(\d+(?:\.\d+)?)\s*")


@dataclass(frozen=True)
class Framing:
    """
    Attributes:
        frame: `portrait`, the head and shoulders; `face`, the aligned crop; or `photo`, the whole picture. By default
            the first, or the second if the base paints nothing else.
        size: The long side in pixels. By default 1024, a whole photo's own up to 4096, or a converted base's own.
        aspect: Width to height of a `portrait`, such as `3:4`.
        face: `all`, or a face's number, from 1 for the largest. By default a `portrait` leaves out passers-by.
        aligned: The photo's central square is an aligned face, so none is looked for.
    """

    frame: Frame | None = None
    size: int | None = None
    aspect: str = "1:1"
    face: int | Literal["all"] | None = None
    aligned: bool = False

    def __post_init__(self) -> None:
        if self.frame not in (None, *FRAMES):
            raise CtlganError(f"frame must be one of {', '.join(FRAMES)}, not {self.frame!r}")
        if self.size is not None and not _is_whole(self.size, SMALLEST_SIZE, LARGEST_SIZE):
            raise CtlganError(f"size must be from {SMALLEST_SIZE} to {LARGEST_SIZE} px, not {self.size!r}")
        if self.face not in (None, "all") and not _is_whole(self.face, 1, 10**6):
            raise CtlganError(f"face must be 'all' or a face's number, from 1, not {self.face!r}")
        if self.ratio != 1 and (self.aligned or self.frame in ("face", "photo")):
            raise CtlganError(
                f"aspect {self.aspect} is for the portrait frame: a face is square, and a photo keeps its own"
            )
        if self.frame == "photo" and self.face not in (None, "all"):
            raise CtlganError(f"face {self.face} is for the portrait and face frames: a whole photo shows every face")

    @property
    def ratio(self) -> float:
        parts = _ASPECT.fullmatch(str(self.aspect))
        ratio = float(parts[1]) / float(parts[2]) if parts and float(parts[2]) else 0
        if not 1 / _LONGEST_ASPECT <= ratio <= _LONGEST_ASPECT:
            limits = f"from 1:{_LONGEST_ASPECT} to {_LONGEST_ASPECT}:1"
            raise CtlganError(f"aspect must be width:height, such as 3:4, {limits}, not {self.aspect!r}")
        return ratio


def drawing_framing(**options: Any) -> Framing:
    """A `Framing` that a drawing can have."""
    if options.get("frame") not in (None, *DRAWING_FRAMES):
        raise CtlganError(f"frame must be {' or '.join(DRAWING_FRAMES)} for a drawing, not {options['frame']!r}")
    return Framing(**options)


def _is_whole(value: object, least: int, most: int) -> bool:
    return isinstance(value, Integral) and least <= int(value) <= most
