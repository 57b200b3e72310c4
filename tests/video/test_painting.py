"""Clips through Python and the command line."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from ctlgan_hub import CtlganError, Framing, PortraitPipeline, find_faces
from ctlgan_hub.cli import main
from ctlgan_hub.pipelines.filming import Filming
from tests.support.clips import read_clip, write_clip

SITTER = Image.fromarray(data.astronaut()).crop((120, 0, 340, 260))
EMPTY = np.asarray(Image.fromarray(data.coffee()).resize((480, 270)))


def with_sitter(left):
    scene = Image.new("RGB", (480, 270), (120, 130, 140))
    scene.paste(SITTER, (left, 10))
    return np.asarray(scene)


@pytest.fixture(scope="module")
def pipe():
    return PortraitPipeline.from_style("van-gogh")


@pytest.fixture
def clip(tmp_path):
    """A face, and then a cut to no face."""
    return write_clip(tmp_path / "clip.mp4", [with_sitter(100)] * 2 + [EMPTY] * 2)


def test_the_whole_picture_is_the_default_and_takes_a_photos_road(pipe, clip, tmp_path):
    calls = []
    pipe.paint_video(clip, tmp_path / "out.mp4", on_frame=lambda *counts: calls.append(counts))
    (frames, times), sources = read_clip(tmp_path / "out.mp4"), read_clip(clip)[0]
    assert times == [0, 100, 200, 300] and calls == [(1, 4), (2, 4), (3, 4), (4, 4)]
    for index in (1, 3):
        photo = pipe(sources[index].astype(np.uint8), frame="photo").images[0]
        assert abs(frames[index] - photo).mean() < 5 < abs(sources[index] - photo).mean() / 3


@pytest.mark.parametrize(
    ("options", "shape"),
    [
        ({"frame": "portrait", "size": 128}, (128, 128)),
        ({"aspect": "3:4", "size": 101}, (100, 76)),
        ({"frame": "face", "size": 64, "exaggerate": 1}, (64, 64)),
        ({"aligned": True, "size": 64}, (64, 64)),
        ({"size": 96, "background": "red", "blend_with": "sketch"}, (54, 96)),
    ],
)
def test_frames_with_no_face_are_ordinary(pipe, clip, tmp_path, options, shape):
    pipe.paint_video(clip, tmp_path / "out.mp4", **options)
    frames = read_clip(tmp_path / "out.mp4")[0]
    assert [x.shape[:2] for x in frames] == [shape] * 4 and abs(frames[1] - frames[2]).mean() > 10


def test_a_portrait_follows_a_face_smoothly_and_then_rests(pipe):
    filming, glimpses, places = Filming((480, 270), Framing("portrait", 256), pipe.decoder.traits, False), [], []
    for index, left in enumerate([*range(40, 200, 8), *[200] * 25]):
        assert filming.follow(Image.fromarray(with_sitter(left)), index / 15) == (index == 0)
        glimpses.append(filming.glimpse((256, 256)))
        if index % 4 == 0:
            places.append(np.mean(find_faces(glimpses[-1])[0].box[::2]))
    assert abs(np.array(places) - 128).max() < 64 and abs(np.diff(places)).max() < 32
    assert (glimpses[-1] == glimpses[-3]).all()


def test_an_interrupted_run_leaves_the_earlier_result_and_nothing_else(pipe, clip, tmp_path):
    pipe.paint_video(clip, target := tmp_path / "out" / "clip.mp4", size=64, strength=0)
    before = target.read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipe.paint_video(clip, target, size=64, strength=0, on_frame=interrupt)
    assert list(target.parent.iterdir()) == [target] and target.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.mp4", {"background": "transparent"}, "cannot be transparent"),
        ("out.mp4", {"size": 5000}, "at most 3840"),
        ("out.mp4", {"frame": "portrait", "face": "all"}, "follows one face"),
        ("out.gif", {}, r"end its name in \.mp4"),
        ("clip.mp4", {"overwrite": True}, "the clip itself"),
        ("mine.mp4", {}, "not a result"),
    ],
)
def test_refusals(pipe, clip, tmp_path, name, options, message):
    (tmp_path / "mine.mp4").write_bytes(b"the user's")
    with pytest.raises(CtlganError, match=message):
        pipe.paint_video(clip, tmp_path / name, **options)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["clip.mp4", "mine.mp4"]


def test_the_command_takes_clips_among_photos_and_goes_on_past_a_bad_one(clip, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SITTER.save("me.png")
    (tmp_path / "bad.mov").write_bytes(b"words")
    with pytest.raises(SystemExit, match="1"):
        main(["stylize", "bad.mov", "clip.mp4", "me.png", "--size", "64", "-o", "out"])
    assert "bad.mov is empty, damaged or not a clip" in capsys.readouterr().err
    assert sorted(x.name for x in (tmp_path / "out").iterdir()) == ["clip.mp4", "me.png"]
    main(["stylize", "clip.mp4", "--size", "32", "--strength", "0", "-o", "out/clip.mp4"])
    assert read_clip("out/clip.mp4")[0][0].shape == (18, 32, 3)


def test_an_animated_gif_is_a_photo_only_if_a_picture_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SITTER.save("me.gif", save_all=True, append_images=[SITTER.rotate(3)], duration=100)
    for output in ("out", "out/still.png"):
        main(["stylize", "me.gif", "--size", "64", "--strength", "0", "-o", output])
    assert len(read_clip("out/me.mp4")[0]) == 2 and Image.open("out/still.png").size == (64, 64)
