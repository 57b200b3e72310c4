"""A file as people save it gives the pixels of a clean one, or a message that names the cause."""

import base64
import io
import os
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from ctlgan_hub import CtlganError, DrawingPipeline, PictureError, adapt, read_exemplars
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
        expected = list(use(face))
        for source in (file, file.read_bytes(), io.BytesIO(file.read_bytes()), np.asarray(face)):
            assert list(use(source)) == expected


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


def grey_tiff(size, data, bits, white_is_zero=False, sample_format=1):
    tags = {256: size[0], 257: size[1], 258: bits, 262: int(not white_is_zero), 273: 8, 279: len(data)}
    entries = [struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in (tags | {339: sample_format}).items()]
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", 7) + b"".join(entries) + bytes(4)


@pytest.mark.parametrize("white_is_zero", [False, True])
@pytest.mark.parametrize(("kind", "white", "sample_format"), [("u1", 255, 1), ("<u2", 65535, 1), ("<f4", 1, 3)])
def test_a_grey_tiff_of_any_depth_and_polarity(clean, kind, white, sample_format, white_is_zero):
    grey = np.asarray(clean.convert("L"), float)
    stored = ((255 - grey if white_is_zero else grey) * white / 255).astype(kind)
    tiff = grey_tiff(clean.size, stored.tobytes(), 8 * stored.itemsize, white_is_zero, sample_format)
    assert error(read_picture(tiff), clean.convert("L")) == 0


def test_a_12_bit_tiff_reaches_white():
    assert np.asarray(read_picture(grey_tiff((4, 1), bytes.fromhex("000555aaafff"), 12)))[0, :, 0].tolist() == [
        0,
        85,
        170,
        255,
    ]


def test_a_16_bit_png_with_a_clear_level():
    Image.fromarray(np.uint16([[0, 257, 5140]])).save(file := io.BytesIO(), "PNG", transparency=5140)
    assert np.asarray(read_picture(file))[0, :, 0].tolist() == [0, 1, 255]


def test_a_lab_tiff(clean):
    clean.convert("LAB").save(file := io.BytesIO(), "TIFF")
    assert error(read_picture(file), clean) < 2


@pytest.mark.parametrize(
    ("stored", "sample_format", "message"),
    [
        (np.int16([0, 900]), 2, "signed or 32-bit"),
        (np.uint32([0, 900]), 1, "signed or 32-bit"),
        (np.float32([0, 255]), 3, "from 0 to 255, and not from 0 to 1"),
        (np.float32([0, np.nan]), 3, "nan"),
    ],
)
def test_a_tiff_with_no_known_white_is_refused_by_name(stored, sample_format, message):
    with pytest.raises(PictureError, match=message):
        read_picture(grey_tiff((2, 1), stored.tobytes(), 8 * stored.itemsize, sample_format=sample_format))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_a_damaged_profile_is_named_and_the_pixels_are_read(clean, tmp_path, caplog, suffix):
    whole = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for profile in (b"not a profile", whole[:300], whole.replace(b"rXYZ", b"....")):
        caplog.clear()
        clean.save(tmp_path / f"a.{suffix}", icc_profile=profile, **({} if suffix == "tiff" else {"quality": 98}))
        assert error(read_picture(tmp_path / f"a.{suffix}"), clean) < 5 and f"a.{suffix}" in caplog.text


def numbered(kind, colour, primaries, curve):
    """A file that names its colour space by numbers, and holds no profile."""
    picture, file, chunks = Image.new("RGB", (64, 64), colour), io.BytesIO(), PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, curve, 0, 1]))
    picture.save(file, kind, quality=100, pnginfo=chunks)
    return re.sub(rb"(?s)(?<=colrnclx)....", lambda _: bytes([0, primaries, 0, curve]), file.getvalue())


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
def test_a_colour_space_named_by_numbers(kind):
    """The colours are sRGB's pure red in sRGB, Display P3 and BT.2020."""
    for primaries, colour in ((1, (255, 0, 0)), (12, (234, 51, 35)), (9, (208, 74, 34))):
        file = numbered(kind, colour, primaries, 13)
        for source in (file, Image.open(io.BytesIO(file))):
            assert error(read_picture(source), Image.new("RGB", (64, 64), "red")) < 5
    with pytest.raises(PictureError, match=r"HDR picture \(PQ\)"):
        read_picture(numbered(kind, "grey", 9, 16))


def test_every_form_of_a_picture_is_one_picture(clean, tmp_path):
    clean.save(file := tmp_path / "a.png")
    data, array = file.read_bytes(), np.asarray(clean)
    (just_written := io.BytesIO()).write(data)
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    arrays = array, array / 255, array.astype(">u2") * 257, np.asarray(clean.convert("RGBA")), np.asfortranarray(array)
    with file.open("rb") as opened, os.fdopen(reading, "rb") as pipe:
        for source in (data, bytearray(data), memoryview(data), just_written, opened, pipe, *arrays):
            [listed] = list_pictures(source)
            assert error(read_picture(listed), clean) == 0
    for grey in (array[:, :, 0], array[:, :, :1]):
        assert error(read_picture(grey), clean.getchannel(0)) == 0
    for several in ([data, array], np.stack([array, array]), np.array([str(file)] * 2)):
        assert [error(read_picture(x), clean) for x in list_pictures(several)] == [0, 0]


def test_photos_to_practise_on_are_paths(clean):
    for photos in (b"secret", [b"secret"], clean, np.asarray(clean)):
        with pytest.raises(CtlganError, match=r"^photos takes the paths"):
            adapt(clean, photos=photos)


def test_a_large_jpeg_is_decoded_again_after_its_file_is_closed():
    with io.BytesIO() as file:
        Image.new("RGB", (4000, 16), "white").save(file, "JPEG")
        photo = Photo(file)
    assert read_picture(photo).getpixel((3999, 15)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"secret" * 99, "not a picture"),
        (io.BytesIO(b"secret"), "not a picture"),
        (io.StringIO("secret"), "'rb'"),
        (base64.b64encode(b"secret" * 999).decode(), "cannot read the picture"),
        (np.zeros((3, 8, 8), np.uint8), r"shape is \(3, 8, 8\)"),
        (np.zeros((0, 8, 3), np.uint8), "shape"),
        (np.zeros((8, 8, 3), np.int64), "int64"),
        (np.full((8, 8, 3), 200.0), "not from 0 to 1"),
        (Image.new("RGB", (0, 0)), "no pixels"),
        (None, "NoneType"),
    ],
    ids=range(10),
)
def test_what_is_not_a_picture_gets_a_short_line_without_its_contents(source, message):
    with pytest.raises(PictureError, match=message) as refusal:
        read_picture(*list_pictures(source))
    assert len(str(refusal.value)) < 160 and "secret" not in str(refusal.value)
