"""The app's endpoints, called as `gradio_client` users call them."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from ctlgan_hub import Decoder, DrawingPipeline, Encoder, Look, PortraitPipeline, built_in_styles, load_style
from ctlgan_hub.faces import sitters
from ctlgan_hub.pipelines.framing import Framing
from space import limits, painter
from space.disk import EXAMPLES
from tests.support import FIXTURES
from tests.support.hub_server import hub  # noqa: F401

PHOTO, ARTWORK = EXAMPLES / "astronaut.jpg", EXAMPLES / "grace_hopper.jpg"
FIXTURE = FIXTURES / "style_v1"
SMALL = {"frame": "face", "size": 256}  # the quickest to paint
painting = cache(PortraitPipeline.from_style)


@pytest.fixture(scope="module")
def client(visit):
    return visit()


def pixels(picture):
    return (picture if isinstance(picture, Image.Image) else Image.open(picture)).tobytes()


def paint(client, file=PHOTO, style="sketch", **controls):
    results = client.predict(handle_file(file), style, **SMALL | controls, api_name="/stylize")
    return [pixels(x["image"]) for x in results]


def expected(file=PHOTO, style="sketch", **controls):
    return [pixels(x) for x in painting(style)(file, **SMALL | controls).images]


def test_each_job_is_a_named_endpoint_with_an_example(client):
    names = set(client.view_api(return_format="dict")["named_endpoints"])
    assert names == set(re.findall(r'api_name="(/\w+)"', (EXAMPLES.parents[1] / "docs/app.md").read_text()))


def test_the_defaults_are_the_pipelines(client):
    [result] = client.predict(handle_file(PHOTO), api_name="/stylize")
    assert pixels(result["image"]) == pixels(painting("sketch")(PHOTO).images[0])
    assert Image.open(result["image"]).size == (1024, 1024)


def test_new_arguments_come_after_the_released_ones(client, astronaut, tmp_path):
    astronaut.save(file := tmp_path / "me.HEIC")
    released = {"frame": "portrait", "strength": 0.9, "keep_colours": False, "shape": 1, "blend_with": "cartoon"}
    new = {"size": 96, "aspect": "3:4", "face": 1, "background": "transparent", "keep_tone": 0.5, "exaggerate": 1.5}
    controls = released | {"blend": 0.2} | new
    [result] = client.predict(handle_file(file), "renoir", *controls.values(), api_name="/stylize")
    assert [pixels(result["image"])] == expected(file, "renoir", **controls)
    assert paint(client, background="teal", keep_tone=0) == expected(background="teal", keep_tone=0)


def test_files_are_numbered_by_face_and_a_passer_by_is_named(client, street, monkeypatch):
    def ask(**controls):
        results = client.predict(handle_file(street), size=64, **controls, api_name="/stylize")
        return {Path(x["image"]).name: x["caption"] for x in results}

    first, second = "street-sketch.png", "street-2-sketch.png"
    assert ask() == {first: 'Face 1 of 2. Left out as passing by: face 2. face="all" paints everyone.'}
    assert ask(face="all") == ask(frame="face") == {first: "Face 1 of 2.", second: "Face 2 of 2."}
    assert ask(face=2) == {second: "Face 2 of 2."}
    assert paint(client, street, face=2) == expected(street, face=2)
    monkeypatch.setattr(limits, "FACES", 1)
    assert ask(face="all") == {first: "Face 1 of 2. Only the 1 largest are painted: ask for another by its number."}


def test_a_whole_photo_needs_no_face_and_can_be_sideways(client, astronaut, tmp_path):
    Image.radial_gradient("L").resize((192, 64)).save(tmp_path / "sky.png")
    astronaut.crop((130, 0, 330, 512)).rotate(90, expand=True).save(tmp_path / "sideways.png")
    for file in tmp_path.glob("*.png"):
        assert paint(client, file, frame="photo") == expected(file, frame="photo")


def test_a_size_past_the_limit_is_refused_while_every_painter_is_busy(client, monkeypatch):
    monkeypatch.setattr(limits, "turn", None)
    with pytest.raises(AppError, match="size: Input should be less than or equal to 4096"):
        paint(client, size=4097)


def test_only_a_change_of_shape_encodes_the_photo_again(visit, monkeypatch):
    controls = {"strength": 0.7, "keep_colours": True, "shape": 0.5, "blend_with": "van-gogh", "blend": 0.3}
    controls |= {"background": "white", "keep_tone": 0.4}
    wanted, client = expected(**controls), visit()
    paint(client), paint(client, style="van-gogh")  # styles with a finish and without read different codes
    encodings = counted(monkeypatch, Encoder, "extract")
    assert paint(client, **controls) == wanted and not encodings
    gallery = client.predict(handle_file(PHOTO), api_name="/every_style")
    assert [x["caption"] for x in gallery] == list(built_in_styles())
    assert len(encodings) <= 2 * sum("shape" in x or "exaggerate" in x for x in built_in_styles().values())


def counted(monkeypatch, owner, name):
    """A list that grows with each call of a method."""
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: calls.append(1) or method(*given, **named))
    return calls


def test_a_photo_is_searched_once_and_encoded_once_for_each_framing(services, monkeypatch):
    style, searches = services.styles.base, counted(monkeypatch, sitters, "find_landmarks")
    calls = [counted(monkeypatch, PortraitPipeline, name) for name in ("encode", "__init__")]
    framings = [style.small_face(), Framing("portrait", 64, face=1), Framing("photo", 64)]
    jobs = [partial(painter.paint, framing=x, look=Look(strength=0)) for x in framings for _ in range(2)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: job("zoe", str(PHOTO), style), [painter.find, *jobs]))
    assert list(map(len, [searches, *calls])) == [1, 3, 0]


def test_drawing_encodes_no_face_and_reads_a_reference_once(visit, monkeypatch):
    client, calls = visit(), counted(monkeypatch, DrawingPipeline, "_feature")
    monkeypatch.setattr(PortraitPipeline, "encode", None)
    for _ in range(2):
        client.predict(handle_file(PHOTO), handle_file(ARTWORK), svg=False, api_name="/draw")
    assert len(calls) == 1


def test_drawing_gives_a_png_an_svg_and_the_code(client):
    pipe = DrawingPipeline.from_pretrained()
    png, svg, code = client.predict(handle_file(PHOTO), entry=3, api_name="/draw")
    assert pixels(png) == pixels(pipe(PHOTO, 3).images[0]) and code[3] == pytest.approx(1, abs=1e-4)
    assert ElementTree.parse(svg).getroot().get("width") == "1024"
    again, untraced, _ = client.predict(handle_file(ARTWORK), handle_file(png), svg=False, api_name="/draw")
    assert untraced is None
    mixed = client.predict(handle_file(PHOTO), None, "woodcut", False, 0, 0.25, api_name="/draw")[0]
    assert pixels(mixed) == pixels(pipe(PHOTO, 6, blend_with=0, blend=0.25).images[0])
    assert pixels(again) == pixels(pipe(ARTWORK, png).images[0])


def test_drawing_takes_the_framing_and_the_plotters_options(client):
    pipe, plot = DrawingPipeline.from_pretrained(), {"paper": "a6", "pen": 0.8, "margin": 5, "max_length": 2}
    options = {"size": 300, "aspect": "3:4", "face": 1, "background": "#f4ecd8"}
    png, svg, _ = client.predict(handle_file(PHOTO), **options, plotter=True, **plot, api_name="/draw")
    [wanted] = pipe(PHOTO, **options).images
    assert pixels(png) == pixels(wanted) and Path(svg).read_text() == pipe.to_plotter(wanted, **plot)
    for bad, sentence in [
        ({"size": 5000}, "size: .* 4096"),
        ({"frame": "photo"}, "portrait or face"),
        ({"face": 2}, "no face 2"),
        ({"face": None}, "a face's number"),
        ({"background": "dusk"}, "Background must be"),
        ({"plotter": True, "pen": 0}, "pen=.* from 0.1"),
    ]:
        with pytest.raises(AppError, match=sentence):
            client.predict(handle_file(PHOTO), **bad, api_name="/draw")


def test_bad_input_gets_a_sentence_without_the_servers_paths(client, tmp_path):
    Image.new("RGB", (200, 200), "teal").save(tmp_path / "wall.png")
    (tmp_path / "notes.jpg").write_text("not a picture")
    Image.new("1", (14000, 14000)).save(tmp_path / "huge.png")
    lite = load_style("sketch").config.encoder_fingerprint
    Decoder(widths=(4,) * 7, encoder_fingerprint=lite).save_pretrained(tmp_path / "misfit.zip")
    photo, wall, notes = (handle_file(x) for x in (PHOTO, tmp_path / "wall.png", tmp_path / "notes.jpg"))
    for endpoint, inputs, sentence in [
        ("stylize", [None], "Add a photo first"),
        ("stylize", [wall], 'No face was found.*frame="photo"'),
        ("draw", [wall], r"No face was found\. Try a photo with a larger face\.$"),
        ("stylize", [notes], r"^notes\.jpg is empty, damaged"),
        ("stylize", [photo, str(FIXTURE)], "You have no style called '"),
        ("stylize", [handle_file(tmp_path / "huge.png")], "over the limit of 100 megapixels"),
        ("draw", [photo, None, 99], "numbered from 0"),
        ("crops", [[notes]], r"^notes\.jpg is empty, damaged"),
        ("teach", [[photo] * 11, photo], "1 to 10 artworks, and these are 11"),
        ("teach", [[photo], photo, "long", 10**6], "less than or equal to 300"),
        ("stylize", [photo, "sketch", "face", None], "strength: Input should be a valid number"),
        ("open_style", [str(FIXTURE)], "is not a Hub id"),
        ("open_style_file", [handle_file(tmp_path / "misfit.zip")], "does not fit its encoder"),
    ]:
        with pytest.raises(AppError, match=sentence):
            client.predict(*inputs, api_name=f"/{endpoint}")
    for controls, sentence in [
        ({"face": 2}, r"^astronaut\.jpg has no face 2: found 1"),
        ({"face": "²"}, "Face must be 'all' or a face's number"),
        ({"size": 0}, "greater than or equal to 16"),
        ({"aspect": "3:4"}, "is for the portrait frame"),
        ({"background": "plaid"}, "Background must be 'transparent' or a colour"),
        ({"keep_tone": 2}, "keep_tone: Input should be less than or equal to 1"),
    ]:
        with pytest.raises(AppError, match=sentence):
            paint(client, **controls)


def test_eight_visitors_get_their_own_results_while_one_of_them_trains(visit, services, astronaut, tmp_path):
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
    assert [x.stopping for x in services.lessons._running.values()] == [False]
    teacher.predict(api_name="/stop")
    name, file = lesson.result(timeout=120)[2:]

    assert name == "my-b-ink-b" and "learning_rate" in load_style(file).facts["recipe"]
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
