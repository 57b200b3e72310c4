"""Every use of the pipelines. A photo is read once and encoded once for each frame, however the controls move."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple
from uuid import uuid4

from PIL import Image

from ctlgan_hub import Decoder, DrawingPipeline, Inversion, Look, PortraitPipeline
from space import limits
from space.disk import needed
from space.memory import Memory
from space.state import Controls


@dataclass(frozen=True)
class Style:
    pipeline: PortraitPipeline
    key: str = field(default_factory=lambda: uuid4().hex)  # unlike its name, never that of another style

    @classmethod
    def of(cls, decoder: Decoder, device: str, inversion: Inversion) -> "Style":
        if decoder.reader is decoder:
            decoder.pair_with(decoder)  # which records its fingerprint, or every request would hash its weights
        return cls(PortraitPipeline.from_style(decoder, device, inversion=inversion))

    @property
    def decoder(self) -> Decoder:
        return self.pipeline.decoder

    @property
    def reshapes(self) -> bool:
        """Whether the `shape` control does anything."""
        return self.decoder.adapter is not None and bool(self.decoder.adapter.warp.any())

    def try_out(self) -> None:
        self.pipeline(Image.new("RGB", (8, 8)), frame="face", aligned=True)


class Pair(NamedTuple):
    before: Image.Image
    after: Image.Image


def _weigh_crops(found: tuple[Any, int]) -> int:
    pictures = [found[0].scene, *(x for face in found[0].faces for x in (face.crop, face.valid))]
    return sum(4 * x.width * x.height for x in pictures if x is not None)


def _weigh_codes(encoded: Any) -> int:
    """The codes, and a third more for the pictures that they came from."""
    return sum(x.nbytes for code in [*encoded.faces, encoded.scene or ()] for x in code if x is not None) * 4 // 3


_prepared: Memory[tuple[Any, int]] = Memory(limits.CROP_BYTES, limits.PHOTOS_EACH, limits.KEEP_PHOTOS, _weigh_crops)
_encoded: Memory[Any] = Memory(limits.PHOTO_BYTES, limits.PHOTOS_EACH, limits.KEEP_PHOTOS, _weigh_codes)
_codes: Memory[Any] = Memory(limits.RECORDS, limits.PHOTOS_EACH, limits.KEEP_PHOTOS)


def _key(photo: str, style: Style, frame: str) -> tuple[str, str, str]:
    return needed(photo), frame, style.decoder.reader_fingerprint()


def _prepare(visitor: str, photo: str, style: Style, frame: Any) -> tuple[Any, int]:
    def cut() -> tuple[Any, int]:
        prepared = style.pipeline.prepare(photo, frame=frame)
        return prepared._replace(faces=prepared.faces[: limits.FACES]), len(prepared.faces)

    return _prepared.recall(visitor, _key(photo, style, frame), cut)


def faces(visitor: str, photo: str, style: Style) -> tuple[list[Image.Image], int]:
    """Aligned crops of the largest faces, and how many faces there are in all."""
    prepared, count = _prepare(visitor, photo, style, "face")
    return [face.crop for face in prepared.faces], count


def paint(
    visitor: str, photo: str, style: Style, controls: Controls, second: Style | None = None, face: int | None = None
) -> list[Pair]:
    """Each face, only the one numbered `face` (from 1), or the whole picture. `second` is the style to blend with."""
    frame, pipeline = controls.frame, style.pipeline
    encoded = _encoded.recall(
        visitor, _key(photo, style, frame), lambda: pipeline.encode([_prepare(visitor, photo, style, frame)[0]])[0]
    )
    if frame == "face" and face is not None:
        one = slice(face - 1, face)
        encoded = encoded._replace(
            photo=encoded.photo._replace(faces=encoded.photo.faces[one]), faces=encoded.faces[one]
        )
    look = Look(
        strength=controls.strength,
        shape=controls.shape,
        keep_colours=controls.keep_colours,
        blend_with=second.decoder if second else None,
        blend=controls.blend,
    )
    befores = [encoded.photo.scene] if frame == "photo" else [x.crop for x in encoded.photo.faces]
    return [Pair(*pair) for pair in zip(befores, pipeline.render([encoded], look)[0], strict=True)]


@cache
def _drawing_pipeline(device: str) -> DrawingPipeline:
    return DrawingPipeline.from_pretrained(device=device)


class Drawer:
    """Draws faces. `style` cuts them out, so that painting and drawing share that work."""

    def __init__(self, style: Style, device: str) -> None:
        self._style, self._pipeline = style, _drawing_pipeline(device)
        self.entries, self.entry_number = self._pipeline.entries, self._pipeline.entry_number

    def code(self, visitor: str, like: str | int) -> Any:
        """The style code of a reference drawing's file, or of a bank entry's number."""
        if isinstance(like, int):
            return self._pipeline.encode_reference(like)
        return _codes.recall(visitor, needed(like), lambda: self._pipeline.encode_reference(like))

    def draw(
        self, visitor: str, photo: str, face: int, like: str | int, second: str | int | None = None, blend: float = 0.5
    ) -> tuple[Pair, list[float]]:
        """The drawing of the face numbered `face` (from 1), and the code that it was drawn with."""
        other = None if second is None else self.code(visitor, second)
        code = self._pipeline.encode_reference(self.code(visitor, like), other, blend)
        crop = faces(visitor, photo, self._style)[0][face - 1]
        return Pair(crop, self._pipeline.render([crop], code)[0]), code.tolist()

    def trace(self, drawing: Image.Image) -> bytes:
        return self._pipeline.to_svg(drawing).encode()
