"""Painting a visitor's photo, which is read once and encoded once for each frame, however the controls move."""

from typing import Any, Literal, NamedTuple

from PIL import Image

from ctlgan_hub import Look, PortraitPipeline
from space import limits, shelf
from space.memory import Memory
from space.widgets import as_file, needed

Frame = Literal["face", "photo"]


class Pair(NamedTuple):
    before: Image.Image
    after: Image.Image


def _weigh(encoded: Any) -> int:
    """The codes, and a third more for the pictures that they came from."""
    return sum(x.nbytes for code in [*encoded.faces, encoded.scene or ()] for x in code if x is not None) * 4 // 3


def _weigh_crops(prepared: Any) -> int:
    pictures = [prepared.scene, *(x for face in prepared.faces for x in (face.crop, face.valid))]
    return sum(4 * x.width * x.height for x in pictures if x is not None)


_prepared: Memory[Any] = Memory(limits.CROP_BYTES, limits.KEEP_PHOTOS, _weigh_crops)
_encoded: Memory[Any] = Memory(limits.PHOTO_BYTES, limits.KEEP_PHOTOS, _weigh)
_files: Memory[str] = Memory(limits.SMALL_BYTES, limits.KEEP_PHOTOS, len)


def _key(photo: str | None, style: PortraitPipeline, frame: Frame) -> tuple[str, Frame, str]:
    return needed(photo), frame, style.decoder.reader_fingerprint()


def _prepare(visitor: str, photo: str | None, style: PortraitPipeline, frame: Frame) -> Any:
    def cut() -> Any:
        prepared = style.prepare(needed(photo), frame=frame)
        return prepared._replace(faces=prepared.faces[: limits.FACES])

    return _prepared.recall(visitor, _key(photo, style, frame), cut)


def encode(visitor: str, photo: str | None, style: PortraitPipeline, frame: Frame = "face") -> Any:
    key = _key(photo, style, frame)
    return _encoded.recall(visitor, key, lambda: style.encode([_prepare(visitor, photo, style, frame)])[0])


def first_face(visitor: str, photo: str | None, style: PortraitPipeline | None = None) -> Image.Image:
    """The photo's largest face, aligned for `style` or else for the app's base."""
    return _prepare(visitor, photo, style or shelf.reference(), "face").faces[0].crop


def before_file(visitor: str, photo: str, before: Image.Image, frame: Frame = "face", face: int = 0) -> str:
    """The unpainted half of a comparison, which is written once."""
    return _files.recall(visitor, (photo, frame, face, before.size), lambda: as_file(before, "photo"))


def only(encoded: Any, face: int) -> Any:
    """An encoded photo with one of its faces."""
    one = slice(face, face + 1)
    return encoded._replace(photo=encoded.photo._replace(faces=encoded.photo.faces[one]), faces=encoded.faces[one])


def paint(
    visitor: str, photo: str | None, style: PortraitPipeline, look: Look, frame: Frame = "face", face: int | None = None
) -> list[Pair]:
    """Each face, only the one numbered `face`, or the whole picture."""
    encoded = encode(visitor, photo, style, frame)
    if frame == "face" and face is not None:
        encoded = only(encoded, face)
    befores = [encoded.photo.scene] if frame == "photo" else [x.crop for x in encoded.photo.faces]
    [afters] = style.render([encoded], look)
    return [Pair(*pair) for pair in zip(befores, afters, strict=True)]
