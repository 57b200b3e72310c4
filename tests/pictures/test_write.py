from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from ctlgan_hub import CtlganError
from ctlgan_hub.pictures.write import SUFFIXES, is_ours, write_picture, write_svg


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_picture_is_whole_and_marked(tmp_path, suffix, mode):
    picture, file = Image.new(mode, (64, 48), (200, 100, 50, 128)), tmp_path / f"a{suffix}"
    if mode == "RGBA" and suffix in (".jpg", ".jpeg"):
        with pytest.raises(CtlganError, match="cannot be transparent"):
            write_picture(picture, file)
        return
    write_picture(picture, file)
    Image.open(file).verify()
    assert is_ours(file) and np.abs(np.asarray(Image.open(file), int) - picture).max() <= 2


def test_an_svg_is_whole_and_marked(tmp_path):
    write_svg('<?xml version="1.0"?>\n<svg/>', file := tmp_path / "a.svg")
    assert is_ours(file) and ElementTree.parse(file).getroot().tag == "svg"


def test_a_retouched_result_is_the_users_though_it_keeps_the_mark(tmp_path):
    write_picture(Image.new("RGB", (8, 8)), file := tmp_path / "a.png")
    picture, text = Image.open(file), PngImagePlugin.PngInfo()
    text.add_text("Software", picture.info["Software"])
    picture.putpixel((0, 0), (1, 1, 1))
    picture.save(file, pnginfo=text, compress_level=1)
    with pytest.raises(CtlganError, match="--overwrite"):
        write_picture(Image.new("RGB", (8, 8)), file)
    assert Image.open(file).getpixel((0, 0)) == (1, 1, 1)


def test_links_and_folders_are_the_users(tmp_path):
    (tmp_path / "link.png").symlink_to("unplugged/a.png")
    (tmp_path / "folder.png").mkdir()
    for name, overwrite in (("link.png", False), ("folder.png", True)):
        with pytest.raises(CtlganError, match=name):
            write_picture(Image.new("RGB", (8, 8)), tmp_path / name, overwrite)
