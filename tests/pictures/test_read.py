"""A file as people save it gives the pixels of a clean one, or a message that names the cause."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from ctlgan_hub import DrawingPipeline, PictureError, read_exemplars
from ctlgan_hub.pictures.read import Photo, list_pictures, read_picture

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


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp", "avif", "heic"])
@pytest.mark.parametrize("orientation", [1, *STORED_AS])
def test_exif_orientation_is_applied_and_metadata_dropped(clean, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "a camera"
    stored = clean if orientation == 1 else clean.transpose(STORED_AS[orientation])
    stored.save(tmp_path / f"a.{suffix}", exif=exif.tobytes(), **({} if suffix == "tiff" else {"quality": 98}))
    picture = read_picture(tmp_path / f"a.{suffix}")
    assert error(picture, clean) <= (0 if suffix in ("png", "tiff") else 5)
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
        ("a.png", "P"),
        ("a.jpg", "L"),
        ("a.bmp", "RGB"),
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


def test_16_bit_colour_is_scaled(clean, tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + (row.astype(int) * 257).astype(">u2").tobytes() for row in np.asarray(clean))
    bodies = b"IHDR" + struct.pack(">IIBBBBB", *clean.size, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND"
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies)))
    assert error(read_picture(tmp_path / "a.png"), clean) == 0


def test_a_progressive_jpeg_under_a_wrong_extension(clean, tmp_path):
    clean.save(tmp_path / "a.png", "JPEG", progressive=True, quality=98)
    assert error(read_picture(*list_pictures(tmp_path)), clean) < 5


@pytest.mark.parametrize("suffix", ["gif", "mpo", "tiff", "webp"])
def test_the_first_of_several_frames_is_read(clean, tmp_path, suffix):
    options = {} if suffix == "tiff" else {"quality": 98}
    clean.save(tmp_path / f"a.{suffix}", save_all=True, append_images=[clean.rotate(180)], **options)
    assert error(read_picture(*list_pictures(tmp_path)), clean) < 5


@pytest.mark.parametrize(("suffix", "mode"), [("png", "LA"), ("gif", "RGBA"), ("webp", "RGBA"), ("heic", "RGBA")])
def test_a_clear_part_of_a_file_is_white(tmp_path, suffix, mode):
    picture = Image.new("RGBA", (64, 64))
    picture.paste("black", (0, 0, 32, 64))
    picture.convert(mode).save(tmp_path / f"a.{suffix}")
    pixels = np.asarray(read_picture(tmp_path / f"a.{suffix}"))
    assert pixels[:, :24].max() < 5 and pixels[:, 40:].min() > 250


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp", "avif", "heic"])
def test_display_p3_is_converted(tmp_path, suffix):
    """Display P3 is sRGB with other primaries. Its (234, 51, 35) is sRGB's pure red."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {b"r": (0.5151, 0.2412, -0.0011), b"g": (0.292, 0.6922, 0.0419), b"b": (0.1571, 0.0666, 0.7841)}
    for name, xyz in primaries.items():
        [offset] = struct.unpack_from(">I", profile, profile.index(name + b"XYZ") + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(x * 2**16) for x in xyz))
    Image.new("RGB", (64, 64), (234, 51, 35)).save(tmp_path / f"a.{suffix}", icc_profile=bytes(profile))
    assert error(read_picture(tmp_path / f"a.{suffix}"), Image.new("RGB", (64, 64), "red")) < 5


def test_transparency_is_laid_over_white():
    assert read_picture(Image.new("RGBA", (2, 2), (0, 0, 255, 51))).getpixel((0, 0)) == (204, 204, 255)


def test_an_embedded_profile_is_applied(clean, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.merge("RGB", clean.split()[::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert error(read_picture(tmp_path / "a.png"), clean) < 1


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(suffix, {}) for suffix in ("png", "jpg", "gif", "bmp", "tiff", "webp", "avif", "heic")]
    + [("tiff", {"compression": "tiff_lzw"})],
)
def test_empty_and_truncated_files_get_one_line_and_no_other_output(clean, tmp_path, capfd, recwarn, suffix, options):
    clean.save(file := tmp_path / f"cut.{suffix}", **options)
    whole = file.read_bytes()
    for keep in (0, 10, 100, len(whole) // 2, len(whole) * 9 // 10):
        file.write_bytes(whole[:keep])
        with pytest.raises(PictureError, match=rf"^.*cut\.{suffix}.*\Z"):
            read_picture(file)
    assert not capfd.readouterr().err and not recwarn.list


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "bmp", "tiff", "webp", "avif", "heic"])
def test_a_file_with_changed_bytes_is_read_or_named(clean, tmp_path, suffix):
    clean.save(file := tmp_path / f"a.{suffix}")
    whole, rng = np.fromfile(file, np.uint8), np.random.default_rng(0)
    for _ in range(40):
        changed = whole.copy()
        changed[rng.integers(500, size=3)] = rng.integers(256, size=3)
        changed.tofile(file)
        try:
            assert read_picture(file).mode == "RGB"
        except PictureError as refusal:
            assert file.name in str(refusal) and "\n" not in str(refusal)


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


def test_litter_and_subfolders_are_passed_over(clean, tmp_path):
    for name in (".DS_Store", "._a.jpg", "Thumbs.db", "a.jpg"):
        clean.save(tmp_path / name, "JPEG")
    (tmp_path / "album.jpg").mkdir()
    assert list_pictures(tmp_path) == [tmp_path / "a.jpg"]


def test_photos_exemplars_and_references_are_read_alike(sketch, faces_folder, tmp_path):
    face, exif = Image.open(f"{faces_folder}/0.png"), Image.Exif()
    exif[0x0112] = 6
    face.transpose(STORED_AS[6]).convert("RGBA").save(file := tmp_path / "é b.JPG", "PNG", exif=exif)
    for use in (
        lambda source: sketch(source, aligned=True).images[0].tobytes(),
        lambda source: read_exemplars(source, aligned=True)[0].face.crop.tobytes(),
        DrawingPipeline.from_pretrained().encode_reference,
    ):
        assert list(use(file)) == list(use(face))


@pytest.mark.parametrize("width", [4000, 4001])
@pytest.mark.parametrize("orientation", [1, 3, 6, 7])
def test_parts_of_a_large_jpeg_match_those_of_the_whole(astronaut, tmp_path, orientation, width):
    """At an even size, the first part comes from a half-size decoding; the second needs every pixel."""
    exif, large = Image.Exif(), astronaut.resize((width, 600))
    exif[0x0112] = orientation
    large.paste(Image.fromarray(np.tile(np.uint8([0, 255]), (100, 50))), (3900, 500))
    (large if orientation == 1 else large.transpose(STORED_AS[orientation])).save(
        tmp_path / "a.jpg", exif=exif, quality=98
    )
    photo = Photo(tmp_path / "a.jpg")
    assert photo.size == large.size
    for size, box in (((300, 100), (1000, 100, 2500, 600)), ((100, 100), (3900, 500, 4000, 600))):
        assert error(*(x.resize(size, Image.Resampling.LANCZOS, box, 2.0) for x in (photo, large))) < 3
