"""Writing results, with a mark that tells them from the user's own files.

The mark is this package's name and a checksum of the rest of the file. Some editors keep a file's metadata, so the
checksum is what makes a retouched result the user's.
"""

import io
import os
import re
import zlib
from mmap import ACCESS_READ, mmap
from pathlib import Path

from PIL import ExifTags, Image, PngImagePlugin
from pillow_heif import register_heif_opener

from ctlgan_hub.errors import CtlganError
from ctlgan_hub.files import staged_file

register_heif_opener()

MARK = "ctlgan-hub 00000000"  # `seal` puts the checksum in place of the zeros
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".tif", ".tiff")
_MARKED = re.compile(rb"ctlgan-hub ([0-9a-f]{8})")
_PNG_KEY = "Software"


def write_picture(picture: Image.Image, file: Path, overwrite: bool = False) -> None:
    """In the format that the suffix names, with no metadata but the mark."""
    check_picture_name(file)
    kind, buffer = Image.registered_extensions()[file.suffix.lower()], io.BytesIO()
    if kind == "JPEG" and picture.has_transparency_data:
        raise CtlganError(f"{file} cannot be transparent: name a .png or .webp file")
    if kind == "PNG":
        (text := PngImagePlugin.PngInfo()).add_text(_PNG_KEY, MARK)
        picture.save(buffer, kind, pnginfo=text, compress_level=1)
    else:
        (exif := Image.Exif())[ExifTags.Base.Software] = MARK
        picture.save(buffer, kind, exif=exif.tobytes(), **({} if kind == "TIFF" else {"quality": 95}))
    _write(buffer.getvalue(), file, overwrite)


def write_svg(svg: str, file: Path, overwrite: bool = False) -> None:
    write_text(f"{svg.rstrip()}\n<!-- {MARK} -->\n", file, overwrite)


def write_text(text: str, file: Path, overwrite: bool = False) -> None:
    """`text` holds `MARK`, wherever its format has room."""
    _write(text.encode(), file, overwrite)


def is_ours(file: Path) -> bool:
    """Whether this module wrote the file, and nothing has changed it since."""
    if not file.is_file() or file.is_symlink() or not file.stat().st_size or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened, mmap(opened.fileno(), 0, access=ACCESS_READ) as data:
        mark = _MARKED.search(data)
        return mark is not None and mark[1] == _checksum(data, *mark.span(1))


def seal(file: Path) -> None:
    """Put the checksum into the `MARK` that a file holds."""
    with file.open("r+b") as opened, mmap(opened.fileno(), 0) as data:
        end = data.find(MARK.encode()) + len(MARK)
        data[end - 8 : end] = _checksum(data, end - 8, end)
        if data[:4] == b"\x89PNG":
            chunk = data[data.find(f"tEXt{_PNG_KEY}".encode()) : end]
            data[end : end + 4] = zlib.crc32(chunk).to_bytes(4, "big")


def check_replaceable(file: Path, overwrite: bool = False) -> None:
    if file.is_dir():
        raise CtlganError(f"{file} is a folder, so it is not overwritten: choose another output")
    if (file.exists() or file.is_symlink()) and not overwrite and not is_ours(file):
        raise CtlganError(f"{file} is not a result as ctlgan wrote it: choose another output, or pass --overwrite")


def check_picture_name(file: Path) -> None:
    if file.suffix.lower() not in SUFFIXES:
        raise CtlganError(f"cannot write {file}: a picture's name ends in one of {', '.join(SUFFIXES)}")


def _write(data: bytes, file: Path, overwrite: bool) -> None:
    check_replaceable(file, overwrite)
    with staged_file(file) as scratch:
        scratch.write_bytes(data)
        seal(scratch)


def _checksum(data: mmap, start: int, end: int) -> bytes:
    """Of all but `data[start:end]` and the next four bytes, which in a PNG are its chunk's own checksum."""
    with memoryview(data) as view:
        return b"%08x" % zlib.crc32(view[end + 4 :], zlib.crc32(view[:start]))
