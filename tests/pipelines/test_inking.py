"""The built-in pen on a real photo."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import DrawingPipeline, ModelError
from ctlgan_hub.models.drawing.pen import Pen
from ctlgan_hub.pen.marks import line_width, mid_greys
from ctlgan_hub.pen.nib import nib_for
from ctlgan_hub.pen.sheet import ink_in
from ctlgan_hub.pen.study import Masks, Part, study_of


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
    part=st.sampled_from(Part),
    exposure=st.sampled_from([0, 0.05, 1]),
)
def test_any_code_draws_any_photo(pipe, code, size, part, exposure):
    grey = 2 * exposure * torch.rand(1, 1, *size, generator=torch.Generator().manual_seed(0)) - 1
    parts, nothing = torch.eye(len(Part))[part].view(1, -1, 1, 1).repeat(1, 1, 8, 8), torch.zeros(1, 1, 8, 8)
    study = study_of(grey, Masks(parts, *[nothing] * 5), 600)
    drawing = ink_in(study, nothing, nib_of(pipe, torch.tensor(code)), 0)
    assert drawing.shape == grey.shape and drawing.abs().max() <= 1
    assert part != Part.BACKGROUND or drawing.min() > 0.98


def test_the_pen_is_saved_with_its_generator_and_must_fit_it(pipe, face, tmp_path):
    pipe.save_pretrained(tmp_path)
    code = pipe.encode_reference(3)
    assert DrawingPipeline.from_pretrained(tmp_path, "cpu").draw(face, code) == pipe.draw(face, code)
    with pytest.raises(ModelError, match="codes of 10 numbers, and the pen of 3"):
        pipe.generator.hold(Pen(3))
