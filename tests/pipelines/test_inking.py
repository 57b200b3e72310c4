"""The built-in pen on a real photo."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from ctlgan_hub import DrawingPipeline, ModelError
from ctlgan_hub.models.drawing.pen import Pen
from ctlgan_hub.pen.marks import line_width, mid_greys
from ctlgan_hub.pen.nib import nib_for
from ctlgan_hub.pen.sheet import ink_in
from ctlgan_hub.pen.study import Masks, photo_in_grey, study_of
from ctlgan_hub.pipelines import inking


@pytest.fixture(scope="module")
def pipe():
    return DrawingPipeline.from_pretrained(device="cpu")


@pytest.fixture(scope="module")
def face(pipe, astronaut):
    return pipe.frame(astronaut, frame="face")


def nib_of(pipe, reference):
    return nib_for(pipe.generator.pen.marks(pipe.encode_reference(reference)))


def test_entries_have_the_pens_that_they_are_named_for(pipe):
    nibs = {name: nib_of(pipe, name) for name in pipe.entries}
    assert [name for name, nib in nibs.items() if nib.stippled] == ["stipple"]
    assert [name for name, nib in nibs.items() if nib.engraved > 0.5] == ["engraving", "stipple"]
    assert [name for name, nib in nibs.items() if nib.pencil > 0.5] == ["soft-pencil", "graphite"]
    assert [name for name, nib in nibs.items() if nib.solid > 0.9] == ["woodcut"]
    assert nibs["fine-line"].width < nibs["ink-line"].width < nibs["bold-pen"].width < nibs["woodcut"].width


def test_line_weight_and_greys_reach_the_drawing(pipe, face):
    fine, bold, pencil = (pipe.draw(face, pipe.encode_reference(x))[0] for x in ("fine-line", "woodcut", "graphite"))
    assert line_width(bold) > 1.5 * line_width(fine)
    assert mid_greys(pencil) > 2 * mid_greys(bold)


def test_a_small_drawing_has_the_strokes_of_a_large_one_and_a_seed_changes_them(pipe, astronaut):
    def drawn(**options):
        return np.asarray(pipe(astronaut, **options).images[0].resize((512, 512), Image.Resampling.BILINEAR), float)

    large = drawn()
    assert abs(drawn(size=768) - large).mean() < abs(drawn(seed=1) - large).mean() / 2


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    code=st.lists(st.floats(-1e3, 1e3), min_size=10, max_size=10),
    size=st.tuples(st.integers(16, 90), st.integers(16, 90)),
    parts=st.sets(st.sampled_from(Masks._fields), min_size=1),
    exposure=st.sampled_from([0, 12, 255]),
)
def test_any_code_draws_any_photo(pipe, code, size, parts, exposure):
    grey = photo_in_grey(np.random.default_rng(0).integers(0, exposure + 1, (50, 50, 3), np.uint8), size)
    masks = Masks(*(np.full((8, 8), name in parts, np.float32) for name in Masks._fields))
    ink = ink_in(study_of(grey, masks, 600), np.zeros((8, 8), np.float32), nib_of(pipe, torch.tensor(code)), 0)
    assert ink.shape == grey.shape and ink.min() >= 0 and ink.max() <= 1
    assert parts != {"background"} or ink.max() < 0.01


def test_teeth_are_drawn_one_by_one_and_a_highlight_is_no_gap(pipe):
    def marks_across(columns, level):
        grey, masks = np.full((200, 200), 0.7, np.float32), np.zeros((len(Masks._fields), 50, 50), np.float32)
        grey[:, columns] = level
        masks[0], masks[Masks._fields.index("mouth"), 15:35, 5:45] = 1, 1
        ink = ink_in(study_of(grey, Masks(*masks), 1024), 0 * grey, nib_of(pipe, "ink-line"), 0)
        return ndimage.label(ink[100, 35:165] > 0.3)[1]

    columns = [x + offset for x in (60, 100, 140) for offset in range(3)]
    assert marks_across(columns, 0.64) == 3 and marks_across(columns, 0.76) == 0


def test_a_photo_is_studied_once_for_all_styles_and_counts_that_memory(pipe, face, monkeypatch):
    monkeypatch.delattr(inking, "study_of")
    monkeypatch.setattr(pipe.generator, "read", None)
    first, second, again = (pipe.draw(face, pipe.encode_reference(x)) for x in (0, 3, 0))
    assert first == again != second
    assert face.nbytes > face.views[0][0].pixels.nbytes + face.sittings[0].study.light.nbytes


def test_the_pen_is_saved_with_its_generator_and_must_fit_it(pipe, face, tmp_path):
    pipe.save_pretrained(tmp_path)
    code = pipe.encode_reference(3)
    assert DrawingPipeline.from_pretrained(tmp_path, "cpu").draw(face, code) == pipe.draw(face, code)
    with pytest.raises(ModelError, match="codes of 10 numbers, and the pen of 3"):
        pipe.generator.hold(Pen(3))
