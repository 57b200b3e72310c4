"""Chromium, with a fake camera, and the visitors who arrive in it."""

import json
import logging
import os
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from space import disk, limits
from tests.space.visitor import PATIENCE, Visitor

QUICKEST = {"frame": "face", "size": 256}
QUICKEST_PAGE = QUICKEST | {f"drawing_{name}": value for name, value in QUICKEST.items()}
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


def camera_picture():
    return ImageOps.pad(Image.open(disk.EXAMPLES / "grace_hopper.jpg").convert("RGB"), (1280, 720), color="grey")


@pytest.fixture(scope="module")
def browser(served, services, tmp_path_factory):
    expect.set_options(timeout=1000 * PATIENCE)
    camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    camera_picture().save(film := tmp_path_factory.mktemp("camera") / "camera.mjpeg", "JPEG", quality=95)
    camera.append(f"--use-file-for-fake-video-capture={film}")
    with sync_playwright() as driver, pytest.MonkeyPatch.context() as patch:
        few = {name: services.styles.shared[name] for name in ("cartoon", "renoir", "sketch")}  # each costs a tile
        patch.setattr(services.styles, "shared", few)
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=camera)


@pytest.fixture(scope="module")
def profile(browser):
    """Its cache makes a page open sooner."""
    return browser.new_context()


@pytest.fixture
def arrive(browser, profile, served, tmp_path, caplog):
    """Each call is a new visitor. No page may ask another address for anything, and neither side may log an error."""
    pages, faults = [], []

    def open_page(stored=QUICKEST_PAGE, **options):
        pages.append(page := browser.new_page(**options) if options else profile.new_page())
        start = f"sessionStorage.seen = 1, localStorage['ctlgan-studio'] = '{json.dumps({'notes': {}} | stored)}'"
        page.add_init_script(f"if (location.port && !sessionStorage.seen) {start}")
        page.emulate_media(reduced_motion="reduce")  # without a GPU, a spinner keeps a core busy
        page.set_default_timeout(1000 * PATIENCE)
        page.on("request", lambda x: served.local_url in x.url or x.url.startswith("data:") or faults.append(x.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(served.local_url)
        expect(page.locator("#pick")).to_be_visible()
        return Visitor(page, tmp_path)

    yield open_page
    for page in pages:
        page.close()
    assert not faults and not [x for x in caplog.get_records("call") if x.levelno >= logging.ERROR]


@pytest.fixture
def me(arrive):
    return arrive()


def let_files_expire():
    for file in (folder := Path(os.environ["GRADIO_TEMP_DIR"])).rglob("*.*"):
        os.utime(file, (0, 0))
    disk.sweep(folder, limits.KEEP_PHOTOS)


def hold(monkeypatch, owner, name, when):
    """Makes a function wait. The first event tells that it does, and the second lets it go on."""
    reached, released, function = threading.Event(), threading.Event(), getattr(owner, name)

    def held(*given, **named):
        if when(*given, **named):
            reached.set()
            released.wait(PATIENCE)
        return function(*given, **named)

    monkeypatch.setattr(owner, name, held)
    return reached, released
