"""A file as people save it gives the pixels of a clean one, or a message that names the cause."""

import numpy as np
import pytest
from PIL import Image, ImageCms

from ctlgan_hub import PictureError
from ctlgan_hub.faces.read import list_pictures, read_picture

Turn = Image.Transpose
STORED_AS = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


@pytest.fixture
def clean(astronaut):
    return astronaut.resize((96, 64))


def error(first, second):
    assert (first.mode, first.size) == ("RGB", second.size)
    return np.abs(np.asarray(first, dtype=float) - np.asarray(second.convert("RGB"))).mean()


@pytest.mark.parametrize("orientation", STORED_AS)
def test_exif_orientation_is_applied_and_metadata_dropped(clean, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "a camera"
    clean.transpose(STORED_AS[orientation]).save(tmp_path / "a.png", exif=exif)
    picture = read_picture(tmp_path / "a.png")
    assert error(picture, clean) == 0
    assert not picture.info and not picture.getexif()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("a.tiff", "CMYK"),
        ("é b.webp", "RGB"),
        ("a.avif", "RGB"),
        ("a.HEIC", "RGB"),
        ("a.gif", "P"),
        ("a.png", "LA"),
        ("a.png", "1"),
    ],
)
def test_formats_and_modes(clean, tmp_path, name, mode):
    clean.convert(mode).save(tmp_path / name, quality=98)
    assert list_pictures(tmp_path) == [tmp_path / name]
    assert error(read_picture(tmp_path / name), clean.convert(mode)) < 5


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_16_bit_grey_is_scaled_and_not_clipped(clean, tmp_path, suffix):
    Image.fromarray(np.asarray(clean.convert("L")).astype(np.uint16) * 257).save(tmp_path / f"a.{suffix}")
    assert error(read_picture(tmp_path / f"a.{suffix}"), clean.convert("L")) == 0


def test_transparency_is_laid_over_white():
    assert read_picture(Image.new("RGBA", (2, 2), (0, 0, 255, 51))).getpixel((0, 0)) == (204, 204, 255)


def test_an_embedded_profile_is_applied(clean, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.merge("RGB", clean.split()[::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert error(read_picture(tmp_path / "a.png"), clean) < 1


@pytest.mark.parametrize("keep", [0, 10, 600])
def test_empty_and_truncated_files_are_named(clean, tmp_path, keep):
    clean.save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:keep])
    with pytest.raises(PictureError, match=r"cut\.png"):
        read_picture(tmp_path / "cut.png")


@pytest.mark.parametrize("side", [10_001, 20_000])
def test_huge_pictures_are_refused(tmp_path, side):
    Image.new("1", (side, side)).save(tmp_path / "huge.png")
    with pytest.raises(PictureError, match="limit of 100 megapixels"):
        read_picture(tmp_path / "huge.png")


def test_a_folder_of_litter_holds_no_pictures(tmp_path):
    for name in (".DS_Store", "._a.jpg", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"litter")
    with pytest.raises(PictureError, match="holds no pictures"):
        list_pictures(tmp_path)
