"""The mirror, and one photo from the camera."""

import base64
import io
import json
import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.request import Request, urlopen

import pytest
from PIL import Image
from playwright.sync_api import expect

from ctlgan_hub import CtlganError, PortraitPipeline, VideoPainter
from ctlgan_hub.pipelines.framing import Framing
from space import limits
from space.mirrors import JPEG, Mirrors, _Mirror
from tests.space.browser import (  # noqa: F401
    QUICKEST,
    arrive,
    browser,
    camera_picture,
    hold,
    me,
    needs_chromium,
    profile,
)
from tests.space.visitor import difference

WATCH_CAMERA = """() => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.streams = [];
    navigator.mediaDevices.getUserMedia = async (wish) => {
        await window.asking;
        return streams[streams.push(await open(wish)) - 1];
    };
}"""
SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def as_text(picture, kind="JPEG"):
    picture.save(buffer := io.BytesIO(), kind)
    return JPEG + base64.b64encode(buffer.getvalue()).decode()


def as_picture(text):
    return Image.open(io.BytesIO(base64.b64decode(text.removeprefix(JPEG))))


def frames_sent(me):
    """A list that grows with each."""
    sent = []
    me.page.on("request", lambda x: JPEG in (x.post_data or "") and sent.append(x.post_data_json["data"]["frame"]))
    return sent


def reflection(frame, style):
    painter = VideoPainter(PortraitPipeline.from_style(style), frame.size, Framing("portrait", limits.MIRROR_SIZE))
    return Image.fromarray(painter(frame, 0))


FRAME = as_text(Image.new("RGB", (64, 48)))


@pytest.fixture
def unpainted(monkeypatch):
    """A mirror gives its frame back."""
    monkeypatch.setattr("space.mirrors._Mirror.paint", lambda _, frame, style: frame)


@contextmanager
def files_written():
    """By any thread, even those that are deleted again. An audit hook cannot be removed, only silenced."""
    written, listening = [], True

    def note(event, given):
        if listening and event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR) and ".pyc" not in str(given[0]):
            written.append(given[0])

    sys.addaudithook(note)
    try:
        yield written
    finally:
        listening = False


def test_a_frame_is_bounded_and_must_be_a_jpeg(services):
    mirrors = Mirrors()
    for frame, words in [
        (as_text(Image.new("RGB", (641, 8))), "at most 640 px"),
        (FRAME + "A" * limits.MIRROR_BYTES, "500 KB"),
        (as_text(Image.new("RGB", (8, 8)), "PNG"), "could not be read"),
        (FRAME[:-200], "could not be read"),
        ("é", "could not be read"),
    ]:
        with pytest.raises(CtlganError, match=words):
            mirrors.reflect("ann", services.styles.base, frame)
    assert not mirrors._open.weight


@pytest.mark.usefixtures("unpainted")
def test_visitors_are_bounded_and_one_who_falls_silent_is_forgotten(services, monkeypatch):
    monkeypatch.setattr(limits, "MIRRORS", 1)
    mirrors, style = Mirrors(), services.styles.base
    mirrors.reflect("ann", style, FRAME)
    with pytest.raises(CtlganError, match="too many people"):
        mirrors.reflect("bob", style, FRAME)
    assert mirrors.reflect("ann", style, FRAME)
    mirrors.close("ann")
    assert mirrors.reflect("bob", style, FRAME)

    monkeypatch.setattr(limits, "KEEP_MIRROR", 0.05)
    (mirrors := Mirrors()).reflect("ann", style, FRAME)
    time.sleep(0.1)
    assert mirrors.reflect("bob", style, FRAME) and not mirrors._open.of("ann")


@pytest.mark.usefixtures("unpainted")
def test_a_second_frame_of_one_visitor_is_dropped_and_anothers_is_not(services, monkeypatch):
    reached, released = hold(monkeypatch, _Mirror, "paint", lambda *_: not reached.is_set())
    mirrors, style = Mirrors(), services.styles.base
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(mirrors.reflect, "ann", style, FRAME)
        assert reached.wait(30)
        second, other = (mirrors.reflect(visitor, style, FRAME) for visitor in ("ann", "bob"))
        released.set()
    assert first.result() and other and second is None


def test_a_frame_that_fails_is_not_logged(served, monkeypatch, caplog):
    monkeypatch.setattr(VideoPainter, "__call__", None)
    [studio] = [number for number, block in served.blocks.items() if getattr(block, "elem_id", "") == "studio"]
    call = {"state": {"visitor": "page-" + "4" * 32, "style": "sketch"}, "frame": FRAME}

    def ask(call):
        body = json.dumps({"data": call, "component_id": studio, "session_hash": "a", "fn_name": "reflect"}).encode()
        with urlopen(Request(f"{served.local_url}gradio_api/component_server/", body)) as reply:
            return json.load(reply)

    assert ask(call) == {"error": "Something went wrong on the server."}
    assert "Traceback" in caplog.text and FRAME[30:90] not in caplog.text
    assert ask(call | {"frame": None}) == {}


@pytest.fixture
def sitter(me):
    """At the mirror, which is off."""
    me.page.evaluate(WATCH_CAMERA)
    me.choose(tab="mirror")
    me.settle()
    return me


def cameras(me):
    """Whether each stream that the page has opened is still on."""
    return me.page.evaluate("streams.map(stream => stream.active)")


def start(me):
    me.button("Start the camera").click()
    expect(me.find("#reflection")).to_be_visible()


@needs_chromium
def test_the_mirror_paints_the_camera_in_the_chosen_style_and_stores_nothing(sitter, services, caplog, capfd):
    me, sent = sitter, frames_sent(sitter)
    caplog.set_level(logging.DEBUG)
    assert cameras(me) == []
    with files_written() as written:
        start(me)
        for name in ("sketch", "renoir"):
            picture = reflection(as_picture(sent[0]), name)
            me.choose(style=name)
            me.until(lambda x=picture: difference(as_picture(me.find("#reflection").get_attribute("src")), x) < 12)
        expect(me.find("#reflection")).to_have_css("scale", "-1 1")
        me.button("Stop the camera").click()
        me.until(lambda: not services.mirrors._open.weight)
    assert not written and cameras(me) == [False]
    assert "/9j/" not in caplog.text + "".join(capfd.readouterr()) + me.page.evaluate("JSON.stringify(localStorage)")
    expect(me.find("#reflection[src]")).to_have_count(0)


@needs_chromium
def test_the_page_sends_no_frame_while_one_is_out(sitter, unpainted, monkeypatch):
    me, sent = sitter, frames_sent(sitter)
    reached, released = hold(monkeypatch, Mirrors, "reflect", lambda *_: True)
    me.button("Start the camera").click()
    me.until(reached.is_set)
    me.button("Stop the camera").click()
    me.button("Start the camera").click()
    me.page.wait_for_timeout(700)
    assert len(sent) == 1
    released.set()
    me.until(lambda: len(sent) > 2)
    assert as_picture(me.find("#reflection").get_attribute("src")).size == (640, 360)
    me.button("Stop the camera").click()


@needs_chromium
def test_the_camera_is_released_whenever_the_mirror_is_left(sitter, unpainted, services):
    me = sitter
    start(me)
    me.choose(tab="teach")
    assert cameras(me) == [False]
    me.choose(tab="mirror")
    start(me)
    for hidden in (True, False):
        me.page.evaluate(SET_HIDDEN, hidden)
    assert cameras(me) == [False] * 2

    me.page.evaluate("() => { window.asking = new Promise((resolve) => (window.allow = resolve)) }")
    me.button("Start the camera").click()
    me.button("Stop the camera").click()
    me.page.evaluate("allow()")
    me.until(lambda: cameras(me) == [False] * 3)

    start(me)
    me.page.context.set_offline(True)
    expect(me.find("#offline")).to_be_visible()
    me.page.context.set_offline(False)
    expect(me.find("#mirror-note")).to_contain_text("could not be reached")
    assert cameras(me) == [False] * 4
    start(me)
    me.page.reload()
    expect(me.button("Start the camera")).to_be_visible()


@needs_chromium
def test_a_denied_or_missing_camera_is_explained(sitter):
    refuse = "name => { navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException('', name)) }"
    for name, words in {"NotAllowedError": "was not allowed", "NotFoundError": "No camera was found"}.items():
        sitter.page.evaluate(refuse, name)
        sitter.button("Start the camera").click()
        expect(sitter.find("#mirror-note")).to_contain_text(words)
    sitter.page.evaluate("Object.defineProperty(navigator, 'mediaDevices', {value: undefined}), 0")
    sitter.button("Use the camera").click()
    expect(sitter.find("#photo-note")).to_contain_text("https or localhost")


def taken(me):
    """The photo, once it is the camera's."""
    photo = "JSON.parse(localStorage['ctlgan-studio']).photo"
    me.until(lambda: me.page.evaluate(photo).endswith("camera.jpg"))
    assert cameras(me) == [False]
    picture = Image.open(file := me.page.evaluate(photo))
    assert picture.size == (1280, 720) and difference(picture, camera_picture()) < 12
    return file


@needs_chromium
def test_the_mirror_takes_a_portrait_from_a_full_size_frame(sitter, unpainted, sketch):
    start(sitter)
    sitter.button("Take the portrait").click()
    sitter.sees("#portrait .after", sketch(taken(sitter), **QUICKEST).images[0])


@needs_chromium
def test_the_dialog_gives_a_photo(sitter):
    sitter.button("Use the camera").click()
    sitter.until(lambda: sitter.find("dialog video").evaluate("video => video.readyState > 1"))
    sitter.button("Take the photo").click()
    taken(sitter)
