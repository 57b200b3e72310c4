import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub import find_faces
from ctlgan_hub.faces import frame
from ctlgan_hub.faces.frame import Box, Sitter, cut_box, portrait_box

ASPECTS = st.sampled_from([1 / 3, 9 / 16, 3 / 4, 1, 3 / 2, 3])


def holds(outer, inner, slack=1e-6):
    return all(np.subtract(inner, outer) * [1, 1, -1, -1] >= -slack)


def box_for(picture, sitter, head, aspect):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frame, "_head", lambda *_: head)
        return portrait_box(picture, sitter, aspect)


@given(aspect=ASPECTS, x=st.floats(90, 910), y=st.floats(120, 740), hat=st.floats(0.5, 1.1), brim=st.floats(0.3, 0.85))
def test_a_frame_has_its_aspect_holds_the_head_and_stays_on_a_roomy_photo(aspect, x, y, hat, brim):
    picture, sitter, head = Image.new("1", (1000, 800)), Sitter(complex(x, y), 100), Box(-brim, -hat, brim, 0.47)
    box = box_for(picture, sitter, head, aspect)
    assert box.size[0] / box.size[1] == pytest.approx(aspect)
    assert holds(box, head) and holds(sitter.bounds(picture), box)


@given(aspect=ASPECTS, width=st.integers(60, 200), height=st.integers(80, 200))
def test_a_tight_photo_keeps_its_eyes_and_is_never_padded_below(aspect, width, height):
    picture, sitter = Image.new("1", (width, height)), Sitter(complex(width / 2, 0.45 * height), 100)
    box = box_for(picture, sitter, Box(-0.42, -0.6, 0.42, 0.47), aspect)
    assert holds(box, Box(-0.17, -0.2, 0.17, 0.35)) and box.bottom <= sitter.bounds(picture).bottom + 1e-6


def test_photos_of_any_size_and_layout_give_matching_frames():
    head = Box(-0.4, -0.6, 0.4, 0.47)
    near, far = Sitter(complex(400, 500), 300), Sitter(complex(900, 200), 80)
    boxes = [box_for(Image.new("1", (1200, 1000)), sitter, head, 1) for sitter in (near, far)]
    assert boxes[0] == pytest.approx(boxes[1])


def test_the_frame_holds_her_cap_and_her_shoulders(hopper):
    sitter = Sitter.of(find_faces(hopper)[0].landmarks)
    assert holds(sitter.in_picture(portrait_box(hopper, sitter, 3 / 4)), Box(160, 20, 360, 450))


def test_padding_is_one_colour_that_the_photo_fades_into(hopper):
    pixels = np.asarray(cut_box(hopper, Sitter(0, 1), Box(-344, 0, 856, 600), (400, 200)), float)
    assert len(np.unique(pixels[:, :114].reshape(-1, 3), axis=0)) == 1
    assert np.abs(np.diff(pixels[:, 112:117], axis=1)).max() < 40
