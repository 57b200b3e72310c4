"""Painting and drawing photos. A photo is searched for faces once, and encoded once for each framing."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple
from uuid import uuid4

from PIL import Image

from ctlgan_hub import (
    CtlganError,
    Decoder,
    DrawingPipeline,
    Inversion,
    Look,
    NoFaceError,
    PortraitPipeline,
    VideoPainter,
    find_faces,
    open_photo,
)
from ctlgan_hub.faces.sitters import FoundFace, choose_faces
from ctlgan_hub.pipelines.framing import Framing
from ctlgan_hub.pipelines.portrait import Encoded
from ctlgan_hub.pipelines.preparing import Prepared, bytes_in
from ctlgan_hub.vectors.plot import Plot
from space import limits
from space.disk import needed
from space.memory import Memory

SMALL = 256  # the side of a tile and of a quick result, which take one pass
NO_FACE = "No face was found. Try a photo with a larger face."


@dataclass(frozen=True)
class Style:
    pipeline: PortraitPipeline
    key: str = field(default_factory=lambda: uuid4().hex)  # unlike its name, never that of another style

    @classmethod
    def of(cls, decoder: Decoder, device: str, inversion: Inversion) -> "Style":
        if decoder.reader is decoder:
            decoder.pair_with(decoder)  # which records its fingerprint, or every request would hash its weights
        pipeline = PortraitPipeline.from_style(decoder, device, inversion=inversion)
        pipeline.set_progress_bar_config(disable=True)
        return cls(pipeline)

    @property
    def decoder(self) -> Decoder:
        return self.pipeline.decoder

    @property
    def reshapes(self) -> bool:
        """Whether the `shape` control does anything."""
        look = Look(exaggerate=0)
        return look.reshaping(self.decoder) is not None or look.warp(self.decoder) is not None

    @property
    def exaggeration(self) -> float:
        """Its own `exaggerate`."""
        return own.exaggerate if (own := Look().reshaping(self.decoder)) else 0

    @property
    def tone(self) -> float:
        """Its own `keep_tone`."""
        return Look().tone(self.decoder)

    def small_face(self, number: int = 1) -> Framing:
        """The framing of a tile. A converted base is no quicker at a smaller size."""
        return Framing("face", SMALL if self.decoder.traits.paints_scenes else None, face=number)

    def video_painter(self, source: tuple[int, int], framing: Framing, look: Look) -> VideoPainter:
        if self.decoder.encoder is None:
            raise CtlganError("this style's base has no encoder, so it is too slow for clips and the mirror")
        return VideoPainter(self.pipeline, source, framing, look)

    def try_out(self) -> None:
        self.pipeline(Image.new("RGB", (8, 8)), frame="face", size=SMALL, aligned=True)


class Pair(NamedTuple):
    before: Image.Image
    after: Image.Image


class Found(NamedTuple):
    """A photo's faces, largest first."""

    faces: list[FoundFace]
    passers_by: list[int]  # by number
    crops: list[Image.Image]  # of as many as the app offers

    def crop(self, number: int) -> Image.Image:
        if number > len(self.crops):
            raise NoFaceError(NO_FACE)
        return self.crops[number - 1]

    @property
    def nbytes(self) -> int:
        return 1000 * (1 + len(self.faces)) + sum(4 * x.width * x.height for x in self.crops)


def _weigh(photo: Encoded | Prepared) -> int:
    """With what styles have added to its codes since it was encoded."""
    codes = [code for result in photo.codes for code in result] if isinstance(photo, Encoded) else []
    return photo.nbytes + sum(bytes_in([*code.kept.values()]) for code in codes)


_found = Memory[Found](limits.CROP_BYTES, limits.PHOTOS_EACH, limits.KEEP_PHOTOS, lambda x: x.nbytes)
# An `Encoded` to paint from, or a `Prepared` to draw from.
_encoded = Memory[Any](limits.PHOTO_BYTES, limits.FRAMINGS_EACH, limits.KEEP_PHOTOS, _weigh)
_codes: Memory[Any] = Memory(limits.RECORDS, limits.PHOTOS_EACH, limits.KEEP_PHOTOS)


def find(visitor: str, photo: str, style: Style) -> Found:
    aligned = not style.decoder.traits.faces

    def search() -> Found:
        faces = find_faces(picture := open_photo(photo), aligned)
        sitters = choose_faces(picture, faces, None)
        crops = [x.crop(picture, SMALL) for x in faces[: limits.FACES]]
        return Found(faces, [x.number for x in faces if x not in sitters], crops)

    return _found.recall(visitor, (needed(photo), aligned), search)


def paint(visitor: str, photo: str, style: Style, framing: Framing, look: Look) -> Image.Image:
    """The one face that `framing` names, or the whole photo."""

    def encode() -> Encoded:
        faces = find(visitor, photo, style).faces
        if framing.frame == "photo":
            faces = faces[: limits.FACES]
        elif not faces:
            raise NoFaceError(NO_FACE)
        return style.pipeline.encode([style.pipeline.prepare(photo, faces, **vars(framing))])[0]

    reading = style.decoder.reader_fingerprint(), style.decoder.adapter is None  # a bare base reads photos untouched
    key = needed(photo), framing, reading
    [[picture]] = style.pipeline.render([_encoded.recall(visitor, key, encode)], look)
    _encoded.weigh_again(visitor, key)
    return picture


def compare(visitor: str, photo: str, style: Style, framing: Framing, look: Look = Look()) -> Pair:  # noqa: B008
    return Pair(*(paint(visitor, photo, style, framing, x) for x in (Look(strength=0), look)))


@cache
def _drawing_pipeline(device: str) -> DrawingPipeline:
    return DrawingPipeline.from_pretrained(device=device)


class Drawer:
    """Draws faces. `style` finds them, so that painting and drawing share that work."""

    def __init__(self, style: Style, device: str) -> None:
        self._style, self._pipeline = style, _drawing_pipeline(device)
        self.entries, self.entry_number = self._pipeline.entries, self._pipeline.entry_number

    def code(self, visitor: str, like: str | int) -> Any:
        """The style code of a reference drawing's file, or of a bank entry's number."""
        if isinstance(like, int):
            return self._pipeline.encode_reference(like)
        return _codes.recall(visitor, needed(like), lambda: self._pipeline.encode_reference(like))

    def draw(
        self,
        visitor: str,
        photo: str,
        framing: Framing,
        background: str | None,
        like: str | int,
        second: str | int | None = None,
        blend: float = 0.5,
    ) -> tuple[Pair, list[float]]:
        """The drawing of the one face that `framing` names, and the code that it was drawn with."""

        def frame() -> Prepared:
            if not (faces := find(visitor, photo, self._style).faces):
                raise NoFaceError(NO_FACE)
            return self._pipeline.frame(photo, faces, **vars(framing))

        other = None if second is None else self.code(visitor, second)
        code = self._pipeline.encode_reference(self.code(visitor, like), other, blend)
        framed = _encoded.recall(visitor, (needed(photo), framing, "drawing"), frame)
        [drawing] = self._pipeline.draw(framed, code, background=background)
        return Pair(framed.views[0][0].photo(), drawing), code.tolist()

    def svg(self, drawing: Image.Image, plot: Plot | None = None) -> bytes:
        """Traced or, with a `plot`, as a pen's strokes."""
        pipeline = self._pipeline
        return (pipeline.to_plotter(drawing, **vars(plot)) if plot else pipeline.to_svg(drawing)).encode()
