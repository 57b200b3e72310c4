"""Painting a visitor's photo, which is encoded once however the controls move."""

from typing import Any, Literal, NamedTuple

from PIL import Image

from ctlgan_hub import Decoder, Look
from space import limits, shelf
from space.memory import Memory
from space.widgets import needed

Frame = Literal["face", "photo"]


class Pair(NamedTuple):
    before: Image.Image
    after: Image.Image


def _weigh(encoded: Any) -> int:
    """The codes, and a third more for the pictures that they came from."""
    return sum(x.nbytes for code in [*encoded.faces, encoded.scene or ()] for x in code if x is not None) * 4 // 3


_encoded: Memory[Any] = Memory(limits.PHOTO_BYTES, limits.KEEP_PHOTOS, _weigh)


def encode(visitor: str, photo: str | None, style: Decoder, frame: Frame = "face") -> Any:
    key = (photo, frame, style.reader_fingerprint())
    if (encoded := _encoded.get(visitor, key)) is None:
        pipe = shelf.pipeline(style)
        prepared = pipe.prepare(needed(photo), frame=frame)
        [encoded] = pipe.encode([prepared._replace(faces=prepared.faces[: limits.FACES])])
        _encoded.put(visitor, key, encoded, most=4)
    return encoded


def first_face(visitor: str, photo: str | None, style: Decoder | None = None) -> Image.Image:
    """The photo's largest face, aligned for `style` or else for the app's base."""
    return encode(visitor, photo, style or shelf.reference()).photo.faces[0].crop


def only(encoded: Any, face: int) -> Any:
    """An encoded photo with one of its faces."""
    one = slice(face, face + 1)
    return encoded._replace(photo=encoded.photo._replace(faces=encoded.photo.faces[one]), faces=encoded.faces[one])


def paint(
    visitor: str, photo: str | None, style: Decoder, look: Look, frame: Frame = "face", face: int | None = None
) -> list[Pair]:
    """Each face, only the one numbered `face`, or the whole picture."""
    encoded = encode(visitor, photo, style, frame)
    if frame == "face" and face is not None:
        encoded = only(encoded, face)
    befores = [encoded.photo.scene] if frame == "photo" else [x.crop for x in encoded.photo.faces]
    [afters] = shelf.pipeline(style).render([encoded], look)
    return [Pair(*pair) for pair in zip(befores, afters, strict=True)]
