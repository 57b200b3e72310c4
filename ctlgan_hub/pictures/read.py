"""The one reader for photos, exemplars and training pictures."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ctlgan_hub.errors import PictureError

register_heif_opener()

MAX_PIXELS = 100_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in (*FORMATS, "MPO")}

_DRAFT_SIDE = 2000


class Photo:
    """A picture that is read in parts, as `read_picture` would give them.

    Most of a phone photo's pixels are never needed. So a large JPEG is decoded at a fraction of its size until a part
    needs more, and only the parts have their colours converted.
    """

    def __init__(self, source: str | os.PathLike[str] | Image.Image, draft: bool = True) -> None:
        self.name, self._source = name_of(source), source
        self._decode(draft)

    def _decode(self, draft: bool) -> None:
        with _naming_faults(self.name):
            if isinstance(self._source, Image.Image):
                self._take(self._source, draft=False)
                return
            with Image.open(self._source, formats=FORMATS) as picture:
                self._take(picture, draft)

    def _take(self, picture: Image.Image, draft: bool) -> None:
        width, height = picture.size
        if width * height > MAX_PIXELS:
            raise Image.DecompressionBombError
        fitting = [n for n in (1, 2, 4) if max(width, height) >= n * _DRAFT_SIDE and width % n == height % n == 0]
        self._shrink = max(fitting, default=1) if draft and picture.format in ("JPEG", "MPO") else 1
        if self._shrink > 1:
            picture.draft(None, (width // self._shrink, height // self._shrink))
            self._shrink = width // picture.width
        profile, self._pixels = picture.info.get("icc_profile"), _flattened(ImageOps.exif_transpose(picture))
        self._colours = _to_srgb(profile, self._pixels.mode) if profile else None
        self.size = (self._shrink * self._pixels.width, self._shrink * self._pixels.height)

    def resize(
        self,
        size: tuple[int, int],
        resample: Image.Resampling | None = None,
        box: tuple[float, float, float, float] | None = None,
        reducing_gap: float | None = None,
    ) -> Image.Image:
        """As Pillow's. Without a `reducing_gap`, every pixel is read."""
        left, top, right, bottom = box or (0, 0, *self.size)
        if self._shrink > 1 and (not reducing_gap or right - left < self._shrink * reducing_gap * size[0]):
            self._decode(draft=False)
        box = (left / self._shrink, top / self._shrink, right / self._shrink, bottom / self._shrink)
        part = self._pixels.resize(size, resample, box, reducing_gap)
        part = self._colours.apply(part) if self._colours else part if part.mode == "RGB" else part.convert("RGB")
        part.info = {}
        return part


Picture = Image.Image | Photo
Source = str | os.PathLike[str] | Picture


def name_of(source: Source) -> str:
    """What to call a picture in a message."""
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or "the picture")
    return source.name if isinstance(source, Photo) else os.fspath(source)


def list_pictures(sources: Source | Iterable[Source]) -> list[Source]:
    """Replace each folder with the pictures in it, by name. Hidden files and other kinds of file are passed over."""
    found: list[Source] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Picture) else sources:
        if isinstance(source, Picture) or not Path(source).is_dir():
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


def _flattened(picture: Image.Image) -> Image.Image:
    """In 8-bit grey, RGB or CMYK, over white."""
    if picture.mode.startswith("I"):
        picture = picture.convert("I").point(lambda level: level / 257 + 0.5).convert("L")
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "CMYK"):
        picture = picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")
    return picture if alpha is None else Image.composite(picture, Image.new(picture.mode, picture.size, "white"), alpha)


def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    theirs = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    # Editors leave the colour profile in place when they convert a picture to grey.
    if theirs.profile.xcolor_space.strip() != {"L": "GRAY"}.get(mode, mode):
        return None
    return ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")
