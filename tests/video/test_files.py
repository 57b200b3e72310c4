"""Reading and writing clips, with the frames passed through unpainted."""

import av
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import PictureError
from ctlgan_hub.pictures.clip_files import is_clip
from ctlgan_hub.pictures.clip_writing import rewrite
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pictures.write import is_ours
from tests.support.clips import beep_time, read_clip, write_clip

QUARTERS = np.array([[[200, 40, 40], [40, 180, 60]], [[50, 60, 200], [225, 190, 160]]], np.uint8)
CARD = QUARTERS.repeat(32, 0).repeat(48, 1)


def copied(file):
    clip, target = Clip(file), file.with_name("copy.mp4")
    rewrite(clip, target, lambda picture, _: np.asarray(picture), clip.size, clip.size)
    return target


def corners(frame):
    height, width = frame.shape[:2]
    return frame[height // 4 :: height // 2, width // 4 :: width // 2]


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.mp4", "libx264", "aac"),
        ("A.MOV", "libx265", "pcm_s16le"),
        ("a.webm", "libvpx-vp9", "libopus"),
        ("a.mkv", "libx264", "flac"),
        ("a.avi", "mpeg4", "pcm_s16le"),
        ("a.mts", "libx264", "aac"),
    ],
)
def test_every_frame_and_the_sound_come_out_as_browsers_play_them(tmp_path, name, codec, sound):
    source = write_clip(tmp_path / name, [CARD] * 8, codec=codec, beep_at=0.4, sound=sound)
    frames, times = read_clip(target := copied(source))
    assert is_clip(source) and Clip(source).frames == len(frames) == 8 and set(np.diff(times)) == {100}
    assert abs(corners(frames[-1]) - QUARTERS).max() <= 8
    assert beep_time(target) - times[0] / 1000 == pytest.approx(0.4, abs=0.03)
    with av.open(target) as clip:
        assert [x.cctx.name for x in clip.streams] == ["h264", "aac"]
        assert clip.streams.video[0].cctx.pix_fmt == "yuv420p"
    data = target.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat") and b"loci" not in data and b"48.86" not in data


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.integers(8, 900), min_size=1, max_size=12))
def test_a_variable_rate_is_kept(tmp_path_factory, gaps):
    times = np.cumsum([0, *gaps]).tolist()
    source = write_clip(tmp_path_factory.mktemp("rate") / "a.mp4", [CARD] * len(times), times, max_b_frames=0)
    assert read_clip(copied(source))[1] == times


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_rotation_tag_is_applied(tmp_path, quarters):
    source = write_clip(tmp_path / "a.mov", [np.rot90(CARD, -quarters)] * 2, turn=90 * quarters)
    frame = read_clip(copied(source))[0][0]
    assert frame.shape == CARD.shape and abs(corners(frame) - QUARTERS).max() <= 8


def test_hdr_is_brought_into_srgb(tmp_path):
    muted = (CARD // 2 + 50).astype(np.uint8)
    hdr = {
        "color_trc": ColorTrc.ARIB_STD_B67,
        "color_primaries": ColorPrimaries.BT2020,
        "colorspace": Colorspace.BT2020,
    }
    source = write_clip(tmp_path / "a.mov", [muted] * 2, codec="libx265", pix_fmt="yuv420p10le", **hdr)
    as_stored, shown = (corners(read_clip(x)[0][0]) for x in (source, copied(source)))
    assert (shown.argmax(2) == QUARTERS.argmax(2)).all() and np.ptp(shown, 2).mean() > 1.2 * np.ptp(as_stored, 2).mean()


def test_an_animated_gif_keeps_its_delays_and_is_white_where_transparent(tmp_path):
    frames = [Image.fromarray(np.roll(CARD, 8 * i, 1)).convert("RGBA") for i in range(3)]
    for frame in frames:
        frame.paste((0, 0, 0, 0), (0, 0, 96, 16))
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=[50, 300, 700], disposal=2)
    frames[0].save(tmp_path / "still.gif")
    painted, times = read_clip(target := copied(tmp_path / "a.gif"))
    assert times == [0, 50, 350] and Clip(target).seconds == pytest.approx(1.05) and painted[1][:8].min() > 245
    assert is_clip(tmp_path / "a.gif") and not is_clip(tmp_path / "still.gif")


def test_a_changed_result_is_no_longer_ours(tmp_path):
    target = copied(source := write_clip(tmp_path / "a.mp4", [CARD] * 2))
    assert is_ours(target) and not is_ours(source)
    target.write_bytes(target.read_bytes() + b"\0")
    assert not is_ours(target)


def test_damage_is_named_before_any_frame_is_painted(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (8, 64, 64, 3), np.uint8)
    index_last = write_clip(tmp_path / "a.mp4", list(noise)).read_bytes()
    index_first = copied(tmp_path / "a.mp4").read_bytes()
    playlist = b"ffconcat version 1.0\nfile a.mp4\n"
    matroska = write_clip(tmp_path / "a.mkv", list(noise)).read_bytes()
    for data in (
        b"",
        b"words",
        playlist,
        matroska[: len(matroska) // 3],
        index_last[:5000],
        index_first[: len(index_first) // 2],
    ):
        (tmp_path / "bad.mp4").write_bytes(data)
        with pytest.raises(PictureError, match=r"bad\.mp4.* damaged"):
            Clip(tmp_path / "bad.mp4")
    with pytest.raises(PictureError, match="No such file"):
        Clip(tmp_path / "none.mp4")
