"""Ink on paper."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ctlgan_hub.pictures.paper import off_paper, on_paper

GREYS = Image.linear_gradient("L")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.tuples(*[st.integers(128, 255)] * 3, st.sampled_from([0, 100, 255])))
def test_a_drawing_comes_off_its_paper_as_it_went_on(paper):
    drawing = on_paper(GREYS, paper)
    grey, found = off_paper(drawing)
    assert drawing.mode == ("RGB" if paper[3] == 255 else "RGBA")
    assert np.abs(np.subtract(found, paper)).max() <= 1
    assert np.abs(np.asarray(grey, int) - np.asarray(GREYS)).max() <= 3
