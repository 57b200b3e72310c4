"""From the ways that files and arrays store a pixel, to 8-bit sRGB. A way that cannot be read raises `ValueError`."""

import io
import re
import struct

import numpy as np
from PIL import Image, ImageCms, TiffImagePlugin

# Colour spaces that a file names by their numbers in ITU-T H.273. Each has its red, green and blue in XYZ under D50.
_WIDE_PRIMARIES = {
    9: ((0.6735, 0.2790, -0.0019), (0.1657, 0.6753, 0.0300), (0.1250, 0.0456, 0.7969)),  # BT.2020
    12: ((0.5151, 0.2412, -0.0011), (0.2920, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)),  # Display P3
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}
_NUMBERED = {"AVIF": rb"colrnclx\0(.)\0(.)", "PNG": rb"\0\0\0\x04cICP(.)(.)"}  # which Pillow does not report
_HEADER_BYTES = 2**14
_OVERSHOOT = 0.25  # past 0 or 1, which resampling and sharpening leave in floats
_SWATCHES = (17 * np.indices((16, 16, 16), np.uint8)).reshape(3, 64, 64).T
_SIGNED = 2  # a TIFF sample format


def from_array(array: np.ndarray) -> Image.Image:
    """Grey, RGB or RGBA, channels last: uint8, uint16, booleans, or floats from 0 to 1."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise ValueError(f"its shape is {array.shape}, and a picture's is (height, width) or (height, width, 3 or 4)")
    if array.dtype == np.uint8:
        return Image.fromarray(array)
    if array.dtype.kind in "bf":
        return Image.fromarray(_to_bytes(array, 1))
    if array.dtype.name == "uint16":
        return Image.fromarray(_to_bytes(array, 2**16 - 1))
    raise ValueError(f"it holds {array.dtype}, and a picture holds uint8, uint16, or floats from 0 to 1")


def flattened(picture: Image.Image, tags: TiffImagePlugin.ImageFileDirectory_v2 | dict) -> Image.Image:
    """In 8-bit grey, RGB or CMYK, over white. `tags` are those of the TIFF that it came from, if any."""
    if picture.mode == "I" or _SIGNED in tags.get(TiffImagePlugin.SAMPLEFORMAT, ()):
        raise ValueError("its pixels are signed or 32-bit integers, which have no agreed white: save it in 16 bits")
    if picture.mode.startswith(("I;16", "F")):
        # Pillow leaves deep greys as they are stored: not scaled, and not inverted where white is zero.
        bits, stored = tags.get(TiffImagePlugin.BITSPERSAMPLE, (16,))[0], np.asarray(picture)
        grey = _to_bytes(stored, 1 if picture.mode == "F" else 2**bits - 1)
        if "transparency" in picture.info:
            grey[stored == picture.info["transparency"]] = 255
        return Image.fromarray(255 - grey if tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0 else grey)
    alpha = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else None
    if picture.mode not in ("RGB", "CMYK"):
        picture = picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB")
    return picture if alpha is None else Image.composite(picture, Image.new(picture.mode, picture.size, "white"), alpha)


def profile_of(picture: Image.Image) -> bytes | None:
    """The ICC profile that a file holds, else one for the colour space that it names. Ask before the pixels load."""
    if profile := picture.info.get("icc_profile"):
        return profile
    primaries, curve = _colour_numbers(picture)
    if curve in _HDR_CURVES:
        raise ValueError(f"it is an HDR picture ({_HDR_CURVES[curve]}): export it in standard range")
    if primaries not in _WIDE_PRIMARIES:
        return None
    wide = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), _WIDE_PRIMARIES[primaries], strict=True):
        [offset] = struct.unpack_from(">I", wide, wide.index(tag) + 4)
        struct.pack_into(">3i", wide, offset + 8, *(round(x * 2**16) for x in xyz))
    return bytes(wide)


def to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    theirs = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    # Editors leave the colour profile in place when they convert a picture to grey.
    if theirs.profile.xcolor_space.strip() != {"L": "GRAY"}.get(mode, mode):
        return None
    transform = ImageCms.buildTransform(theirs, ImageCms.createProfile("sRGB"), mode, "RGB")
    # Most cameras embed sRGB itself, under one of many names.
    same = mode == "RGB" and np.allclose(np.asarray(transform.apply(Image.fromarray(_SWATCHES))), _SWATCHES, 0, 1)
    return None if same else transform


def _colour_numbers(picture: Image.Image) -> tuple[int, int] | tuple[None, None]:
    """Those of its primaries and its transfer curve."""
    if nclx := picture.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    if picture.format in _NUMBERED and (file := getattr(picture, "fp", None)):
        file.seek(0)  # Pillow seeks again before it reads
        if found := re.search(_NUMBERED[picture.format], file.read(_HEADER_BYTES), re.DOTALL):
            return ord(found[1]), ord(found[2])
    return None, None


def _to_bytes(levels: np.ndarray, white: int) -> np.ndarray:
    shares = levels.astype(np.float32) / white
    if not -_OVERSHOOT <= shares.min() <= shares.max() <= 1 + _OVERSHOOT:
        raise ValueError(f"its levels run from {levels.min():.4g} to {levels.max():.4g}, and not from 0 to {white}")
    return (255 * shares.clip(0, 1)).round().astype(np.uint8)
