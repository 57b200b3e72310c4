"""The one reader for photos, exemplars and training pictures."""

import io
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from ctlgan_hub.errors import PictureError

register_heif_opener()

MAX_PIXELS = 100_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP")
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in (*FORMATS, "MPO")}

Source = str | os.PathLike[str] | Image.Image


def name_of(source: Source) -> str:
    """What to call a picture in a message."""
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or "the picture")
    return os.fspath(source)


def list_pictures(sources: Source | Iterable[Source]) -> list[Source]:
    """Replace each folder with the pictures in it, by name. Hidden files and other kinds of file are passed over."""
    found: list[Source] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Image.Image) else sources:
        if isinstance(source, Image.Image) or not Path(source).is_dir():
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
    name = name_of(source)
    try:
        if isinstance(source, Image.Image):
            return _normalise(source, name)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"PIL\.")  # about a large size, or a torn header
            with Image.open(source, formats=FORMATS) as picture:
                return _normalise(picture, name)
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise PictureError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise PictureError(f"{name} is empty, damaged or not a picture ({', '.join(FORMATS)})") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, ImageCms.PyCMSError) as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise PictureError(f"cannot read {name}: {cause}") from error


def _normalise(picture: Image.Image, name: str) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise PictureError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    profile = picture.info.get("icc_profile")
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):
        picture = picture.convert("I").point(lambda level: level / 257 + 0.5).convert("L")
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "CMYK"):
        picture = picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")
    if profile:
        ours, theirs = ImageCms.createProfile("sRGB"), ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Editors leave the colour profile in place when they convert a picture to grey.
        if theirs.profile.xcolor_space.strip() == {"L": "GRAY"}.get(picture.mode, picture.mode):
            picture = ImageCms.profileToProfile(picture, theirs, ours, outputMode="RGB") or picture
    if picture.mode != "RGB":
        picture = picture.convert("RGB")
    if alpha is not None:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    picture.getexif().clear()
    picture.info = {}
    return picture
