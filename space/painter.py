"""Painting a visitor's photo, which is encoded once however the controls move."""

from typing import Any, Literal, NamedTuple

from PIL import Image

from ctlgan_hub import Decoder, Look, PortraitPipeline
from space import limits, shelf
from space.hardware import DEVICE
from space.memory import Memory
from space.widgets import needed

Frame = Literal["face", "photo"]


class Pair(NamedTuple):
    before: Image.Image
    after: Image.Image


def _weigh(encoded: Any) -> int:
    """The codes, and a third more for the pictures that they came from."""
    return sum(x.nbytes for code in [*encoded.faces, encoded.scene or ()] for x in code) * 4 // 3


_encoded: Memory[Any] = Memory(limits.PHOTO_BYTES, limits.KEEP_PHOTOS, _weigh)


def encode(visitor: str, photo: str | None, style: Decoder, frame: Frame = "face") -> Any:
    key = (photo, frame, style.config.encoder_fingerprint)
    if (encoded := _encoded.get(visitor, key)) is None:
        pipe = PortraitPipeline.from_style(style, DEVICE)
        prepared = pipe.prepare(needed(photo), frame=frame)
        [encoded] = pipe.encode([prepared._replace(faces=prepared.faces[: limits.FACES])])
        _encoded.put(visitor, key, encoded, most=4)
    return encoded


def first_face(visitor: str, photo: str | None) -> Image.Image:
    """The photo's largest face, aligned."""
    return encode(visitor, photo, shelf.built_in()[shelf.FIRST]).photo.faces[0].crop


def paint(
    visitor: str, photo: str | None, style: Decoder, look: Look, frame: Frame = "face", face: int | None = None
) -> list[Pair]:
    """Each face, only the one numbered `face`, or the whole picture."""
    encoded = encode(visitor, photo, style, frame)
    befores = [encoded.photo.scene] if frame == "photo" else [x.crop for x in encoded.photo.faces]
    if frame == "face" and face is not None:
        one = slice(face, face + 1)
        befores = befores[one]
        encoded = encoded._replace(
            photo=encoded.photo._replace(faces=encoded.photo.faces[one]), faces=encoded.faces[one]
        )
    [afters] = PortraitPipeline.from_style(style, DEVICE).render([encoded], look)
    return [Pair(*pair) for pair in zip(befores, afters, strict=True)]
