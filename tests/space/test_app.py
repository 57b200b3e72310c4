"""The app's endpoints, called as `gradio_client` users call them."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError, Decoder, DrawingPipeline, Encoder, PortraitPipeline, built_in_styles, load_style
from ctlgan_hub.cli import main
from space import classroom, disk, limits, painter, pick, shelf, teach
from space.memory import Memory
from space.pick import EXAMPLES
from space.studio import launch
from tests.support import FIXTURES
from tests.support.hub_server import hub  # noqa: F401

PHOTO, ARTWORK = EXAMPLES / "astronaut.jpg", EXAMPLES / "grace_hopper.jpg"
FIXTURE = FIXTURES / "style_v1"


@pytest.fixture(scope="module")
def visit(vgg_file):
    """Each call is a new visitor."""
    page, clients = launch(block=False, vgg=vgg_file), []
    assert page.local_url.startswith("http://127.0.0.1:")
    assert not page.analytics_enabled

    def connect():
        clients.append(Client(page.local_url, verbose=False, analytics_enabled=False))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
    page.close()


@pytest.fixture(scope="module")
def client(visit):
    return visit()


def pixels(picture):
    return (picture if isinstance(picture, Image.Image) else Image.open(picture)).tobytes()


def paint(client, file=PHOTO, style="sketch", **controls):
    return [pixels(x["image"]) for x in client.predict(handle_file(file), style, **controls, api_name="/stylize")]


def expected(file=PHOTO, style="sketch", **controls):
    return [pixels(x) for x in PortraitPipeline.from_style(style)(file, **controls).images]


def test_each_job_is_a_named_endpoint_with_an_example(client):
    names = set(client.view_api(return_format="dict")["named_endpoints"])
    assert names == set(re.findall(r'api_name="(/\w+)"', (EXAMPLES.parents[1] / "docs/app.md").read_text()))


@pytest.mark.parametrize("name", ["me.png", "me.HEIC"])
def test_the_page_paints_what_the_pipeline_does(client, astronaut, tmp_path, name):
    astronaut.save(tmp_path / name)
    [result] = client.predict(handle_file(tmp_path / name), "sketch", "face", 1, False, api_name="/stylize")
    assert [pixels(result["image"])] == expected(tmp_path / name)


def test_controls_and_styles_do_not_encode_the_photo_again(visit, monkeypatch):
    controls = {"strength": 0.7, "keep_colours": True, "shape": 0.5, "blend_with": "van-gogh", "blend": 0.3}
    wanted, client = expected(**controls), visit()
    assert paint(client, frame="photo") == expected(frame="photo")
    paint(client)
    monkeypatch.setattr(Encoder, "forward", None)
    assert paint(client, **controls) == wanted
    gallery = client.predict(handle_file(PHOTO), api_name="/every_style")
    assert [x["caption"] for x in gallery] == list(built_in_styles())


def counted(monkeypatch, owner, name):
    """A list that grows with each call of a method."""
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or method(*given, **named))
    return calls


def test_a_photo_that_every_tab_asks_for_at_once_is_read_and_encoded_once(visit, monkeypatch):
    style, names = shelf.reference(), ("prepare", "encode", "__init__")
    calls = [counted(monkeypatch, PortraitPipeline, name) for name in names]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: job("zoe", str(PHOTO), style), [painter.encode, painter.first_face, painter.encode]))
    assert list(map(len, calls)) == [1, 1, 0]


def test_drawing_encodes_no_face_and_reads_a_reference_once(visit, monkeypatch):
    client, calls = visit(), counted(monkeypatch, DrawingPipeline, "encode_reference")
    monkeypatch.setattr(PortraitPipeline, "encode", None)
    for _ in range(2):
        client.predict(handle_file(PHOTO), handle_file(ARTWORK), api_name="/draw")
    assert len(calls) == 1


def test_a_slider_does_not_write_the_unpainted_picture_again(visit):
    def written(strength):
        shown = pick._show(SimpleNamespace(session_hash="zoe"), str(PHOTO), "sketch", "face", 0, strength, 0, 1, "", 0)
        return Path(shown[0][0]).stat().st_mtime_ns

    assert written(1) == written(0.5)


def test_a_base_without_an_encoder_or_faces_hashes_nothing_and_captions_no_crop(tmp_path, monkeypatch):
    Decoder(32, (8,) * 4, latent_size=8, faces=False).save_pretrained(tmp_path)
    for name in ("base", "styles", "inversion"):
        monkeypatch.setattr(shelf._Stock, name, getattr(shelf._Stock, name))
    shelf.stock(str(tmp_path), inversion=SimpleNamespace())
    monkeypatch.setattr(shelf.reference(), "inversion", lambda *_: shelf.reference().decoder.constant[:, :, 0, 0])
    monkeypatch.setattr(Decoder, "fingerprint", None)
    assert pick.every_style(SimpleNamespace(session_hash="zoe"), str(PHOTO))
    assert [caption for _, caption in teach.crops([str(ARTWORK)])] == [None]


def test_drawing_gives_a_png_an_svg_and_the_code(client):
    pipe = DrawingPipeline.from_pretrained()
    png, svg, code = client.predict(handle_file(PHOTO), entry=3, api_name="/draw")
    assert pixels(png) == pixels(pipe(PHOTO, 3).images[0]) and code[3] == pytest.approx(1, abs=1e-4)
    assert len(ElementTree.parse(svg).getroot()) > 10
    again, untraced, _ = client.predict(handle_file(ARTWORK), handle_file(png), svg=False, api_name="/draw")
    assert untraced is None
    assert pixels(again) == pixels(pipe(ARTWORK, png).images[0])


def test_bad_input_gets_a_sentence_without_the_servers_paths(client, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "wall.png")
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.new("1", (14000, 14000)).save(tmp_path / "huge.png")
    lite = load_style("sketch").config.encoder_fingerprint
    Decoder(widths=(4,) * 7, encoder_fingerprint=lite).save_pretrained(tmp_path / "misfit.zip")
    photo, wall, notes = (handle_file(x) for x in (PHOTO, tmp_path / "wall.png", tmp_path / "notes.jpg"))
    for endpoint, inputs, sentence in [
        ("stylize", [None], "Add a photo first"),
        ("stylize", [wall], "No face was found"),
        ("stylize", [notes], r"^notes\.jpg is empty, damaged"),
        ("stylize", [photo, str(FIXTURE)], "You have no style called '"),
        ("stylize", [handle_file(tmp_path / "huge.png")], "over the limit of 100 megapixels"),
        ("draw", [photo, None, 99], "numbered from 0"),
        ("crops", [[notes]], r"^notes\.jpg is empty, damaged"),
        ("teach", [[photo] * 11, photo], "1 to 10 exemplars, and 11 were given"),
        ("teach", [[photo], photo, "long", 10**6], "greater than max"),
        ("open_style", [str(FIXTURE)], "is not a Hub id"),
        ("open_style_file", [handle_file(tmp_path / "misfit.zip")], "does not fit its encoder"),
    ]:
        with pytest.raises(AppError, match=sentence):
            client.predict(*inputs, api_name=f"/{endpoint}")


def test_eight_visitors_get_their_own_results_while_one_of_them_trains(visit, astronaut, tmp_path):
    jobs = []
    for index in range(7):
        astronaut.rotate(3 * index).crop((60, 0, 380, 300)).save(tmp_path / f"{index}.png")
        jobs.append((visit(), tmp_path / f"{index}.png", ("sketch", "van-gogh")[index % 2]))
    wanted, before, teacher = [expected(*job[1:]) for job in jobs], expected(), visit()
    assert len({pictures[0] for pictures in wanted}) == 7

    lesson = teacher.submit([handle_file(ARTWORK)], handle_file(PHOTO), "../My <b>ink</b>", 300, api_name="/teach")
    assert any("s left" in update[0] for update in lesson)
    with ThreadPoolExecutor(7) as pool:
        assert list(pool.map(lambda job: paint(*job), jobs)) == wanted
    stranger = jobs[0][0]
    stranger.predict(api_name="/stop")
    time.sleep(2)
    assert not lesson.done()
    teacher.predict(api_name="/stop")
    name, file = lesson.result(timeout=60)[2:]

    assert name == "my-b-ink-b" and "learning_rate" in load_style(file).facts["recipe"]
    assert list(Path(os.environ["GRADIO_TEMP_DIR"], disk.STYLES).glob(f"*/{name}.zip"))
    assert paint(teacher, style=name) == expected(style=file) != before
    assert paint(teacher) == before
    with pytest.raises(AppError, match="You have no style called"):
        paint(stranger, style=name)
    opened = stranger.predict(handle_file(file), api_name="/open_style_file")
    assert paint(stranger, style=opened) == expected(style=file)


def test_the_hub_is_reached_with_the_visitors_token_and_never_the_hosts(visit, hub, tmp_path, monkeypatch):
    load_style(FIXTURE).save_pretrained(tmp_path / "mine.zip")
    bob, other = visit(), visit()
    name = bob.predict(handle_file(tmp_path / "mine.zip"), api_name="/open_style_file")
    with pytest.raises(AppError, match="Paste a Hugging Face token"):
        bob.predict(name, "ann/mine", " ", api_name="/push")
    assert bob.predict(name, "bob/ctlgan-ink", "hf_bob", api_name="/push") == "bob/ctlgan-ink@v1"
    assert hub.repos["bob/ctlgan-ink"].private
    assert paint(bob, style=bob.predict("bob/ctlgan-ink@v1", "hf_bob", api_name="/open_style")) == paint(
        bob, style=name
    )
    monkeypatch.chdir(FIXTURE.parents[1])
    for hub_id in ("bob/ctlgan-ink@v1", "fixtures/style_v1"):
        with pytest.raises(AppError, match="no such repo"):
            other.predict(hub_id, api_name="/open_style")
    assert hub.tokens == {"bob", ""}


def test_the_line_for_training_is_bounded_and_can_be_left(monkeypatch):
    monkeypatch.setattr(limits, "LESSONS", 1)
    with classroom._training:
        waiting = classroom.Lesson("ann")
        waiting.start([], Image.new("RGB", (8, 8)), 10, {}, str)
        for visitor, sentence in (("ann", "already teaching"), ("bob", "too many people")):
            with pytest.raises(CtlganError, match=sentence):
                classroom.Lesson(visitor)
        classroom.stop("ann")
        assert waiting.result.result(timeout=5) is None
    assert not waiting.folder.exists()


def test_a_lesson_outlasts_its_photo(visit, astronaut, vgg_file, tmp_path):
    astronaut.save(photo := tmp_path / "me.png")
    updates = teach._follow("zoe", [str(ARTWORK)], str(photo), "ink", 10, {"vgg": vgg_file, "steps": 1})
    next(updates)
    photo.unlink()
    painter._encoded._items.clear()
    assert list(updates)[-1][2] == "ink"


def test_stop_is_heard_while_the_artworks_are_read(monkeypatch):
    monkeypatch.setattr(teach, "_artworks", lambda _: classroom.stop("zoe"))
    with pytest.raises(Exception, match="stopped before it began"):
        list(teach._follow("zoe", [], str(PHOTO), "ink", 10, {}))


def test_a_sweep_takes_the_old_files_of_every_run_and_nothing_else(tmp_path):
    ages = {"ctlgan-app-1/a/me.jpg": 20, "ctlgan-app-2/a/me.jpg": 20, "ctlgan-app-1/styles/a/old.zip": 70}
    kept = {"ctlgan-app-2/b/new.jpg": 5, "ctlgan-app-1/styles/b/mine.zip": 20, "other/me.jpg": 70}
    for name, minutes in (ages | kept).items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, time.time() - 60 * minutes))
    (tmp_path / "ctlgan-app-link").symlink_to(tmp_path / "other")
    disk.sweep(tmp_path / "ctlgan-app-1", limits.KEEP_PHOTOS, limits.KEEP_STYLES)
    assert {name for name in ages | kept if (tmp_path / name).exists()} == set(kept)


def test_memory_drops_what_was_used_longest_ago():
    memory = Memory(50, 60, len)
    for key in "abc":
        memory.put("ann", key, key, most=2)
        memory.get("ann", "a")
        memory.of("ann")
    assert list(memory.of("ann")) == ["a", "c"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.integers(1, 30))))
def test_memory_is_bounded_and_keeps_visitors_apart(entries):
    memory = Memory(50, 60, len)
    for visitor, key, size in entries:
        memory.put(visitor, key, visitor * size, most=3)
        assert memory.get(visitor, key) == visitor * size
    held = {visitor: [memory.get(visitor, key) for key in memory.of(visitor)] for visitor in "abc"}
    assert all(len(values) <= 3 and set("".join(values)) <= {visitor} for visitor, values in held.items())
    assert sum(len(value) for values in held.values() for value in values) <= 50


def test_memory_forgets_without_being_asked_and_its_thread_then_ends():
    memory, picture = Memory(10, 0.2, lambda _: 1), Image.new("RGB", (1, 1))
    alone = sys.getrefcount(picture)
    for _ in range(2):
        others = set(threading.enumerate())
        memory.put("ann", "photo", picture, most=1)
        memory.put("bob", "photo", picture, most=1)
        [sweeper] = set(threading.enumerate()) - others
        sweeper.join(5)
        assert not sweeper.is_alive() and sys.getrefcount(picture) == alone


def test_a_visitors_style_never_takes_a_name_that_is_in_use():
    assert [shelf.add("eve", wish, load_style(FIXTURE)) for wish in ("Sketch", "sketch", "?")] == [
        "sketch-2",
        "sketch-3",
        "my-style",
    ]


def test_the_assembled_space_starts_by_itself_and_leaves_no_file_when_it_is_ended(tmp_path):
    main(["space", "--folder", str(tmp_path)])
    script = "import runpy, ctlgan_hub, space; print(ctlgan_hub.__file__, space.__file__); runpy.run_path('app.py')"
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    options["env"] = os.environ | {"PYTHONUNBUFFERED": "1", "GRADIO_TEMP_DIR": str(files := tmp_path / "files")}
    with subprocess.Popen([sys.executable, "-c", script], **options) as server:
        try:
            assert server.stdout.readline().count(str(tmp_path)) == 2
            url = next(match[0] for line in server.stdout if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            client = Client(url, verbose=False, analytics_enabled=False)
            assert paint(client) == expected()
            client.close()
            [folder] = files.glob("ctlgan-app-*")
            assert folder.stat().st_mode & 0o777 == 0o700 and list(folder.rglob(PHOTO.name))
            server.terminate()
            assert server.wait(30) == 128 + signal.SIGTERM and not folder.exists()
        finally:
            server.kill()
