"""Which files a job writes, replaces and removes. The results are plain pictures, so that no model loads."""

import argparse
from pathlib import Path

import pytest
from PIL import Image

from ctlgan_hub import CtlganError
from ctlgan_hub.commands import batch

RED = Image.new("RGB", (8, 8), "red")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RED.save("me.jpg")


def run(words, faces=(1,), result=RED, **options):
    batch.add_arguments(parser := argparse.ArgumentParser())
    job = batch.Job(parser.parse_args(words.split()), **options)
    job.run(lambda photo: dict.fromkeys(faces, result))


def names(folder="."):
    return " ".join(sorted(file.name for file in Path(folder).iterdir()))


@pytest.mark.parametrize("name", ["me.png", "me.face2.png", "me.svg"])
def test_the_users_file_is_replaced_only_when_asked(name, capsys):
    Path(name).write_text("mine")
    options = {"result": "<svg/>", "suffix": ".svg"} if name.endswith("svg") else {}
    with pytest.raises(SystemExit, match="1"):
        run("me.jpg -o .", (1, 2), **options)
    [line] = capsys.readouterr().err.splitlines()
    assert Path(name).read_text() == "mine" and name in line and "--overwrite" in line
    run("me.jpg -o . --overwrite", (1, 2), **options)
    assert Path(name).read_bytes() != b"mine"
    run("me.jpg -o .", (1, 2), **options)


def test_an_input_is_never_replaced():
    before = Path("me.jpg").read_bytes()
    with pytest.raises(SystemExit, match="1"):
        run("me.jpg -o me.jpg --overwrite")
    assert Path("me.jpg").read_bytes() == before


def test_a_rerun_passes_over_results_only_in_the_output_folder(tmp_path):
    for photos in (".", tmp_path, "me.jpg me.png me.face2.png"):
        run(f"{photos} -o .", (1, 2))
        assert names() == "me.face2.png me.jpg me.png"
    with pytest.raises(CtlganError, match="earlier results"):
        run("me.png -o .")
    run("me.png -o again.png")
    run("again.png me.png -o out")
    assert names("out") == "again.png me.png"


def test_a_rerun_removes_only_its_own_stale_faces():
    run("me.jpg -o out", (1, 2, 3, 4))
    run("me.jpg -o out", (1, 2), "<svg/>", suffix=".svg")
    RED.save("out/me.face4.png")
    run("me.jpg -o out", (2,), every_face=False)
    assert names("out") == "me.face2.png me.face2.svg me.face3.png me.face4.png me.png me.svg"
    run("me.jpg -o out", (1, 3))
    assert names("out") == "me.face2.svg me.face3.png me.face4.png me.png me.svg"
    run("me.jpg -o out", others=["out/me.face3.png"])
    assert "me.face3.png" in names("out")


def test_one_face_needs_only_its_own_name():
    Path("me.png").write_text("mine")
    run("me.jpg -o .", (2,), every_face=False)
    assert names() == "me.face2.png me.jpg me.png" and Path("me.png").read_text() == "mine"


@pytest.mark.parametrize(("suffix", "kind"), [("png", "PNG"), ("JPG", "JPEG"), ("webp", "WEBP")])
def test_a_named_file_is_written_in_its_format(suffix, kind):
    run(f"me.jpg -o out/a.{suffix}", (1, 2))
    assert names("out") == " ".join(sorted([f"a.{suffix}", f"a.face2.{suffix}"]))
    run(f"me.jpg -o out/a.{suffix}")
    run(f"me.jpg -o out/b.{suffix}", (2,), every_face=False)
    assert names("out") == f"a.{suffix} b.{suffix}" and Image.open(f"out/a.{suffix}").format == kind


@pytest.mark.parametrize("place", ["v1.2", "new.png/", "old.png"])
def test_other_names_are_folders(place):
    Path("old.png").mkdir()
    run(f"me.jpg -o {place}")
    assert names(place) == "me.png"


@pytest.mark.parametrize(
    ("words", "suffix", "message"),
    [
        ("me.jpg you.jpg -o a.png", ".png", "2 photos: name a folder"),
        ("me.jpg -o a.pdf", ".png", "ends in one of .png"),
        ("me.jpg -o a.svg", ".png", "ends in one of .png"),
        ("me.jpg -o a.png", ".svg", "end its name in .svg"),
    ],
)
def test_a_file_name_that_cannot_be_honoured_is_refused(words, suffix, message):
    with pytest.raises(CtlganError, match=message):
        run(words, suffix=suffix)
    assert names() == "me.jpg"
