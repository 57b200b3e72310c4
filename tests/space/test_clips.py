"""Clips, through the endpoint and through the page."""

import os
import time
from pathlib import Path

import av
import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from ctlgan_hub import CtlganError, Look, PortraitPipeline, VideoPainter, load_style
from ctlgan_hub.pictures.clips import Clip
from ctlgan_hub.pipelines.framing import Framing
from space import disk, limits
from space.state import State
from space.view import View
from tests.space.browser import arrive, browser, let_files_expire, me, needs_chromium, profile  # noqa: F401


def film(file, frames=3, size=(96, 64), rate=10, codec="libx264", sound=0):
    """A pan across the astronaut's face, with so many seconds of `sound`."""
    photo = Image.open(disk.EXAMPLES / "astronaut.jpg")
    with av.open(file, "w") as output:
        video = output.add_stream(codec, rate, width=size[0], height=size[1])
        if sound:
            audio = output.add_stream("aac", 8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            output.mux([*audio.encode(silence), *audio.encode(None)])
        for n in range(frames):
            output.mux(video.encode(av.VideoFrame.from_image(photo.resize(size, box=(n % 99, 0, n % 99 + 360, 240)))))
        output.mux(video.encode(None))
    return file


def pixels(file):
    with av.open(file) as container:
        return [frame.to_ndarray().tobytes() for frame in container.decode(video=0)]


def painted(source, style="sketch", **controls):
    PortraitPipeline.from_style(style).paint_video(source, target := source.with_name("wanted.mp4"), **controls)
    return pixels(target)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@pytest.fixture
def slow_clip(services, monkeypatch, tmp_path):
    """One that takes a minute, at no cost."""
    black = np.zeros((64, 96, 3), np.uint8)
    monkeypatch.setattr(VideoPainter, "__call__", lambda *_: time.sleep(0.2) or black)
    yield film(tmp_path / "slow.mp4", 300)
    for visitor, job in list(services.clips._running.items()):
        services.clips.stop(visitor)
        assert job.ended.wait(30)


def left_behind():
    return [x for x in Path(os.environ["GRADIO_TEMP_DIR"]).rglob("*") if x.name in ("clip.mp4", "slow-sketch.mp4")]


def test_the_endpoint_paints_what_the_pipeline_does(visit, tmp_path):
    client, source = visit(), film(tmp_path / "My trip.mp4", size=(240, 160), sound=1)
    controls = {"frame": "portrait", "size": 64, "aspect": "3:4", "face": 1, "background": "teal", "keep_tone": 0.5}
    status, file = client.predict(handle_file(source), "charcoal", **controls, api_name="/paint_video")
    assert (status, Path(file).name) == ("Painted 3 frames in charcoal.", "my-trip-charcoal.mp4")
    assert pixels(file) == painted(source, "charcoal", **controls)
    with av.open(file) as container:
        assert container.streams.audio


def test_each_kind_of_clip_is_painted_whole_and_no_larger_than_the_limit(visit, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "CLIP_SIZE", 48)
    first, second = (Image.new("RGB", (30, 20), colour) for colour in ("red", "blue"))
    first.save(gif := tmp_path / "flash.gif", append_images=[second], duration=100)
    hevc, webm = film(tmp_path / "phone.MOV", 2, codec="libx265"), film(tmp_path / "web.webm", 2, codec="libvpx")
    client = visit()
    for source, size in {gif: (30, 20), hevc: (48, 32), webm: (48, 32)}.items():
        clip = Clip(client.predict(handle_file(source), "charcoal", api_name="/paint_video")[1])
        assert (clip.size, clip.frames) == (size, 2)


def test_a_refusal_names_its_cause_and_does_not_wait_in_line(visit, services, tmp_path):
    good, client = film(tmp_path / "good.mp4"), visit()
    (cut := tmp_path / "cut.mp4").write_bytes(good.read_bytes()[:1000])
    Image.new("RGB", (8, 8)).save(still := tmp_path / "still.gif")
    with services.clips._painting:
        for source, controls, sentence in [
            (None, {}, "Add a clip first"),
            (cut, {}, r"^cut\.mp4 is empty, damaged or not a clip"),
            (still, {}, r"^still\.gif is a still picture"),
            (film(tmp_path / "long.mp4", 31, rate=1), {}, r"^long\.mp4 lasts 31 s, and the limit is 30 s"),
            (film(tmp_path / "talk.mp4", sound=40), {}, "lasts 40 s"),
            (film(tmp_path / "fast.mp4", 1001, (16, 16), 240), {}, "has 1001 frames, and the limit is 1000"),
            (film(tmp_path / "wide.mp4", 2, (4098, 16)), {}, "is 4098 x 16 px, and the limit is 4096"),
            (good, {"size": 1282}, "size: .* 1280"),
            (good, {"background": "transparent"}, "cannot be transparent"),
            (good, {"style": "nobody's"}, "You have no style called"),
        ]:
            with pytest.raises(AppError, match=sentence):
                client.submit(source and handle_file(source), **controls, api_name="/paint_video").result(30)


@pytest.mark.usefixtures("served")
def test_the_line_is_bounded_and_keeps_visitors_apart(services, slow_clip, monkeypatch):
    monkeypatch.setattr(limits, "CLIPS", 2)
    clips, source = services.clips, disk.save(slow_clip.read_bytes(), "slow.mp4")

    def start(visitor, source=source):
        return clips.start(visitor, source, "sketch", services.styles.base, Framing(), Look())

    first = start("ann")
    until(lambda: first.done)
    second = start("bob")
    for visitor, words in (("ann", "already painting"), ("eve", "too many people")):
        with pytest.raises(CtlganError, match=words):
            start(visitor)
    with pytest.raises(CtlganError, match="add it again"):
        start("eve", str(slow_clip))  # which is no upload
    until(lambda: "Waiting for another" in second.status)
    clips.stop("eve")
    assert clips.watch("eve") is None and not first.stopping
    clips.stop("ann")
    until(lambda: second.done)
    assert first.ended.wait(30) and (first.status, first.file, first.failed) == ("Stopped.", "", False)


def test_a_client_that_cancels_stops_its_clip_and_leaves_no_file(visit, services, slow_clip):
    job = visit().submit(handle_file(slow_clip), api_name="/paint_video")
    assert any("of 300, about" in status for status, _ in job)
    job.cancel()
    until(lambda: not services.clips._running)
    assert not left_behind()


@pytest.mark.usefixtures("served")
def test_the_page_states_the_limits_and_shows_a_files_name_as_text(services, monkeypatch, tmp_path):
    monkeypatch.setattr("space.view.ZERO_GPU", True)
    file = disk.save(film(tmp_path / "a.mp4").read_bytes(), "<img src=x>.mp4")
    html = View(services, State(visitor="page-" + "3" * 32, tab="clip", photo="", clip=file), 60).html()
    assert "&lt;img src=x&gt;.mp4: 0.3 s, 96 x 64 px" in html and "<img src=x>" not in html
    assert "Up to 30 s, 1000 frames, 4096 px" in html and "none of your ZeroGPU quota" in html


@needs_chromium
def test_a_clip_is_painted_in_a_visitors_own_style_played_downloaded_and_swept(me, tmp_path):
    load_style("charcoal").alone().save_pretrained(style := tmp_path / "mine.zip", half=True)
    me.choose(tab="clip", clip_frame="portrait")
    me.upload("zip", style)
    expect(me.find("[name=style]:checked")).to_have_value("mine")
    me.send("drop", "#screen", source := film(tmp_path / "trip.mp4", size=(240, 160)))
    expect(me.find("#clip-facts")).to_have_text("trip.mp4: 0.3 s, 240 x 160 px")
    (notes := tmp_path / "notes.mp4").write_text("not a clip")
    me.upload("clip", notes)
    expect(me.find("#clip-note")).to_contain_text("notes.mp4 is empty, damaged or not a clip")
    me.find("[name=clip_size]").select_option("384")
    me.find("[name=clip_aspect]").select_option("3:4")
    me.button("Paint the clip").click()
    expect(me.find("#status")).to_have_text("Painted 3 frames in mine.")
    play = "video => video.play().then(() => [video.videoWidth, video.videoHeight])"
    assert me.find("#painted").evaluate(play) == [288, 384]
    me.choose(style="renoir"), me.settle()
    assert me.find("#painted").evaluate("video => !video.paused")
    file = me.download("Download MP4")
    assert file.name == "trip-mine.mp4"
    assert pixels(file) == painted(source, "charcoal", frame="portrait", size=384, aspect="3:4")

    let_files_expire()
    me.page.reload()
    expect(me.find("#clip-note")).to_contain_text("deleted after 15 minutes")
    expect(me.find("#painted")).to_have_count(0)


@needs_chromium
def test_a_clip_survives_a_reload_and_ends_on_stop_on_removal_and_when_its_visitor_leaves(
    me, services, slow_clip, monkeypatch
):
    def start():
        me.button("Paint the clip").click()
        expect(me.find("#status")).to_contain_text("of 300, about")

    me.send("drop", "header", slow_clip)
    start()
    me.page.reload()
    me.button("Stop").click()
    expect(me.find("#status")).to_have_text("Stopped.")
    start()
    me.button("Remove the clip").click()
    me.until(lambda: not services.clips._running)
    expect(me.find("#status")).to_be_hidden()

    me.upload("clip", slow_clip)
    start()
    [job] = services.clips._running.values()
    seen = job.watched
    me.until(lambda: job.watched > seen + 1)
    me.page.goto("about:blank")
    monkeypatch.setattr(limits, "CLIP_UNWATCHED", 0.5)
    assert job.ended.wait(30) and "page was closed" in job.status and not left_behind()
