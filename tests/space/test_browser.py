"""The page, in Chromium."""

import re
from functools import cache

import pytest
from PIL import Image
from playwright.sync_api import expect

from ctlgan_hub import DrawingPipeline, PortraitPipeline, load_style
from space import disk, painter
from tests.faces.test_paper import photographed
from tests.space.browser import QUICKEST, arrive, browser, hold, let_files_expire, me, needs_chromium, profile  # noqa: F401
from tests.space.visitor import difference
from tests.support.hub_server import hub  # noqa: F401

PHOTO, OTHER = disk.EXAMPLES / "astronaut.jpg", disk.EXAMPLES / "grace_hopper.jpg"
ARTWORK = disk.ARTWORKS / "vermeer.jpg"
PORTRAIT, LESSON, DRAWING = (f"#{name} .after" for name in ("portrait", "lesson", "drawing"))

pytestmark = needs_chromium
painting, drawing = cache(PortraitPipeline.from_style), cache(DrawingPipeline.from_pretrained)


@cache
def painted(photo, style="sketch", **controls):
    return painting(style)(photo, **QUICKEST | controls).images[0]


def drawn(photo, reference=0, face=1, **controls):
    return drawing()(photo, reference, face=face, **QUICKEST | controls).images[0]


def test_controls_paint_what_the_pipeline_does_and_hide_when_they_would_do_nothing(me):
    me.sees(PORTRAIT, painted(PHOTO))
    me.more()
    expect(me.find("[name=shape]:visible, [name=blend]:visible, [name=aspect]:visible, #faces:visible")).to_have_count(
        0
    )
    me.button("Example: grace hopper").click()
    me.choose(style="cartoon")
    me.page.get_by_label("Only the photo's colours").check()
    me.page.get_by_label("Strength").fill("0.8")
    me.find("[name=blend_with]").select_option("renoir")
    me.page.get_by_label("Share of renoir").fill("0.3")
    wanted = painted(OTHER, "cartoon", keep_colours=True, strength=0.8, blend_with="renoir", blend=0.3)
    file = me.download("Download PNG")
    assert file.name == "grace-hopper-cartoon-renoir.png" and not difference(Image.open(file), wanted)
    me.sees(PORTRAIT, wanted)


def test_teach_says_what_is_wrong_and_can_be_pressed_again(me, lessons_asked, tmp_path):
    me.choose(tab="teach")
    me.button("Teach").click()
    expect(me.find("#artworks-note")).to_have_text("Add an artwork first.")
    for n in range(11):
        Image.new("RGB", (16, 16), (n, 0, 0)).save(tmp_path / f"{n}.png")
    me.upload("artworks", *tmp_path.glob("*.png"))
    expect(me.find("#artworks-note")).to_be_hidden()
    me.button("Teach").click()
    expect(me.find("#artworks-note")).to_contain_text("1 to 10 artworks, and these are 11")
    me.button("Remove artwork 1").click()
    me.settle()
    let_files_expire()
    me.button("Teach").click()
    expect(me.find("#artworks-note")).to_contain_text("deleted after 15 minutes")
    me.button("Remove the photo").click()
    me.find("#example-malevich").click()
    expect(me.find("#status")).to_contain_text("s left")
    expect(me.find("#lesson")).to_contain_text("Add a photo")
    assert [len(x["pictures"]) for x in lessons_asked] == [1]


def test_work_survives_a_reload_a_dropped_connection_and_a_trip_to_another_page(me, arrive, served, lessons_asked):
    me.upload("photo", OTHER)
    me.more()
    me.page.get_by_label("Strength").fill("0.8")
    me.teach(ARTWORK, "mine")
    me.page.reload()
    me.sees(LESSON, painted(OTHER, "woodcut"))
    me.page.context.set_offline(True)
    expect(me.find("#offline")).to_be_visible()
    me.page.wait_for_timeout(1500)
    me.page.context.set_offline(False)
    expect(me.find("#offline")).to_be_hidden()
    me.stop()
    me.page.goto("about:blank")  # as signing in does
    me.page.goto(served.local_url)
    me.choose(tab="pick")
    expect(me.find("[name=style]:checked")).to_have_value("mine")
    me.sees(PORTRAIT, painted(OTHER, "woodcut", strength=0.8))
    stranger = arrive(color_scheme="dark")  # in a profile of their own
    stranger.sees(PORTRAIT, painted(PHOTO))
    expect(stranger.find("[value=mine], #own li")).to_have_count(0)


def test_a_quick_portrait_comes_first_and_a_slow_one_of_the_last_photo_is_never_shown(arrive, monkeypatch):
    reached, released = hold(monkeypatch, painter, "compare", lambda *given: given[3].size is None)
    me, full = arrive({}), {"frame": "portrait", "size": None}
    me.until(reached.is_set)
    assert not difference(me.shown(PORTRAIT), painted(PHOTO, frame="portrait"))
    expect(me.find("#portrait[data-rough]")).to_contain_text("Adding detail")
    me.button("Example: grace hopper").click()
    me.watch(PORTRAIT)
    me.sees(PORTRAIT, quick := painted(OTHER, frame="portrait"))  # while the first is still held
    with me.page.expect_download() as started:
        me.button("Download PNG").click()
        expect(me.button("Download PNG")).to_have_attribute("aria-busy", "true")
        released.set()
    wanted = painted(OTHER, **full)
    assert (file := Image.open(started.value.path())).size == (1024, 1024) and not difference(file, wanted)
    me.settle()
    assert [x.tobytes() for x in me.watched()] == [quick.tobytes(), wanted.tobytes()]

    reached.clear(), released.clear()
    me.choose(style="renoir")
    me.until(reached.is_set)
    me.button("Remove the photo").click()
    released.set()
    me.settle()
    expect(me.find("#pick img[src]")).to_have_count(0)
    expect(me.button("Download PNG")).to_be_disabled()


def test_frame_size_background_and_colouring(me, services, monkeypatch):
    monkeypatch.setattr("ctlgan_hub.pipelines.look.default_tone", lambda style: 0.25 if style is renoir else 1)
    renoir, colouring = services.styles.shared["renoir"].decoder, me.page.get_by_label("My own colouring")
    me.choose(frame="portrait", style="renoir", background="transparent")
    me.page.get_by_label("Aspect").select_option("3:4")
    expect(colouring).to_have_value("0.25")
    controls = {"frame": "portrait", "aspect": "3:4", "keep_tone": 0.25}
    me.sees(PORTRAIT, painted(PHOTO, "renoir", background="transparent", **controls))
    assert me.shown(PORTRAIT).mode == "RGBA"
    expect(me.find(PORTRAIT)).to_have_css("background-image", re.compile("conic"))
    colouring.fill("0.5")
    me.choose(style="cartoon", background="#ffffff")
    me.page.get_by_label("Colour of the background").fill("#008080")
    me.page.get_by_label("Size").select_option("512")
    controls |= {"keep_tone": 0.5, "size": 512, "background": "#008080"}
    me.sees(PORTRAIT, painted(PHOTO, "cartoon", **controls))
    expect(me.find(PORTRAIT)).to_have_css("background-image", "none")
    me.button("Reset").click()
    expect(colouring).to_have_value("1")


def test_the_caricature_slider_follows_the_style_until_it_is_moved(me, services, monkeypatch):
    monkeypatch.setitem(services.styles.shared["renoir"].decoder.facts, "exaggerate", 0.5)
    me.choose(frame="portrait", style="renoir")
    expect(slider := me.page.get_by_label("Caricature", exact=True).and_(me.find("[type=range]"))).to_have_value("0.5")
    slider.fill("1.5")
    me.sees(PORTRAIT, painted(PHOTO, "renoir", frame="portrait", exaggerate=1.5))
    me.button("Reset").click()
    expect(slider).to_have_value("0.5")


def test_a_photo_with_no_face_can_be_painted_whole(me, tmp_path):
    Image.radial_gradient("L").resize((512, 32)).save(sky := tmp_path / "sky.png")
    me.choose(background="transparent")
    me.upload("photo", sky)
    expect(me.find("#portrait")).to_contain_text("No face was found. Whole photo paints any picture")
    me.button("Paint the whole photo").click()
    me.sees(PORTRAIT, painted(sky, frame="photo"))
    expect(me.find("[name=background]:visible, #colouring:visible, #whole:visible")).to_have_count(0)
    assert me.download("Every style").name == "sky-every-style.png"
    assert me.shown("[value=cartoon] + img").size == (256, 16)


def test_a_reference_and_at_once_a_photo_give_the_new_persons_png_and_svg(me, monkeypatch, tmp_path):
    drawn(PHOTO, 6).save(reference := tmp_path / "reference.png")
    me.choose(tab="draw")
    reached, released = hold(monkeypatch, painter.Drawer, "code", lambda *given: isinstance(given[2], str))
    me.upload("reference", reference)
    me.until(reached.is_set)
    me.button("Example: grace hopper").click()
    released.set()
    svg, wanted = me.download("Download SVG"), drawn(OTHER, reference)
    assert svg.name == "grace-hopper-reference.svg" and svg.read_text() == drawing().to_svg(wanted)
    assert not difference(Image.open(me.download("Download PNG")), wanted)
    me.sees(DRAWING, wanted)


def test_draw_has_the_framing_of_portraits_and_a_download_for_a_plotter(me):
    me.choose(tab="draw", drawing_frame="portrait", drawing_background="transparent")
    me.find("#plotter summary").click()
    for name, value in {"drawing_size": "512", "drawing_aspect": "3:4", "paper": "a5", "pen": "1"}.items():
        me.find(f"[name={name}]").select_option(value)
    wanted = drawn(PHOTO, frame="portrait", size=512, aspect="3:4", background="transparent")
    assert Image.open(me.download("Download PNG")).tobytes() == wanted.tobytes()
    assert me.download("Download SVG").read_text() == drawing().to_svg(wanted)
    plot = me.download("Download plotter SVG")
    assert plot.name == "astronaut-ink-line-plotter.svg"
    assert plot.read_text() == drawing().to_plotter(wanted, paper="a5", pen=1)
    expect(me.find("[name=pen]")).to_have_value("1")


def test_each_of_a_visitors_styles_can_be_downloaded_pushed_and_deleted(me, hub, lessons_asked, tmp_path):
    for name in ("a", "b"):
        me.teach(ARTWORK, name)
        me.stop()
    load_style("renoir").alone().save_pretrained(tmp_path / "in/OPENED.ZIP", half=True)
    me.upload("zip", tmp_path / "in/OPENED.ZIP")
    expect(me.find("#own li b")).to_have_text(["a", "b", "opened"])
    for name, source in (("a", "woodcut"), ("opened", "renoir")):
        row = me.find(f"#style-{name}")
        file = me.download("Download", row)
        assert file.name == f"{name}.zip" and load_style(file).fingerprint() == load_style(source).fingerprint()
    me.button("Push…", row).click()
    row.get_by_label("Repo").fill("bob/ctlgan-oil")
    me.button("Push", row).click()
    expect(row).to_contain_text("Paste a Hugging Face token")
    row.get_by_label("Your write token").fill("hf_bob")
    me.button("Push", row).click()
    expect(row).to_contain_text("Pushed as bob/ctlgan-oil@v1")
    assert hub.repos["bob/ctlgan-oil"].private and "hf_bob" not in me.page.evaluate("JSON.stringify(localStorage)")

    me.button("Delete", row).click()
    me.choose(tab="pick")
    me.page.get_by_text("Open a style from the Hub").click()
    me.page.get_by_label("Hub id").fill("bob/ctlgan-oil")
    me.page.get_by_label("Your token, for").fill("hf_bob")
    me.button("Open from the Hub").click()
    expect(me.find("#own li b")).to_have_text(["a", "b", "oil"])
    me.sees(PORTRAIT, painted(PHOTO, "renoir"))


def test_one_chooser_picks_the_face_for_every_tab_even_a_passer_bys(me, astronaut, street, tmp_path):
    photo, crowd = street, Image.new("RGB", (700, 200))
    for n in range(14):
        crowd.paste(astronaut.crop((135, 20, 315, 200)).resize((100, 100)), (n % 7 * 100, n // 7 * 100))
    crowd.save(tmp_path / "crowd.png")
    me.upload("photo", photo)
    me.choose(face=2, frame="portrait")
    me.sees(PORTRAIT, painted(photo, face=2, frame="portrait"))
    me.sees("[value=cartoon] + img", cartoon := painted(photo, "cartoon", face=2))
    sheet = me.download("Every style")
    assert (
        sheet.name == "street-2-every-style.png" and difference(Image.open(sheet).crop((256, 0, 512, 256)), cartoon) < 3
    )
    me.choose(tab="teach")
    me.sees(LESSON, drawing().prepare(photo)[1])
    me.choose(tab="draw")
    me.sees(DRAWING, drawn(photo, face=2))
    me.sees("[value=woodcut] + img", drawn(photo, "woodcut", face=2))
    me.upload("photo", tmp_path / "crowd.png")
    expect(me.find("#faces")).to_contain_text("the 12 largest of 14 faces")
    expect(me.find("[name=face]:checked")).to_have_value("1")


def test_the_highlighted_tile_is_the_one_that_is_painted(me):
    me.upload("photo", OTHER)
    me.choose(style="renoir")
    me.settle()
    expect(me.find("[name=style]:checked")).to_have_value("renoir")
    assert not difference(me.shown(PORTRAIT), painted(OTHER, "renoir"))
    me.choose(tab="draw")
    for entry in ("stipple", "crosshatch", "graphite"):
        me.choose(entry=entry)
    for photo in (OTHER, PHOTO):
        me.upload("photo", photo)
        me.settle()
        expect(me.find("[name=entry]:checked")).to_have_value("graphite")
        assert not difference(me.shown(DRAWING), drawn(photo, "graphite"))


def test_a_bad_or_expired_photo_is_explained_beside_it(me, tmp_path):
    me.send("paste", "header", OTHER)
    me.sees(PORTRAIT, wanted := painted(OTHER))
    (notes := tmp_path / "notes.txt").write_text("not a picture")
    me.send("drop", "#chosen", notes)
    expect(me.find("#photo-note")).to_contain_text("notes.txt is empty, damaged or not a picture")
    me.choose(style="renoir"), me.choose(style="sketch"), me.settle()
    expect(me.find("#photo-note")).to_be_visible()
    assert not difference(me.shown(PORTRAIT), wanted)

    let_files_expire()
    me.button("Download PNG").click()
    expect(me.find("#download-note")).to_contain_text("deleted after 15 minutes: add it again")
    me.upload("photo", PHOTO)
    me.sees(PORTRAIT, painted(PHOTO))
    expect(me.find(".note:visible")).to_have_count(0)


def test_a_lesson_can_be_stopped_in_the_line_and_follows_the_photo(me, services, lessons_asked):
    me.choose(tab="teach")
    with services.lessons._training:
        me.find("#example-vermeer").click()
        expect(me.find("#status")).to_contain_text("Waiting for another visitor")
        me.button("Stop and keep").click()
        expect(me.find("#status")).to_contain_text("stopped before it began")
    me.button("Teach").click()
    me.sees(LESSON, painted(PHOTO, "woodcut"))
    me.button("Example: grace hopper").click()
    me.sees(LESSON, painted(OTHER, "woodcut"))
    expect(me.find("#status")).to_contain_text("s left")


def test_draw_blends_two_entries_and_refuses_a_reference_with_nothing_on_it(me, tmp_path):
    me.choose(tab="draw", entry="engraving")
    me.find("[name=blend_entry]").select_option("woodcut")
    me.page.get_by_label("Share of woodcut").fill("0.25")
    photographed(Image.new("L", (8, 8), 255), 90, 15, 10, 400).save(tmp_path / "sheet.jpg")
    Image.new("RGB", (200, 200)).save(tmp_path / "black.png")
    for name in ("sheet.jpg", "black.png"):
        me.upload("reference", tmp_path / name)
        expect(me.find("#reference-note")).to_contain_text(f"{name} is blank")
    me.sees(DRAWING, drawn(PHOTO, "engraving", blend_with="woodcut", blend=0.25))


def test_names_in_any_script_pictures_of_any_format_and_an_empty_value(me, hopper, lessons_asked, tmp_path):
    for name, style in (("me.heic", "मेरी शैली"), ("me.tiff", "สีน้ำ")):
        hopper.save(tmp_path / name)
        me.upload("photo", tmp_path / name)
        me.teach(tmp_path / name, style)
        me.stop(), me.settle()
        me.sees("#chosen img", hopper)
        me.until(lambda: me.find("#studio img[src]:visible").evaluate_all("all => all.every(x => x.naturalWidth)"))
    expect(me.find("#own li b")).to_have_text(["मेरी-शैली", "สีน้ำ"])
    me.choose(tab="pick")
    assert me.download("Download PNG").name == "me-สีน้ำ.png"
    # A slider has no box to empty, but what the browser has stored may be empty.
    me.settle()
    me.page.evaluate("localStorage['ctlgan-studio'] = localStorage['ctlgan-studio'].replace('ngth\":1', 'ngth\":null')")
    me.page.reload()
    expect(me.page.get_by_label("Strength")).to_have_value("1")


def test_the_eyes_of_an_artwork_can_be_marked(me, lessons_asked, tmp_path):
    Image.linear_gradient("L").resize((400, 200)).save(tmp_path / "abstract.png")
    me.choose(tab="teach")
    me.upload("artworks", tmp_path / "abstract.png")
    expect(me.find("#crops")).to_contain_text("no face found")
    me.button("Mark the eyes").click()
    me.until(lambda: me.find("#marking").evaluate("picture => picture.clientWidth") == 400)
    for x in (180, 220):
        me.find("#marking").click(position={"x": x, "y": 80})
    expect(me.find("#crops")).to_contain_text("eyes marked")
    me.button("Teach").click()
    me.until(lambda: lessons_asked)
    assert [*sum(lessons_asked[0]["eyes"][0], ())] == pytest.approx([180, 80, 220, 80], abs=1.5)


def test_on_a_phone_a_swipe_scrolls_and_the_portrait_stays_in_sight(arrive):
    me = arrive(viewport={"width": 390, "height": 660}, has_touch=True, is_mobile=True)
    me.settle()
    with me.page.expect_file_chooser():
        me.find("label", has_text="Upload your photo").tap()
    box, device = me.find("#portrait").bounding_box(), me.page.context.new_cdp_session(me.page)
    for kind, up in [("touchStart", 0), *(("touchMove", n) for n in range(20, 220, 20))]:
        point = {"x": 195, "y": box["y"] + box["height"] - 20 - up}
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    me.until(lambda: me.page.evaluate("scrollY") > 100)
    me.page.get_by_label("My own colouring").evaluate("box => box.scrollIntoView({block: 'end'})")
    for part in (me.find("#portrait"), me.page.get_by_label("Size")):
        expect(part).to_be_in_viewport(ratio=0.99)
    assert me.page.evaluate("document.documentElement.scrollWidth") <= 390
