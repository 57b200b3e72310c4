"""The one reader for photos, exemplars and training pictures."""

import io
import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ctlgan_hub.errors import PictureError
from ctlgan_hub.pictures import levels

register_heif_opener()
logger = logging.getLogger(__name__)

MAX_PIXELS = 100_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in (*FORMATS, "MPO")}

_DRAFT_SIDE = 2000
_LONGEST_PATH = 1024  # a longer text is probably a picture in base64, which no message should hold
_Bytes = bytes | bytearray | memoryview


class Photo:
    """A picture that is read in parts, as `read_picture` would give them.

    Most of a phone photo's pixels are never needed. So a large JPEG is decoded at a fraction of its size until a part
    needs more, and only the parts have their colours converted.
    """

    def __init__(self, source: "Source", draft: bool = True) -> None:
        self.name = name_of(source)
        with _naming_faults(self.name):
            self._source = _rereadable(source)
        self._decode(draft)

    def _decode(self, draft: bool) -> None:
        with _naming_faults(self.name):
            if isinstance(source := self._source, Image.Image):
                self._take(source, draft=False)
                return
            with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as picture:
                self._take(picture, draft)

    def _take(self, picture: Image.Image, draft: bool) -> None:
        width, height = picture.size
        if width * height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if not width * height:
            raise ValueError("it has no pixels")
        fitting = [n for n in (1, 2, 4) if max(width, height) >= n * _DRAFT_SIDE and width % n == height % n == 0]
        shrink = max(fitting, default=1) if draft and picture.format in ("JPEG", "MPO") else 1
        if shrink > 1:
            picture.draft(None, (width // shrink, height // shrink))
            shrink = width // picture.width
        profile = levels.profile_of(picture)
        pixels = levels.flattened(ImageOps.exif_transpose(picture), getattr(picture, "tag_v2", {}))
        try:
            self._colours = levels.to_srgb(profile, pixels.mode) if profile else None
        except (OSError, TypeError, ValueError, ImageCms.PyCMSError):
            logger.warning("the colour profile of %s is damaged, so it is read without one", self.name)
            self._colours = None
        self.size = (shrink * pixels.width, shrink * pixels.height)
        self._pixels = pixels  # set once, since another thread may be reading

    def resize(
        self,
        size: tuple[int, int],
        resample: Image.Resampling | None = None,
        box: tuple[float, float, float, float] | None = None,
        reducing_gap: float | None = None,
    ) -> Image.Image:
        """As Pillow's. Without a `reducing_gap`, every pixel is read."""
        left, top, right, bottom = box or (0, 0, *self.size)
        pixels = self._pixels
        shrink = self.size[0] // pixels.width
        if shrink > 1 and (not reducing_gap or right - left < shrink * reducing_gap * size[0]):
            self._decode(draft=False)
            pixels, shrink = self._pixels, 1
        part = pixels.resize(
            size, resample, (left / shrink, top / shrink, right / shrink, bottom / shrink), reducing_gap
        )
        part = self._colours.apply(part) if self._colours else part if part.mode == "RGB" else part.convert("RGB")
        part.info = {}
        return part


Picture = Image.Image | Photo
Source = str | os.PathLike[str] | _Bytes | IO[bytes] | np.ndarray | Picture


def name_of(source: Source) -> str:
    """What to call a picture in a message: its path if it has one, and never its contents."""
    name: object = getattr(source, "filename", None) or getattr(source, "name", None)
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
    if isinstance(name, str) and 0 < len(name) <= _LONGEST_PATH:
        return name
    return "the array" if isinstance(source, np.ndarray) else "the picture"


def list_pictures(sources: Source | Iterable[Source]) -> list[Source]:
    """Replace each folder with the pictures in it, by name. Hidden files and other kinds of file are passed over."""
    found: list[Source] = []
    for source in cast(Iterable[Source], sources if _is_several(sources) else [sources]):
        if not isinstance(source, str | os.PathLike) or not os.path.isdir(source):  # noqa: PTH112 (Path's can raise)
            found.append(source)
            continue
        files = [p for p in Path(source).iterdir() if p.suffix.lower() in _SUFFIXES and not p.name.startswith(".")]
        files = [path for path in files if not path.is_dir()]
        if not files:
            raise PictureError(f"{source} holds no pictures")
        found += sorted(files)
    return found


def read_picture(source: Source) -> Image.Image:
    """An upright 8-bit sRGB picture, over white where it was transparent, with no metadata."""
    photo = source if isinstance(source, Photo) else Photo(source, draft=False)
    return photo.resize(photo.size)


def open_photo(source: Source) -> Photo:
    return source if isinstance(source, Photo) else Photo(source)


def _is_several(sources: object) -> bool:
    """Text, bytes, files and arrays are iterable too. An array is several if it is a stack of pictures, or of paths."""
    if isinstance(sources, np.ndarray):
        return sources.ndim == 4 or (sources.ndim == 1 and sources.dtype.kind in "OU")
    return isinstance(sources, Iterable) and not isinstance(sources, str | _Bytes) and not hasattr(sources, "read")


def _rereadable(source: Any) -> str | os.PathLike[str] | bytes | Image.Image:
    """A form that can be decoded again, after the caller has closed its file or reused its buffer."""
    if isinstance(source, str | os.PathLike | Image.Image):
        return source
    if isinstance(source, _Bytes):
        return bytes(source)
    if isinstance(source, np.ndarray):
        return levels.from_array(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError("it is open as text: open it with 'rb'")
    if not hasattr(source, "read"):
        kinds = "a path, bytes, a binary file, a numpy array or a PIL image"
        raise TypeError(f"its type is {type(source).__name__}, and a picture is {kinds}")
    with suppress(AttributeError, OSError):  # a pipe or a download cannot go back
        source.seek(0)
    return bytes(source.read())


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")  # about a large size, or a torn header
            yield
    except Image.DecompressionBombError as error:
        raise PictureError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise PictureError(f"{name} is empty, damaged or not a picture ({', '.join(FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, ImageCms.PyCMSError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise PictureError(f"cannot read {name}: {cause}") from error
