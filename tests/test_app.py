"""The app's endpoints, called as `gradio_client` users call them."""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from hub_server import hub  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError, Decoder, DrawingPipeline, Encoder, PortraitPipeline, built_in_styles, load_style
from ctlgan_hub.cli import main
from space import classroom, limits, shelf
from space.memory import Memory
from space.pick import EXAMPLES
from space.studio import launch

PHOTO, ARTWORK = EXAMPLES / "astronaut.jpg", EXAMPLES / "grace_hopper.jpg"
FIXTURE = Path(__file__).parent / "fixtures/style_v1"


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


def test_drawing_gives_a_png_an_svg_and_the_code(client):
    pipe = DrawingPipeline.from_pretrained()
    png, svg, code = client.predict(handle_file(PHOTO), entry=3, api_name="/draw")
    assert pixels(png) == pixels(pipe(PHOTO, 3).images[0]) and code[3] == pytest.approx(1, abs=1e-4)
    assert len(ElementTree.parse(svg).getroot()) > 10
    again = client.predict(handle_file(ARTWORK), handle_file(png), api_name="/draw")[0]
    assert pixels(again) == pixels(pipe(ARTWORK, png).images[0])


def test_bad_input_gets_a_sentence_without_the_servers_paths(client, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "wall.png")
    (tmp_path / "notes.jpg").write_text("not a picture")
    lite = load_style("sketch").config.encoder_fingerprint
    Decoder(widths=(4,) * 7, encoder_fingerprint=lite).save_pretrained(tmp_path / "misfit.zip")
    photo, wall, notes = (handle_file(x) for x in (PHOTO, tmp_path / "wall.png", tmp_path / "notes.jpg"))
    for endpoint, inputs, sentence in [
        ("stylize", [None], "Add a photo first"),
        ("stylize", [wall], "No face was found"),
        ("stylize", [notes], "not a picture"),
        ("stylize", [photo, str(FIXTURE)], "You have no style called"),
        ("draw", [photo, None, 99], "numbered from 0"),
        ("crops", [[notes]], r"^notes\.jpg is empty, damaged"),
        ("teach", [[photo] * 11, photo], "Add 1 to 10 artworks, not 11"),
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

    assert name == "my-b-ink-b"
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


def test_the_assembled_space_starts_by_itself(tmp_path):
    main(["space", "--folder", str(tmp_path)])
    script = "import runpy, ctlgan_hub, space; print(ctlgan_hub.__file__, space.__file__); runpy.run_path('app.py')"
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
    with subprocess.Popen([sys.executable, "-c", script], **options) as server:
        try:
            assert server.stdout.readline().count(str(tmp_path)) == 2
            url = next(match[0] for line in server.stdout if (match := re.search(r"http://127\.0\.0\.1:\d+", line)))
            client = Client(url, verbose=False, analytics_enabled=False)
            assert paint(client) == expected()
            client.close()
        finally:
            server.kill()
