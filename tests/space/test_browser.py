"""The three tabs, in Chromium."""

import io
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from ctlgan_hub import DrawingPipeline, PortraitPipeline, built_in_styles, load_style
from space import limits, shelf
from space.pick import EXAMPLES
from space.studio import launch
from tests.support.hub_server import hub  # noqa: F401

PHOTO, OTHER = EXAMPLES / "astronaut.jpg", EXAMPLES / "grace_hopper.jpg"
PATIENCE = 60_000  # ms

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture
def url(vgg_file, tmp_path, monkeypatch, request):
    """The app, run far from its source, with its files in `tmp_path / "files"`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "files"))
    for name, value in getattr(request, "param", {}).items():
        monkeypatch.setattr(limits, name, value)
    app = launch(block=False, vgg=vgg_file)
    yield app.local_url
    app.close()


@pytest.fixture
def page(url):
    """The opened studio. It must ask for nothing from any other address."""
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as driver:
        page, outside = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.route(lambda address: not address.startswith(url), lambda x: outside.append(x.request.url) or x.abort())
        page.set_default_timeout(PATIENCE)
        page.goto(url)
        expect(page.locator("#styles img")).to_have_count(len(built_in_styles()))
        yield page
        assert not outside


def wait_for(page, name, wanted):
    """Until the after half of a comparison is `wanted`, pixel for pixel."""
    for _ in range(PATIENCE // 200):
        address = page.locator(f"#{name} img").last.get_attribute("src")
        if Image.open(io.BytesIO(page.request.get(address).body())).tobytes() == wanted.images[0].tobytes():
            return
        page.wait_for_timeout(200)
    pytest.fail(f"#{name} never showed the expected picture")


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(file := Path(folder, started.value.suggested_filename))
    return file


def test_picking_a_style(page, sketch, astronaut, hopper, tmp_path):
    wait_for(page, "portrait", sketch(PHOTO))
    page.locator("#examples img").last.click()
    page.locator("#styles").get_by_alt_text("van-gogh").click()
    page.get_by_label("Keep my colours").check()
    page.get_by_label("number input for Strength").fill("0.8")
    pipe, controls = PortraitPipeline.from_style("van-gogh"), {"keep_colours": True, "strength": 0.8}
    wait_for(page, "portrait", wanted := pipe(OTHER, **controls))
    assert Image.open(download(page, "Download PNG", tmp_path)).tobytes() == wanted.images[0].tobytes()
    assert Image.open(download(page, "Every style", tmp_path)).width == 1280

    both = Image.new("RGB", (1024, 512))
    both.paste(astronaut), both.paste(hopper, (512, 0))
    both.save(tmp_path / "both.png")
    (tmp_path / "notes.png").write_text("not a picture")
    for name in ("notes.png", "both.png"):
        page.locator("#photo").get_by_label("Remove Image").click()
        page.set_input_files("#photo input[type=file]", tmp_path / name)
        expect(page.get_by_text("notes.png is empty, damaged").first).to_be_visible()
    page.get_by_role("radio", name="2", exact=True).check()
    second = pipe(tmp_path / "both.png", **controls)
    del second.images[0]
    wait_for(page, "portrait", second)
    page.get_by_label("Whole photo").check()
    wait_for(page, "portrait", pipe(tmp_path / "both.png", frame="photo", **controls))


def test_a_photo_without_a_face_clears_the_last_one_from_every_tab(page, sketch, tmp_path):
    example = page.locator("#styles img").first.get_attribute("src")
    page.locator("#examples img").last.click()
    expect(page.locator("#styles img").first).not_to_have_attribute("src", example)
    page.get_by_role("tab", name="Draw").click()
    wait_for(page, "drawing", DrawingPipeline.from_pretrained()(OTHER))
    expect(page.locator("#bank img").first).to_be_visible()
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "wall.png")
    page.set_input_files("#photo input[type=file]", tmp_path / "wall.png")
    expect(page.get_by_text("No face was found").first).to_be_visible()
    expect(page.locator("#drawing img, #bank img")).to_have_count(0)
    expect(page.get_by_role("button", name="Download SVG")).to_be_disabled()
    page.get_by_role("tab", name="Pick a style").click()
    expect(page.locator("#styles img").first).to_have_attribute("src", example)
    expect(page.locator("#portrait img")).to_have_count(0)
    expect(page.get_by_role("button", name="Every style")).to_be_disabled()
    assert page.get_by_text("No face was found").count() <= 1


def test_a_style_that_takes_an_expired_ones_name_is_shown(page, tmp_path):
    page.get_by_text("Open a style from the Hub").click()
    for name in ("renoir", "woodcut"):
        shelf._own._items.clear()
        load_style(name).alone().save_pretrained(file := tmp_path / name / "MINE.ZIP", half=True)
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Open a .zip file").click()
        chooser.value.set_files(file)
        expect(page.locator("#styles .selected")).to_have_text("mine")
        wait_for(page, "portrait", PortraitPipeline.from_style(file)(PHOTO))


def test_teaching_a_style_and_taking_it_away(page, hub, tmp_path):
    page.get_by_role("tab", name="Teach a style").click()
    page.set_input_files("#artworks input[type=file]", OTHER)
    expect(page.locator("#crops")).to_contain_text("face found")
    page.get_by_role("button", name="Teach", exact=True).click()
    expect(page.locator("#status")).to_contain_text(re.compile(r"Step \d+, about \d+ s left"))
    page.get_by_role("button", name="Stop and keep").click()
    expect(page.locator("#status")).to_contain_text("Learned in")
    style = load_style(download(page, "Download the style", tmp_path))

    page.get_by_text("Push the style to the Hub").click()
    page.get_by_label("Repo").fill("bob/ctlgan-ink")
    page.get_by_label("Your write token").fill("hf_bob")
    page.get_by_role("button", name="Push", exact=True).click()
    expect(page.get_by_label("Pushed as")).to_have_value("bob/ctlgan-ink@v1")

    page.get_by_role("tab", name="Pick a style").click()
    expect(page.locator("#styles .selected")).to_contain_text("my-style")
    wait_for(page, "portrait", PortraitPipeline.from_style(style)(PHOTO))
    page.get_by_text("Open a style from the Hub").click()
    page.get_by_label("Hub id").fill("bob/ctlgan-ink")
    page.get_by_label("Your token").fill("hf_bob")
    page.get_by_role("button", name="Open from the Hub").click()
    expect(page.locator("#styles .selected")).to_have_text("ink")


def test_drawing_on_a_phone(page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    pipe = DrawingPipeline.from_pretrained()
    page.get_by_role("tab", name="Draw").click()
    page.locator("#bank img").nth(2).click()
    wait_for(page, "drawing", pipe(PHOTO, 2))
    expect(page.locator("#code .bars div").nth(2)).to_have_attribute("title", "1.00")
    pipe(OTHER, 6).images[0].save(tmp_path / "reference.png")
    page.set_input_files("#reference input[type=file]", tmp_path / "reference.png")
    wait_for(page, "drawing", pipe(PHOTO, tmp_path / "reference.png"))
    assert "<path" in download(page, "Download SVG", tmp_path).read_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("url", [{"SWEEP_EVERY": 1, "KEEP_PHOTOS": 8}], indirect=True)
def test_uploads_and_results_are_deleted_on_a_timer(page, sketch, hopper, tmp_path):
    hopper.save(tmp_path / "me.png")
    wanted = sketch(hopper)
    page.locator("#photo").get_by_label("Remove Image").click()
    page.set_input_files("#photo input[type=file]", tmp_path / "me.png")
    wait_for(page, "portrait", wanted)
    page.get_by_role("tab", name="Draw").click()
    expect(page.locator("#bank img").first).to_be_visible()
    page.get_by_role("tab", name="Pick a style").click()
    for _ in range(30):
        page.wait_for_timeout(500)
        if not (left := list((tmp_path / "files").rglob("*.*"))):
            break
    assert not left
    page.get_by_label("Keep my colours").check()
    expect(page.get_by_text("add the file again").first).to_be_visible(timeout=10_000)
    assert page.request.get(page.locator("#examples img").last.get_attribute("src")).ok
