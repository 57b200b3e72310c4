"""The app's parts, without a server."""

import os
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import CtlganError, Decoder, Look, ModelError, load_style
from ctlgan_hub.pipelines.framing import Framing
from ctlgan_hub.styles.load import load_base
from space import disk, limits, painter
from space.memory import Memory
from space.services import Services
from space.state import State, Teaching
from space.view import View
from space.words import sentence, slug
from tests.support import FIXTURES

VISITOR, PHOTO = "page-" + "0" * 32, str(disk.EXAMPLES / "astronaut.jpg")
WISH = Teaching(artworks=[str(disk.ARTWORKS / "vermeer.jpg")])


def test_the_line_for_training_is_bounded_and_can_be_left(services, monkeypatch):
    monkeypatch.setattr(limits, "LESSONS", 1)
    with services.lessons._training:
        waiting = services.lessons.start("ann", WISH)
        for visitor, words in (("ann", "already teaching"), ("bob", "too many people")):
            with pytest.raises(CtlganError, match=words):
                services.lessons.start(visitor, WISH)
        services.lessons.stop("ann")
        assert waiting.ended.wait(30) and waiting.failed and not waiting.folder.exists()


def test_a_lesson_that_crashes_frees_the_line(services, monkeypatch):
    monkeypatch.setattr("space.training.adapt", None)
    for _ in range(2):
        lesson = services.lessons.start("ann", WISH)
        assert lesson.ended.wait(30) and lesson.status == "Something went wrong on the server."


@pytest.mark.usefixtures("served")
def test_a_state_cannot_name_a_file_that_is_not_an_upload_or_an_example(services, astronaut, tmp_path):
    astronaut.save(file := tmp_path / "private.jpg")
    for path in (str(file), os.path.join(disk.EXAMPLES, os.path.relpath(file, disk.EXAMPLES))):  # noqa: PTH118
        state = View(services, State(visitor=VISITOR, photo=path, reference=path, artworks=[path]), 0).state
        assert (state.photo, state.reference, state.artworks) == ("", "", [])


@pytest.mark.usefixtures("served")
@given(st.dictionaries(st.sampled_from(sorted(State.model_fields)), st.none() | st.integers(-1, 20) | st.text()))
def test_whatever_a_browser_has_stored_renders_as_text(services, stored):
    notes = {"download": ("error", "<script>")}
    html = View(services, State.read(stored | {"visitor": VISITOR, "notes": notes}), 0).html()
    assert "&lt;script&gt;" in html and "<script>" not in html


@pytest.mark.usefixtures("served")
def test_a_base_without_an_encoder_or_faces_hashes_nothing_and_hides_what_it_lacks(tmp_path, monkeypatch):
    Decoder(32, (8,) * 4, latent_size=8, faces=False).save_pretrained(tmp_path)
    app = Services(str(tmp_path), inversion=SimpleNamespace())
    monkeypatch.setattr(app.styles.base.pipeline, "inversion", lambda *_: app.styles.base.decoder.constant[:, :, 0, 0])
    monkeypatch.setattr(Decoder, "fingerprint", None)
    view = View(app, State(visitor="page-" + "1" * 32, frame="photo", size=512), 60, full=True)
    assert view.portrait().files and view.crop(PHOTO).files and view.crop(PHOTO).fact is None
    assert view.portrait().fact == (32, 32, "RGB")
    for hidden in ('aria-label="Frame"', 'aria-label="Background"', 'class="pair wide"', 'id="colouring"'):
        assert f"{hidden} hidden" in view.html()
    with pytest.raises(CtlganError, match="too slow for clips and the mirror"):
        app.styles.base.video_painter((64, 64), Framing(), Look())


@pytest.mark.usefixtures("served")
def test_small_pictures_never_wait_for_full_ones_and_a_print_is_shown_smaller(services, monkeypatch):
    state = State(visitor="page-" + "2" * 32, size=1100, aspect="9:16")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "full_painters", threading.Semaphore(0))
        quick = (view := View(services, state, 60)).portrait()
        assert quick.rough and quick.fact[:2] == (144, 256) and view.missing == {"full"}
        assert View(services, state, 0.01, full=True).portrait() == quick
    full = View(services, state, 60, full=True).portrait()
    assert not full.rough and [Image.open(x).height for x in full.files] == [1024, 1024, 1100]


def test_a_bare_base_and_a_style_do_not_share_an_encoded_photo(services):
    bare = services.styles.on_base(load_base()[1])
    framing = Framing("portrait", 64, face=1)
    for style in (bare, services.styles.base):
        picture = painter.paint("ida", PHOTO, style, framing, Look())
        assert picture == style.pipeline(PHOTO, size=64).images[0]


def test_a_visitors_style_never_takes_a_name_that_is_in_use(services):
    style = load_style(FIXTURES / "style_v1")
    names = [services.styles.add("eve", wish, style) for wish in ("Sketch", "sketch", "?")]
    assert names == ["sketch-2", "sketch-3", "my-style"]


@given(st.text())
def test_a_name_is_safe_in_a_path_and_a_page(text):
    assert not set(slug(text)) & set("/\\.<>\"' \n\0") and len(slug(text)) <= 32


def test_errors_are_in_the_pages_own_words():
    error = ModelError("it holds no Decoder, and 2 exemplars")
    assert sentence(error) == "It holds no style, and 2 artworks."


def test_a_sweep_takes_the_old_files_of_every_run_and_nothing_else(tmp_path):
    ages = {"ctlgan-app-1/a/me.jpg": 20, "ctlgan-app-2/a/me.jpg": 20}
    kept = {"ctlgan-app-2/b/new.jpg": 5, "other/me.jpg": 70}
    for name, minutes in (ages | kept).items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, time.time() - 60 * minutes))
    (tmp_path / "ctlgan-app-link").symlink_to(tmp_path / "other")
    disk.sweep(tmp_path / "ctlgan-app-1", limits.KEEP_PHOTOS)
    assert {name for name in ages | kept if (tmp_path / name).exists()} == set(kept)


def test_what_a_style_adds_to_an_encoded_photo_counts_against_the_budget(services, monkeypatch):
    monkeypatch.setattr(painter, "_encoded", memory := Memory(limits.PHOTO_BYTES, 1, 60, painter._weigh))
    framing, weights = Framing("portrait", 64, face=1), []
    for name in ("charcoal", "woodcut"):  # with a canvas, and without
        painter.paint("ida", PHOTO, services.styles.shared[name], framing, Look())
        weights.append(memory.weight)
    [encoded] = memory.of("ida").values()
    [[code]] = encoded.codes
    assert weights[0] < weights[1] == encoded.nbytes + sum(x.nbytes for x in code.kept.values())


def test_a_value_that_grows_pushes_others_out_and_expires_no_later():
    memory, grown = Memory(5, 2, 60, len), [0]
    memory.put("bob", "old", [0, 0]), memory.put("ann", "grown", grown), memory.put("ann", "new", [0])
    grown += [0, 0]
    memory.weigh_again("ann", "grown")
    assert list(memory.of("ann")) == ["grown", "new"] and not memory.of("bob") and memory.weight == 4
    grown += [0, 0, 0]
    memory.weigh_again("ann", "grown")
    assert list(memory.of("ann")) == ["new"]


def test_memory_drops_what_was_used_longest_ago():
    memory = Memory(50, 2, 60, len)
    for key in "abc":
        memory.put("ann", key, key)
        memory.get("ann", "a")
        memory.of("ann")
    assert list(memory.of("ann")) == ["a", "c"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.integers(1, 30))))
def test_memory_is_bounded_and_keeps_visitors_apart(entries):
    memory = Memory(50, 3, 60, len)
    for visitor, key, size in entries:
        memory.put(visitor, key, visitor * size)
        assert memory.get(visitor, key) == visitor * size
    held = {visitor: [memory.get(visitor, key) for key in memory.of(visitor)] for visitor in "abc"}
    assert all(len(values) <= 3 and set("".join(values)) <= {visitor} for visitor, values in held.items())
    assert sum(len(value) for values in held.values() for value in values) <= 50


def test_memory_forgets_without_being_asked_and_its_thread_then_ends():
    memory, picture = Memory(10, 1, 0.2), Image.new("RGB", (1, 1))
    alone = sys.getrefcount(picture)
    for _ in range(2):
        others = set(threading.enumerate())
        memory.put("ann", "photo", picture)
        memory.put("bob", "photo", picture)
        [sweeper] = set(threading.enumerate()) - others
        sweeper.join(5)
        assert not sweeper.is_alive() and sys.getrefcount(picture) == alone
